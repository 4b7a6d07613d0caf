"""Training in several processes. All run the same command, and the first writes the folder."""

import argparse
import contextlib
import re
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from ..core import cli

_MOST_PROCESSES = 4096


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("several machines, which share the run's folder").add_argument
    number: dict[str, Any] = {"type": cli.whole_number, "metavar": "N"}
    add("--distributed", action="store_true", help="join the processes of this Slurm or MPI job")
    add("--coordinator", metavar="HOST:PORT", help="or join by hand: the address of process 0")
    add("--num-processes", help="with --coordinator: how many there are", **number)
    add("--process-id", help="with --coordinator: which one this is, from 0", **number)


def join(options: argparse.Namespace) -> None:
    """Waits for the other processes, if the flags ask for any. JAX must not have started."""
    address, count, number = by_hand = (
        options.coordinator,
        options.num_processes,
        options.process_id,
    )
    if by_hand == (None,) * 3 and not options.distributed:
        return None
    if not options.out:
        raise ValueError("several processes need --out, a folder that they all see")
    if by_hand == (None,) * 3:
        try:
            return jax.distributed.initialize()
        except ValueError:
            raise ValueError(
                "--distributed finds no Slurm or MPI job; join by hand with --coordinator"
            ) from None
    if None in by_hand:
        raise ValueError("--coordinator, --num-processes and --process-id go together")
    if not re.fullmatch(r".+:\d{1,5}", address):
        raise ValueError(f"--coordinator must be HOST:PORT, not {address!r}")
    cli.check_range("num_processes", count, 1, _MOST_PROCESSES)
    cli.check_range("process_id", number, 0, count - 1)
    print(f"Waiting for all {count} processes at {address}...", flush=True)
    # A trial on one machine should not listen to the network.
    bound = address if address.startswith(("127.", "localhost:")) else None
    return jax.distributed.initialize(address, count, number, coordinator_bind_address=bound)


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
    except (ValueError, OSError):
        anywhere(True)
        raise
    if anywhere(False)[0]:
        raise ValueError("another process of this run has failed; its output says why")


def to_host(tree: Any) -> Any:
    """Whole arrays, from those that the processes share. All must ask at the same point."""
    if jax.process_count() == 1:
        return jax.device_get(tree)
    return multihost_utils.process_allgather(tree, tiled=True)
