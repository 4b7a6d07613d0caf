"""Trains the learners side by side, and plays their matches."""

import sys
import threading
from pathlib import Path
from typing import Any

from ...core import cli
from ...core.progress import progress_bar
from ...loading import seat
from ...runs.folder import RunFolder
from .. import processes
from .plan import Snapshot, Study


def train_all(plan: Study, workers: int) -> None:
    """A job has several learners, since what it imports and traces for one serves the next."""
    wanted = plan.settings["steps"]

    def steps() -> int:
        return sum(min(processes.logged_steps(plan.run(name)), wanted) for name in plan.learners)

    due = [learner for learner in plan.learners if not plan.is_trained(learner)]
    jobs = [
        processes.Job(
            __name__,
            [str(plan.folder), plan.settings, due[slot::workers]],
            plan.folder / "logs" / f"training-{slot}.log",
        )
        for slot in range(min(workers, len(due)))
    ]
    with progress_bar(wanted * len(plan.learners), "step", "training", steps()) as bar:
        processes.work(jobs, workers, lambda: bar.update(steps() - bar.n))


def play_all(plan: Study) -> None:
    """In this process, where each agent is compiled once for all matches."""
    due = [match for match in plan.matches if not all(map(Path.exists, plan.series(match).files()))]
    total, left = (sum(len(m.pairs) * m.games for m in some) for some in (plan.matches, due))
    with progress_bar(total, "game", "playing", total - left) as bar:
        for match in due:
            series = plan.series(match)
            agents = seat(series.spec, list(map(plan.source, match.entrants)))
            series.play(agents, plan.key(match), progress=False)
            bar.update(len(match.pairs) * match.games)


def train(plan: Study, learner: str) -> None:
    from ...training import prepare  # late, since only the jobs need the trainer

    def keep(seed: int, steps: int) -> None:
        for stage in plan.stages:
            file = Path(plan.source(Snapshot(learner, seed, stage)))
            if steps >= plan.steps_until(stage) and not file.exists():
                file.parent.mkdir(exist_ok=True)
                loop.policies[seed - plan.seeds[0]].policy.write(file, {"steps": steps})

    resume = RunFolder(plan.run(learner)).checkpoint.exists()
    with prepare(None, plan.run(learner), resume, **plan.training(learner)) as loop:
        cli.say(f"Training {learner}")
        loop.compile()
        with cli.on_stop():
            loop.run(threading.Event(), lambda row: keep(row["seed"], row["steps"]))
        for seed in plan.seeds:  # Ctrl-C may have come between the last update and its files
            keep(seed, plan.settings["steps"])


def _do(folder: str, settings: dict[str, Any], learners: list[str]) -> int:
    for learner in learners:
        train(Study(Path(folder), settings), learner)
    return 0


if __name__ == "__main__":
    sys.exit(processes.serve(_do))
