"""Runs the study's jobs in processes of their own, each on its share of the cores.

A run of eight games makes poor use of two cores, and compiling uses only one.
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
from typing import Any

from ..core import cli
from ..core.compiling import start_quickly
from ..core.progress import progress_bar
from ..loading import seat
from ..ppo.folder import RunFolder
from .plan import Match, Plan, Training

Job = Training | int  # a run to train, or a table size whose matches to play
_POLL_SECONDS = 0.5


def train_all(plan: Plan, workers: int) -> None:
    def steps() -> int:
        return sum(min(_logged_steps(plan.path(r)), plan.steps_wanted(r)) for r in plan.runs)

    due = [run for run in plan.runs if plan.progress(run)["steps"][0] < plan.steps_wanted(run)]
    with progress_bar(sum(map(plan.steps_wanted, plan.runs)), "step", "training", steps()) as bar:
        _work(plan, due, workers, lambda: bar.update(steps() - bar.n))


def play_all(plan: Plan, workers: int) -> None:
    files = {
        players: [file for match in plan.matches(players) for file in plan.series(match).files()]
        for players in plan.players
    }

    def is_complete(players: int) -> bool:
        return all(map(Path.exists, files[players])) and all(
            map(Path.exists, plan.series(plan.match_of_the_best(players)).files())
        )

    def done() -> int:
        return sum(file.exists() for some in files.values() for file in some)

    due = [players for players in files if not is_complete(players)]
    with progress_bar(sum(map(len, files.values())), "match", "playing", done()) as bar:
        _work(plan, due, workers, lambda: bar.update(done() - bar.n))


def _work(plan: Plan, jobs: Sequence[Job], workers: int, show: Callable[[], Any]) -> None:
    waiting, workers = list(jobs), min(workers, len(jobs))
    running: dict[int, tuple[subprocess.Popen[bytes], Path]] = {}
    try:
        while waiting or running:
            for slot in sorted(set(range(workers)) - running.keys())[: len(waiting)]:
                running[slot] = _start(plan, waiting.pop(0), slot, workers)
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


def _start(plan: Plan, job: Job, slot: int, workers: int) -> tuple["subprocess.Popen[bytes]", Path]:
    log = (
        plan.folder / "logs" / f"{job.name if isinstance(job, Training) else f'matches-{job}p'}.log"
    )
    log.parent.mkdir(exist_ok=True)
    order = json.dumps([str(plan.folder), plan.settings, job, slot, workers])
    command = [sys.executable, "-m", __name__, order]
    with log.open("ab") as file:
        # Out of the terminal's reach: a trainer that is signalled twice stops without saving.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, stderr=file, start_new_session=True
        )
    return process, log


def _stop_with_the_study() -> None:
    """The pipe from the study closes however that ends, so no job is left behind."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)  # a trainer saves first


def _logged_steps(run: Path) -> int:
    """From the end of its metrics, whose last line may be incomplete."""
    with (
        contextlib.suppress(OSError, ValueError, IndexError),
        RunFolder(run).metrics.open("rb") as file,
    ):
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
        return int(json.loads(file.read().split(b"\n")[-2])["steps"])
    return 0


def _train(plan: Plan, run: Training) -> int:
    from ..commands.ppo import main

    # On one device, so that the weights do not depend on how many jobs share the cores.
    resume = ["--resume"] if RunFolder(plan.path(run)).checkpoint.exists() else []
    return main([*plan.flags(run), "--out", str(plan.path(run)), *resume])


def _play(plan: Plan, players: int) -> int:
    def play(match: Match) -> None:
        series, sources = plan.series(match), [*map(plan.source, match.entrants), "random"]
        series.play(seat(series.kit, sources), plan.key(match))

    for match in plan.matches(players):
        play(match)
    play(plan.match_of_the_best(players))
    return 0


def _main(folder: str, settings: dict[str, Any], job: Any, slot: int, workers: int) -> int:
    threading.Thread(target=_stop_with_the_study, daemon=True).start()
    if hasattr(os, "sched_setaffinity"):  # before XLA starts its threads
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[slot % len(cores) :: workers])
    start_quickly()
    plan = Plan(Path(folder), settings)
    return _play(plan, job) if isinstance(job, int) else _train(plan, Training(*job))


if __name__ == "__main__":
    sys.exit(cli.run(lambda: _main(*json.loads(sys.argv[1]))))
