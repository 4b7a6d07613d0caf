"""Trains a method on a task, seed after seed, and scores it on the way."""

import contextlib
import importlib.metadata
import os
import platform
import shlex
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

import powergrid_jax
from powergrid_jax._io.entries import Entry, plain
from powergrid_jax._io.files import as_path

from ..arena.names import player_name
from ..core import cli, folders, machine
from ..core.imports import qualified_name
from ..core.network import is_users
from ..core.progress import Interrupted
from ..loading import AgentLike, label
from ..runs.folder import RunFolder
from ..runs.learner import class_of
from ..runs.loop import Loop
from ..runs.table import Row
from ..training import prepare
from . import rules, tasks
from .results import FILE, MAX_SEEDS, Point, Result, Seed, load
from .tasks import Task

SEEDS = 5
_OBJECT = "<{}>"  # stands in a result file for what only Python can give


def run(
    task: str | Task,
    seeds: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    budget: str | int | None = None,
    name: str | None = None,
    resume: bool = False,
    on_update: Callable[[Row], Any] | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Result:
    """Trains on a task, and scores each seed at 10, 25, 50, 75 and 100% of the budget.

    Args:
        task: one of `TASKS`.
        seeds: how many runs, from `seed` on. By default five. A resume may add more.
        out: a folder for `result.json` and each seed's run. With None, nothing is written.
        budget: "small" (the default) or "large". A number of moves serves for a trial.
        name: what tables and plots call the method. By default its algorithm's name.
        resume: go on with the work in `out`. Only your own code has to be given again.
        on_update: gets each row of each seed's metrics.
        progress: whether to show bars, and each seed's score.
        keywords: any of `train` that leave the game as it is.

    Ctrl-C saves the work, and raises `Interrupted` with the result so far.
    """
    task, folder = tasks.task(task), None if out is None else as_path(out)
    given = {key: value for key, value in keywords.items() if value is not None}
    if resume:
        result, given = _resumed(task, folder, budget, given)
    else:
        _check_unused(folder)
        result = _new_result(task, name or "", budget_of(task, budget))
        result.scored_at = [round(share * result.budget) for share in tasks.SCORED_AT]
        result.given = {key: _stored(value) for key, value in given.items()}
    settings = rules.training_keywords(task, given)
    settings |= {"total_steps": result.budget, "count_all_moves": True}
    count = (len(result.seeds) or SEEDS) if seeds is None else seeds
    count = cli.checked_count("seeds", count, max(1, len(result.seeds)), MAX_SEEDS)
    first = cli.checked_count("seed", settings.pop("seed", 0), 0, cli.MAX_SEED + 1 - count)
    result.seeds += [Seed(seed=first + number) for number in range(len(result.seeds), count)]
    result.name, result.command = Entry(name).text() if name else result.name, _command(result)

    with contextlib.ExitStack() as stack:
        is_locked = False
        for seed in [seed for seed in result.seeds if seed not in result.finished]:
            own = folder and folder / f"seed-{seed.seed}"
            goes_on = bool(resume and own and RunFolder(own).checkpoint.exists())
            scorer = _Scorer(task, result, seed, folder, progress)
            with prepare(task.env, own, goes_on, seed=seed.seed, **settings) as loop:
                if folder and not is_locked:  # only now, so that bad settings leave no folder
                    stack.enter_context(folders.locked(folder))
                    is_locked = True
                try:
                    scorer.train(loop, on_update or (lambda _: None))
                except KeyboardInterrupt:
                    scorer.save()
                    raise Interrupted(result) from None
    if folder:
        result.save(folder / FILE, overwrite=True)
    return result


def score(
    task: str | Task,
    agents: Sequence[AgentLike],
    *,
    moves: int = 0,
    core_minutes: int = 0,
    name: str | None = None,
    progress: bool = True,
) -> Result:
    """Scores agents that were trained elsewhere, one for each seed, to stand beside the baselines.

    `moves` is how many each one learned from, counting those of all seats, and `core_minutes` is
    how long that took.
    """
    task = tasks.task(task)
    if not isinstance(agents, list | tuple) or not 1 <= len(agents) <= MAX_SEEDS:
        raise ValueError(f"the agents must be a list of 1 to {MAX_SEEDS}, one for each seed")
    moves = cli.checked_count("moves", moves, 0, 10**15)
    core_seconds = 60 * cli.checked_count("core_minutes", core_minutes, 0, 10**12)
    result = _new_result(task, name or player_name(label(agents[0])), moves)
    result.marks = ["not trained by the suite"]
    for agent in agents:  # so that a mistake in the last shows at once
        task.seat(agent)
    for number, agent in enumerate(agents):
        point = Point.of(moves, task.score(agent, progress=progress))
        result.seeds.append(Seed(seed=number, curve=[point], core_seconds=core_seconds))
    return result


def budget_of(task: Task, budget: str | int | None) -> int:
    if budget is None or isinstance(budget, str):
        size = Entry(budget or "small").choice("`budget`", ["small", "large"])
        return task.budget if size == "small" else task.large_budget
    return cli.checked_count("budget", budget, 1000, 10**15)


class _Scorer:
    """Trains one seed. It adds to the result as scores fall due, and saves that."""

    def __init__(
        self, task: Task, result: Result, seed: Seed, folder: Path | None, progress: bool
    ) -> None:
        self._task, self._result, self._seed = task, result, seed
        self._folder, self._progress = folder, progress
        self._clocks = time.monotonic(), time.process_time()

    def train(self, loop: Loop, on_update: Callable[[Row], Any]) -> None:
        result, config = self._result, loop.trainer.config
        result.name = result.name or config.algorithm.rpartition(":")[2]
        result.marks = rules.marks(self._task, config)
        result.settings = result.settings or plain(dict(config))
        self.save()
        loop.compile(progress=self._progress)
        self._task.seat(loop.policies[0])  # which refuses a network that fits only one board
        self._score_if_due(loop)  # the run may have been stopped while it was being scored

        def after_update(row: Row) -> None:
            on_update(row)
            self._score_if_due(loop)

        loop.run(threading.Event(), after_update, self._progress)
        self.save()
        if self._progress:
            cli.say(f"seed {self._seed.seed}: {self._seed.curve[-1].score}", sys.stderr)

    def save(self) -> None:
        before, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        self._seed.seconds = round(self._seed.seconds + self._clocks[0] - before[0], 1)
        self._seed.core_seconds = round(self._seed.core_seconds + self._clocks[1] - before[1], 1)
        if self._folder:
            self._result.save(self._folder / FILE, overwrite=True)

    def _score_if_due(self, loop: Loop) -> None:
        moves, curve = loop.progress.moves[0], self._seed.curve
        if due := sum(moves >= mark for mark in self._result.scored_at[len(curve) :]):
            score = self._task.score(loop.policies[0], progress=False)
            curve += [Point.of(moves, score)] * due
            self.save()


def _new_result(task: Task, name: str, budget: int) -> Result:
    versions = {"powergrid-jax": powergrid_jax.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in ("jax", "flax", "optax")}
    cores, device = machine.num_cores(), jax.devices()[0]
    hardware = f"{cores} core{'s' * (cores > 1)} of {machine.cpu_name()}"
    if device.platform != "cpu":
        hardware = f"{jax.device_count()} x {device.device_kind}, with {hardware}"
    return Result(
        task=task.id,
        name=name,
        budget=budget,
        scored_at=[budget],
        versions=versions,
        hardware=hardware,
    )


def _check_unused(folder: Path | None) -> None:
    if folder and (folder / FILE).exists():
        raise ValueError(f"{folder} holds a result; choose another `out`, or go on with `resume`")
    if folder:
        RunFolder(folder).check_unused()


def _resumed(
    task: Task, folder: Path | None, budget: str | int | None, given: Mapping[str, Any]
) -> tuple[Result, dict[str, Any]]:
    """The result so far, and all its keywords. Those that are given again must agree."""
    if not (folder and (folder / FILE).is_file()):
        raise ValueError(f"`resume` needs `out`, a folder with a {FILE}")
    result = load(folder)
    if result.task != task.id:
        raise ValueError(f"{folder} holds a run on {result.task}, not on {task.id}")
    if budget is not None and budget_of(task, budget) != result.budget:
        raise ValueError(f"`resume` cannot change `budget` from {result.budget:,}")
    for key, value in result.given.items():
        if key not in given and _names_code(value):
            raise ValueError(f"opening a file imports no code; give `{key}` again: {value}")
    for key, value in given.items():
        old = result.given.get(key, result.settings.get(key))
        if not (_names_code(old) and _names_code(_stored(value))) and old != _stored(value):
            raise ValueError(f"`resume` cannot change `{key}` from {old} to {_stored(value)}")
    return result, result.given | dict(given)


def _stored(value: Any) -> Any:
    """A keyword as the result file holds it."""
    if type(value) in (list, tuple):
        return list(map(_stored, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(plain(value), str | int | float):
        return plain(value)
    return _OBJECT.format(qualified_name(class_of(value)))


def _names_code(stored: Any) -> bool:
    if isinstance(stored, list):
        return any(map(_names_code, stored))
    if not isinstance(stored, str):
        return False
    return is_users(stored) or any(part in stored for part in ("<", "network=", "observe="))


def _command(result: Result) -> str:
    """The command that makes this result again, or the call if only Python can."""
    task = tasks.task(result.task)
    budget = {task.budget: None, task.large_budget: "large"}.get(result.budget, result.budget)
    given = {"seeds": len(result.seeds), "budget": budget} | result.given
    given = {key: value for key, value in given.items() if value is not None}
    if "<" in str(given):
        return f"suite.run({task.id!r}, {', '.join(f'{k}={v!r}' for k, v in given.items())})"
    words = ["powergrid", "suite", "run", task.id]
    for key, value in given.items():
        if isinstance(value, bool):
            words.append(cli.flag(key if value else f"no_{key}"))
        else:
            words += [cli.flag(key), *map(str, value if isinstance(value, list) else [value])]
    return shlex.join(words)
