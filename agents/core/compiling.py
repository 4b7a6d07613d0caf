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
# Where each core has games of its own, sharing a kernel among the cores only makes them wait.
UNSHARED_KERNELS = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
_LESS_OPTIMISING = {"xla_backend_optimization_level": 1}  # compiles faster, and runs as fast
# XLA compiles a program in 32 pieces, and with few cores the cutting costs more than it saves.
_PIECES = {"xla_cpu_parallel_codegen_split_count": min(32, 2 * (os.cpu_count() or 1))}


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
    """For a CPU. Those that the user has set in XLA_FLAGS are left out."""
    if jax.default_backend() != "cpu":
        return {}
    options = {**OLDER_EMITTERS, **UNSHARED_KERNELS, **_LESS_OPTIMISING, **_PIECES}
    flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in flags}
