"""How the commands have JAX compile."""

import contextlib
import gc
import os
from pathlib import Path
from typing import Any

import filelock
import jax
import platformdirs
from jax._src import compilation_cache  # only it knows how its entries are compressed

from powergrid_jax._xla.gpu import share_the_gpu

from .machine import num_cores

CACHE_BYTES = 1 << 30
# The older code generator, which compiles faster, while JAX still has it.
OLDER_EMITTERS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
# Where each core has games of its own, sharing a kernel among the cores only makes them wait.
UNSHARED_KERNELS = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
_LESS_OPTIMISING = {"xla_backend_optimization_level": 1}  # compiles faster, and runs as fast
# XLA kills a process in which one device waits 40 s for another, as it may after Ctrl-Z.
_PATIENCE = {"xla_cpu_collective_call_terminate_timeout_seconds": 30 * 24 * 3600}
# XLA compiles a program in 32 pieces, and with few cores the cutting costs more than it saves.
_PIECES = {"xla_cpu_parallel_codegen_split_count": min(32, max(2, num_cores()))}


def start_quickly() -> None:
    """For a command. A compilation cache that the user has set up for JAX is left as it is."""
    share_the_gpu()
    gc.set_threshold(200_000)  # tracing makes many objects and little garbage
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = _cache_folder()
        with contextlib.suppress(OSError, NotImplementedError):  # no home folder, or no locks
            folder.mkdir(parents=True, exist_ok=True)
            # JAX's own lock, under which no entry is half written. If it is busy, repair next time.
            with contextlib.suppress(filelock.Timeout), filelock.FileLock(folder / ".lockfile", 2):
                _drop_damaged_entries(folder)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)


def stop_caching() -> None:
    """Undoes what `start_quickly` set up. A cache that the user has set up stays."""
    if jax.config.values["jax_compilation_cache_dir"] == str(_cache_folder()):
        jax.config.update("jax_compilation_cache_dir", None)


def _cache_folder() -> Path:
    return platformdirs.user_cache_path("powergrid-jax")


def _drop_damaged_entries(cache: Path) -> None:
    """JAX never replaces an entry that was cut off, and adds none while one lacks its time of use.

    Only the entries that have changed since the last start are read.
    """
    checked = cache / ".checked"
    since = checked.stat().st_mtime if checked.exists() else 0
    for entry in cache.glob("*-cache"):
        used, stat = entry.with_name(entry.name.removesuffix("cache") + "atime"), entry.stat()
        changed = max(stat.st_mtime, stat.st_ctime) >= since
        if not used.exists() or (changed and not _is_whole(entry)):
            entry.unlink()
            used.unlink(missing_ok=True)
    checked.touch()


def _is_whole(entry: Path) -> bool:
    try:
        return bool(compilation_cache.decompress_executable(entry.read_bytes()))
    except Exception:  # each compressor has its own
        return False


def compiler_options(runs_once: bool = False) -> dict[str, Any]:
    """For a CPU. Those that the user has set in XLA_FLAGS are left out."""
    if jax.default_backend() != "cpu":
        return {}
    options = {**OLDER_EMITTERS, **UNSHARED_KERNELS, **_LESS_OPTIMISING, **_PIECES, **_PATIENCE}
    options |= {"xla_backend_optimization_level": 0} if runs_once else {}
    flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in flags}
