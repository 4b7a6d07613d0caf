"""Training in several processes. All run the same command, and the first writes the folder."""

import contextlib
import os
import re
import socket
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax._src import distributed  # JAX has no public way to talk before its back end starts
from jax.experimental import multihost_utils

from ..core import cli
from ..core.compiling import stop_caching
from .devices import use_gpus
from .hardware import gpu_share

_MOST_PROCESSES = 4096
_WAIT_MS = 300_000
_BY_HAND = ("coordinator", "num_processes", "process_id")
OPTIONS = ("distributed", *_BY_HAND)


def is_asked_for(options: Mapping[str, Any]) -> bool:
    return bool(options.get("distributed")) or any(options.get(n) is not None for n in _BY_HAND)


def join(options: Mapping[str, Any], out: object) -> None:
    """Waits for the other processes, if the options ask for any. JAX must not have started."""
    if not is_asked_for(options):
        return None
    if not out:
        raise ValueError("several processes need `out`, a folder that they all see")
    # That service would swallow SIGTERM, which has to stop the run, also while it compiles.
    jax.config.update("jax_enable_preemption_service", False)
    # Only process 0 writes the cache. Without a shared home it alone would then skip compiling,
    # while the others wait for its part of a GPU's autotuning.
    stop_caching()
    by_hand: tuple[Any, ...] = tuple(map(options.get, _BY_HAND))
    address, count, number = by_hand
    if by_hand == (None,) * 3:
        try:
            return jax.distributed.initialize()
        except ValueError:
            raise ValueError(
                "`distributed` finds no Slurm or MPI job; join by hand with `coordinator`"
            ) from None
    if None in by_hand:
        raise ValueError("`coordinator`, `num_processes` and `process_id` go together")
    if not re.fullmatch(r".+:\d{1,5}", address):
        raise ValueError(f"`coordinator` must be HOST:PORT, not {address!r}")
    cli.check_range("num_processes", count, 1, _MOST_PROCESSES)
    cli.check_range("process_id", number, 0, count - 1)
    cli.say(f"Waiting for all {count} processes at {address}...")
    # A trial on one machine should not listen to the network.
    bound = address if address.startswith(("127.", "localhost:")) else None
    jax.distributed.initialize(address, count, number, coordinator_bind_address=bound)
    neighbours = _with_the_same_gpus(number, count)
    if len(neighbours) > 1:
        use_gpus(gpu_share(neighbours.index(number), len(neighbours)))
    return None


def _with_the_same_gpus(number: int, count: int) -> list[int]:
    """The processes that see the GPUs that this one sees, itself included."""
    store: Any = distributed.global_state.client
    here = repr((socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES")))
    store.key_value_set(f"powergrid/gpus/{number}", here)
    places = [store.blocking_key_value_get(f"powergrid/gpus/{n}", _WAIT_MS) for n in range(count)]
    return [other for other, place in enumerate(places) if place == here]


def is_first() -> bool:
    return jax.process_index() == 0


def anywhere(*flags: bool) -> list[bool]:
    """For each flag, whether any process has it. All must ask at the same point."""
    if jax.process_count() == 1:
        return list(flags)
    return multihost_utils.process_allgather(np.array(flags)).any(axis=0).tolist()


@contextlib.contextmanager
def together() -> Iterator[None]:
    """If the block fails in one process, it fails in all, and none is left waiting."""
    try:
        yield
    except Exception:
        anywhere(True)
        raise
    if anywhere(False)[0]:
        raise ValueError("another process of this run has failed; its output says why")


def to_host(tree: Any) -> Any:
    """Whole arrays, from those that the processes share. All must ask at the same point."""
    if jax.process_count() == 1:
        return jax.device_get(tree)
    return multihost_utils.process_allgather(tree, tiled=True)
