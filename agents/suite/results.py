"""What a method scored on a task, and its file."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pydantic

from powergrid_jax._io.entries import Entry, printable
from powergrid_jax._io.files import as_path, read_text, write_atomically

from . import tasks
from .scores import Score, interquartile_mean, interval_over_seeds, with_interval

FILE = "result.json"
MAX_SEEDS = 1000
_VERSION = 1
_MAX_BYTES = 16 << 20
_BASELINES = Path(__file__).with_name("baselines")

# A word for each deal, with a digit for each seat: 0 for no win, or else how many shared the win.
_Digits = Annotated[str, pydantic.Field(pattern=r"^[0-6 ]+$")]


class _Model(pydantic.BaseModel, extra="forbid", defer_build=True):
    pass


class Point(_Model):
    """One score of a learning curve."""

    moves: pydantic.NonNegativeInt  # that the policy had learned from
    wins: dict[str, _Digits]  # by rival

    @classmethod
    def of(cls, moves: int, score: Score) -> Self:
        winners = np.divide(1, score.wins, out=np.zeros_like(score.wins), where=score.wins > 0)
        digits = (
            " ".join(map("".join, deals)) for deals in winners.round().astype(int).astype(str)
        )
        return cls(moves=moves, wins=dict(zip(score.rivals, digits, strict=True)))

    @property
    def score(self) -> Score:
        winners = np.array([list(map(list, own.split())) for own in self.wins.values()], int)
        return Score(tuple(self.wins), (winners > 0) / winners.clip(1))


class Seed(_Model):
    """One training run. Its times include compiling and scoring."""

    seed: int
    curve: list[Point] = []
    seconds: float = 0.0
    core_seconds: float = 0.0


class Result(_Model):
    """A method's scores on one task, over its seeds. Its fields are the keys of its JSON file.

    Attributes:
        format: what kind of file it is.
        version: of that format.
        task: its id.
        name: of the method.
        budget: in moves, or 0 if it is not known.
        scored_at: the moves after which each seed is scored.
        command: the one that makes this result.
        given: the keywords of `run`, with the user's code by its name.
        settings: all of the trainer's.
        marks: what sets it apart from learning by self-play within the budget.
        versions: of this package and its libraries.
        hardware: in words.
        seeds: each one's `seed`, `seconds`, `core_seconds` and `curve`, with every game's result.
    """

    format: Literal["powergrid-jax suite result"] = "powergrid-jax suite result"
    version: int = _VERSION
    task: str
    name: str
    budget: pydantic.NonNegativeInt
    scored_at: list[int] = pydantic.Field(min_length=1)
    command: str = ""
    given: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    marks: list[str] = []
    versions: dict[str, str] = {}
    hardware: str = ""
    seeds: list[Seed] = pydantic.Field(default=[], max_length=MAX_SEEDS)

    @pydantic.model_validator(mode="after")
    def _fits_its_task(self) -> Self:
        task = tasks.task(self.task)
        seats = task.options["num_players"]
        wanted = [(rival, [seats] * (tasks.GAMES // seats)) for rival in task.rivals]
        for point in (point for seed in self.seeds for point in seed.curve):
            if [(r, list(map(len, own.split()))) for r, own in point.wins.items()] != wanted:
                raise ValueError(f"its games are not those of {self.task}")
        return self

    @property
    def finished(self) -> list[Seed]:
        """The seeds that have used their budget. Only these count."""
        return [seed for seed in self.seeds if len(seed.curve) == len(self.scored_at)]

    @property
    def scores(self) -> list[Score]:
        """The last score of each finished seed."""
        return self._scores_at(-1)

    @property
    def mean(self) -> float:
        """The interquartile mean of `scores`."""
        return self._estimate(-1)[0]

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%. With two seeds or more it covers the luck of training too."""
        return self._estimate(-1)[1:]

    @property
    def by_rival(self) -> dict[str, float]:
        """The interquartile mean of the win rates against each rival."""
        rates = np.array([score.wins.mean(axis=(1, 2)) for score in self.scores])
        return dict(zip(self.scores[0].rivals, interquartile_mean(rates.T).tolist(), strict=True))

    @property
    def curve(self) -> dict[str, list[float]]:
        """The columns `moves`, `mean`, `low` and `high`, with a row for each time it was scored."""
        rows = [(moves, *self._estimate(place)) for place, moves in enumerate(self.scored_at)]
        return dict(zip(("moves", "mean", "low", "high"), map(list, zip(*rows)), strict=True))  # noqa: B905

    @property
    def notes(self) -> list[str]:
        """All that a reader must know beside the figures."""
        notes, task = list(self.marks), tasks.task(self.task)
        if self.budget and self.budget not in (task.budget, task.large_budget):
            notes.append("not one of the task's budgets")
        used = max((seed.curve[-1].moves for seed in self.finished), default=0)
        if self.budget and used > 1.05 * self.budget:
            notes.append(f"{used / self.budget - 1:.0%} over its budget")
        if left := len(self.seeds) - len(self.finished):
            notes.append(f"{left} unfinished seed{'s' * (left > 1)} left out")
        if len(self.finished) == 1:
            notes.append("one seed, so the interval covers only the deals")
        return notes

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Writes the JSON file that `suite.load` reads."""
        text = self.model_dump_json(indent=1) + "\n"
        write_atomically(as_path(path), text.encode(), overwrite=overwrite)

    def __repr__(self) -> str:
        count = len(self.finished)
        figures = with_interval(self.mean, self.interval) if count else "no score"
        line = f"{self.name} on {self.task}: {figures}, from {count} seed{'s' * (count != 1)}"
        return printable("; ".join([line, *self.notes]))

    __str__ = __repr__

    def _scores_at(self, place: int) -> list[Score]:
        if not self.finished:
            raise ValueError(f"{self.name} on {self.task} has no finished seed yet; resume it")
        return [seed.curve[place].score for seed in self.finished]

    def _estimate(self, place: int) -> tuple[float, float, float]:
        scores = self._scores_at(place)
        wins = np.array([score.wins.mean(axis=2) for score in scores])
        low, high = interval_over_seeds(wins) if len(scores) > 1 else scores[0].interval
        return float(interquartile_mean(wins.mean(axis=(1, 2)))), low, high


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a result file, or the one in a folder that `suite.run` wrote."""
    file = as_path(path) / FILE if as_path(path).is_dir() else as_path(path)
    text = read_text(file, _MAX_BYTES)
    try:
        content = json.loads(text)
        Entry(content, str(file)).check_version("result", _VERSION)
        return Result.model_validate(content)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    except (json.JSONDecodeError, RecursionError) as error:
        problem = str(error)
    raise ValueError(f"{file}: not a result of the suite: {problem}")


def baselines(task: str | tasks.Task) -> dict[str, Result]:
    """The published results of a task, by name."""
    files = sorted((_BASELINES / tasks.task(task).id).glob("*.json"))
    return {file.stem: load(file) for file in files}


def baseline(task: str | tasks.Task, name: str = "ppo") -> Result:
    """A published result, with the curve of each seed and the command that made it."""
    published = baselines(task)
    return published[Entry(name).choice("baseline", list(published))]
