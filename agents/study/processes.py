"""Runs a study's jobs in processes of their own, each on its share of the cores.

A run of few games makes poor use of two cores, and compiling uses only one.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..core import cli
from ..core.compiling import start_quickly
from ..runs.devices import use_gpus
from ..runs.folder import RunFolder
from ..runs.hardware import gpu_share

_POLL_SECONDS = 0.5


class Job(NamedTuple):
    module: str  # which calls `serve` when it is run
    arguments: list[Any]  # for that, in the types of JSON
    log: Path


def work(jobs: Sequence[Job], workers: int, show: Callable[[], Any]) -> None:
    waiting, workers = list(jobs), min(workers, len(jobs))
    running: dict[int, tuple[subprocess.Popen[bytes], Path]] = {}
    try:
        while waiting or running:
            for slot in sorted(set(range(workers)) - running.keys())[: len(waiting)]:
                job = waiting.pop(0)
                running[slot] = start(job, slot, workers), job.log
            time.sleep(_POLL_SECONDS)
            show()
            for slot, (process, log) in list(running.items()):
                if status := process.poll():
                    last = log.read_text(errors="replace").strip().splitlines()[-1:]
                    raise OSError(f"a job ended with status {status}; see {log}: {''.join(last)}")
                if status == 0:
                    running.pop(slot)[0].communicate()
    finally:
        for process, _ in running.values():
            if process.stdin:
                process.stdin.close()  # which stops it
        if running:
            cli.say("\nWaiting for the jobs to save...", sys.stderr)
        for process, _ in running.values():
            process.wait()


def start(job: Job, slot: int, workers: int) -> "subprocess.Popen[bytes]":
    job.log.parent.mkdir(exist_ok=True)
    command = [sys.executable, "-m", job.module, json.dumps([job.arguments, slot, workers])]
    with job.log.open("ab") as file:
        # Out of the terminal's reach: a trainer that is signalled twice stops without saving.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, start_new_session=True
        )


def serve(do: Callable[..., int]) -> int:
    """In a job's process: calls `do` with the job's arguments, and returns the exit status."""
    arguments, slot, workers = json.loads(sys.argv[1])
    threading.Thread(target=_stop_with_the_study, daemon=True).start()
    if hasattr(os, "sched_setaffinity"):  # before XLA starts its threads
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[slot % len(cores) :: workers])
    use_gpus(gpu_share(slot, workers)[:1])  # one device, so that a seed gives the same run anywhere
    start_quickly()
    return cli.run(lambda: do(*arguments))


def _stop_with_the_study() -> None:
    """The pipe from the study closes however that ends, so no job is left behind."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)  # a trainer saves first


def logged_steps(run: Path) -> int:
    """From the end of a run's metrics, whose last line may be incomplete."""
    with (
        contextlib.suppress(OSError, ValueError, IndexError),
        RunFolder(run).metrics.open("rb") as file,
    ):
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
        return int(json.loads(file.read().split(b"\n")[-2])["steps"])
    return 0
