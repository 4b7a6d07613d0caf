"""How the commands have JAX compile."""

import contextlib
import gc
import os
from typing import Any

import jax
import platformdirs

CACHE_BYTES = 1 << 30
# The older code generator, which compiles faster, while JAX still has it.
OLDER_EMITTERS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}


def start_quickly() -> None:
    """For a command. A compilation cache that the user has set up for JAX is left as it is."""
    gc.set_threshold(200_000)  # tracing makes many objects and little garbage
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = platformdirs.user_cache_path("powergrid-jax")
        with contextlib.suppress(OSError):  # without a home folder, go without
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)


def compiler_options() -> dict[str, Any]:
    """On a CPU, these halve the time to compile, and programs run about as fast."""
    chosen = "xla_backend_optimization_level" in os.environ.get("XLA_FLAGS", "")
    if jax.default_backend() != "cpu":
        return {}
    return OLDER_EMITTERS | ({} if chosen else {"xla_backend_optimization_level": 1})
