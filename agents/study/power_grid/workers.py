"""The jobs of Power Grid's study: a run to train, or a table size whose matches to play."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...core.progress import progress_bar
from ...loading import seat
from ...runs.folder import RunFolder
from .. import processes
from ..processes import Job, logged_steps
from .plan import Match, Study, Training


def train_all(plan: Study, workers: int) -> None:
    def steps() -> int:
        return sum(min(logged_steps(plan.path(r)), plan.steps_wanted(r)) for r in plan.runs)

    due = [run for run in plan.runs if plan.progress(run)["steps"][0] < plan.steps_wanted(run)]
    with progress_bar(sum(map(plan.steps_wanted, plan.runs)), "step", "training", steps()) as bar:
        _work(plan, due, workers, lambda: bar.update(steps() - bar.n))


def play_all(plan: Study, workers: int) -> None:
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


def _work(
    plan: Study, due: Sequence[Training | int], workers: int, show: Callable[[], Any]
) -> None:
    processes.work([_job(plan, task) for task in due], workers, show)


def _job(plan: Study, task: Training | int) -> Job:
    name = task.name if isinstance(task, Training) else f"matches-{task}p"
    log = plan.folder / "logs" / f"{name}.log"
    return Job(__name__, [str(plan.folder), plan.settings, task], log)


def _train(plan: Study, run: Training) -> int:
    from ...commands.ppo import main

    resume = ["--resume", "--total-steps", str(plan.steps_wanted(run))]
    has_begun = RunFolder(plan.path(run)).checkpoint.exists()
    return main([*(resume if has_begun else plan.flags(run)), "--out", str(plan.path(run))])


def _play(plan: Study, players: int) -> int:
    def play(match: Match) -> None:
        series, sources = plan.series(match), [*map(plan.source, match.entrants), "random"]
        series.play(seat(series.spec, sources), plan.key(match))

    for match in plan.matches(players):
        play(match)
    play(plan.match_of_the_best(players))
    return 0


def _do(folder: str, settings: dict[str, Any], task: Any) -> int:
    plan = Study(Path(folder), settings)
    return _play(plan, task) if isinstance(task, int) else _train(plan, Training(*task))


if __name__ == "__main__":
    sys.exit(processes.serve(_do))
