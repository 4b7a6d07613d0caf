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

from powergrid_jax import games

from ..core import cli
from ..core.compiling import start_quickly
from ..core.progress import progress_bar
from ..runs.devices import use_gpus
from ..runs.folder import RunFolder
from ..runs.hardware import gpu_share
from .base import BaseStudy

_POLL_SECONDS = 0.5


class Job(NamedTuple):
    task: str  # train or play
    number: int  # among the study's runs, or its groups of matches
    name: str


def study_of(game: str) -> type[BaseStudy]:
    study: type[BaseStudy] = games.module(game, "plan", str(__package__)).Study
    return study


def publish(study: BaseStudy) -> str:
    return str(games.module(study.game, "write_up", str(__package__)).publish(study))


def train_all(study: BaseStudy, workers: int) -> None:
    wanted = {study.path(run): study.training(run)["total_steps"] for run in study.runs}

    def steps() -> int:
        return sum(min(logged_steps(path), most) for path, most in wanted.items())

    due = [
        Job("train", n, str(run)) for n, run in enumerate(study.runs) if not study.is_trained(run)
    ]
    with progress_bar(sum(wanted.values()), "step", "training", steps()) as bar:
        work(study, due, workers, lambda: bar.update(steps() - bar.n))


def play_all(study: BaseStudy, workers: int) -> None:
    files = list(map(study.files, study.groups))

    def done() -> int:
        return sum(file.exists() for some in files for file in some)

    missing = (n for n, some in enumerate(files) if not all(map(Path.exists, some)))
    due = [Job("play", n, f"matches-{study.groups[n]}") for n in missing]
    with progress_bar(sum(map(len, files)), "batch", "playing", done()) as bar:
        work(study, due, workers, lambda: bar.update(done() - bar.n))


def work(study: BaseStudy, jobs: Sequence[Job], workers: int, show: Callable[[], Any]) -> None:
    waiting, workers = list(jobs), min(workers, len(jobs))
    running: dict[int, tuple[subprocess.Popen[bytes], Path]] = {}
    try:
        while waiting or running:
            for slot in sorted(set(range(workers)) - running.keys())[: len(waiting)]:
                job = waiting.pop(0)
                log = study.folder / "logs" / f"{job.name}.log"
                running[slot] = start(study, job, log, slot, workers), log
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


def start(
    study: BaseStudy, job: Job, log: Path, slot: int, workers: int
) -> "subprocess.Popen[bytes]":
    log.parent.mkdir(exist_ok=True)
    arguments = json.dumps([study.game, str(study.folder), study.settings, job, slot, workers])
    command = [sys.executable, "-m", __name__, arguments]
    with log.open("ab") as file:
        # Out of the terminal's reach: a trainer that is signalled twice stops without saving.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, start_new_session=True
        )


def _serve(game: str, folder: str, settings: Any, job: Any, slot: int, workers: int) -> int:
    """What a job's process does."""
    threading.Thread(target=_stop_with_the_study, daemon=True).start()
    if hasattr(os, "sched_setaffinity"):  # before XLA starts its threads
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[slot % len(cores) :: workers])
    use_gpus(gpu_share(slot, workers)[:1])  # one device, so that a seed gives the same run anywhere
    start_quickly()
    study, (task, number, _) = study_of(game)(Path(folder), settings), job
    if task == "train":
        _train(study, study.runs[number])
    else:
        study.play(study.groups[number])
    return 0


def _train(study: BaseStudy, run: Any) -> None:
    from ..training import prepare  # late, since only the jobs need the trainer

    keywords, resume = study.training(run), RunFolder(study.path(run)).checkpoint.exists()
    steps = keywords["total_steps"]
    with prepare(
        None, study.path(run), resume, **{"total_steps": steps} if resume else keywords
    ) as loop:
        loop.compile()
        with cli.on_stop():
            loop.run(
                threading.Event(), lambda row: study.keep(run, loop, row["seed"], row["steps"])
            )
        for seed in loop.trainer.config.seeds:  # Ctrl-C may have come just after the last update
            study.keep(run, loop, seed, steps)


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


if __name__ == "__main__":
    sys.exit(cli.run(lambda: _serve(*json.loads(sys.argv[1]))))
