"""Times one case. It runs in a process of its own, so that compile time and memory are its own."""

import json
import os
import sys
import time
from typing import Any

import jax
import psutil
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.core.machine import num_cores
from powergrid_jax.agents.runs.devices import use_all_cores

from benchmarks import cases, device

MOST_CALLS = 7
ENOUGH_SECONDS = 8


def measure(case: str, game: dict[str, Any], size: int) -> dict[str, Any]:
    """The rate is that of the fastest call, as it was for the paper's engine."""
    carry, play, count, repeats_itself = cases.build(case, game, size)
    jax.block_until_ready(carry)
    devices = len(jax.tree.leaves(carry)[0].sharding.device_set)
    started = time.perf_counter()
    compiled = play.lower(carry).compile()
    compile_seconds = time.perf_counter() - started

    rates: list[float] = []
    timed = 0.0
    while len(rates) < 2 or (len(rates) <= MOST_CALLS and timed < ENOUGH_SECONDS):
        started = time.perf_counter()
        following, result = jax.block_until_ready(compiled(carry))
        seconds = time.perf_counter() - started
        carry = carry if repeats_itself else following
        rates.append(count(result) / seconds)
        timed += seconds
    return {
        "moves_per_second": round(max(rates[1:])),  # the first call only warms up
        "compile_seconds": round(compile_seconds, 1),
        "peak_memory_mb": round(_peak_bytes() / 1e6),
        "device": jax.devices()[0].device_kind,
        "cores": min(num_cores(), devices) if case in cases.ALL_CORES else num_cores(),
    }


def use_one_core() -> None:
    """Unless a GPU is to be driven. Call it before XLA starts its threads."""
    if hasattr(os, "sched_setaffinity") and device.is_cpu():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def _peak_bytes() -> int:
    """Of the GPUs' memory if there are any, and otherwise of the whole process."""
    if jax.default_backend() != "cpu":
        return sum((d.memory_stats() or {}).get("peak_bytes_in_use", 0) for d in jax.devices())
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _main() -> int:
    request = json.load(sys.stdin)
    if request["case"] in cases.ALL_CORES:
        use_all_cores()
    print(json.dumps(measure(**request)))
    return 0


if __name__ == "__main__":
    sys.exit(cli.run(_main))
