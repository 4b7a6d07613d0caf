import gc
import os
from pathlib import Path

import jax

from agents.core.compiling import CACHE_BYTES, OLDER_EMITTERS

# The tests compile some hundred programs and run each briefly, so they trade speed of the code
# for speed of compiling. They share what is compiled, also with the commands that they start.
FLAGS = {"xla_backend_optimization_level": 0, "xla_cpu_parallel_codegen_split_count": 1}
os.environ["XLA_FLAGS"] = " ".join(
    f"--{k}={v}".lower() for k, v in (FLAGS | OLDER_EMITTERS).items()
)
for name, value in {
    "jax_compilation_cache_dir": str(Path(__file__).parents[1] / ".pytest_cache" / "compiled"),
    "jax_compilation_cache_max_size": CACHE_BYTES,
}.items():
    os.environ[name.upper()] = str(value)
    jax.config.update(name, value)
jax.config.update("jax_num_cpu_devices", 2)
gc.set_threshold(200_000)  # tracing makes many objects and little garbage
