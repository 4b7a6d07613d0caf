"""The study's training runs and matches."""

import itertools
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np

from powergrid_jax.core.chance import key_from_seed

from ...arena.schedule import Schedule
from ...arena.series import Series
from ...core import cli
from ...core.settings import setting
from ...games import TICKET_TO_RIDE, spec_for, spec_named
from ...loading import seat
from ..base import BaseStudy, StudySettings
from .paper import ENSEMBLE, HEURISTICS, LEARNERS, SELF_PLAY

_CURVE_GAMES = 170  # against each heuristic, which fills one batch
_UPDATES_IN_A_TURN = 10  # of the ensemble; an update has about 1,000 steps


class Snapshot(NamedTuple):
    """A learner's policy after some of the stages of its training."""

    learner: str
    seed: int
    stage: int


Entrant = Snapshot | str


class Match(NamedTuple):
    """So many games for each pair, whose seats alternate."""

    name: str
    pairs: list[tuple[Entrant, Entrant]]
    games: int
    seed: int

    @property
    def entrants(self) -> list[Entrant]:
        return list(dict.fromkeys(itertools.chain(*self.pairs)))


class Settings(StudySettings, frozen=True):
    may_change = ("games",)
    when_quick: ClassVar = {"steps": 10_000, "games": 40, "num_seeds": 1}

    steps: int = setting(1_000_000, "of each learner", 2, 10**12)
    games: int = setting(2000, "in a match, for each seed", 2, 20_000)
    num_seeds: int = setting(3, "runs of each learner, from --seed on", 1, 64)
    learners: tuple[str, ...] = setting(LEARNERS, "two or more")


class Study(BaseStudy):
    game, schema = TICKET_TO_RIDE, Settings

    def check(self, before: dict[str, Any]) -> None:
        if len(self.learners) < 2 or set(self.settings["learners"]) - set(LEARNERS):
            raise ValueError(f"--learners takes two or more of {', '.join(LEARNERS)}")
        cli.check_range("seed", self.seeds[0], 0, cli.MAX_SEED + 1 - len(self.seeds))

    @property
    def learners(self) -> list[str]:
        return [learner for learner in LEARNERS if learner in self.settings["learners"]]

    @property
    def seeds(self) -> range:
        return range(self.settings["seed"], self.settings["seed"] + self.settings["num_seeds"])

    @property
    def stages(self) -> range:
        return range(1, 3 if self.settings["quick"] else 11)

    def steps_until(self, stage: int) -> int:
        return int(self.settings["steps"]) * stage // len(self.stages)

    runs, groups = learners, seeds

    def keep(self, run: str, loop: Any, seed: int, steps: int) -> None:
        for stage in self.stages:
            file = Path(self.source(Snapshot(run, seed, stage)))
            if steps >= self.steps_until(stage) and not file.exists():
                file.parent.mkdir(exist_ok=True)
                loop.policies[seed - self.seeds[0]].policy.write(file, {"steps": steps})

    def files(self, group: int) -> list[Path]:
        return [file for m in self.matches if m.seed == group for file in self.series(m).files()]

    def play(self, group: int) -> None:
        for match in self.matches:
            series = self.series(match)
            if match.seed == group and not all(map(Path.exists, series.files())):
                agents = seat(series.spec, list(map(self.source, match.entrants)))
                series.play(agents, self.key(match), progress=False)

    def source(self, entrant: Entrant) -> str | Path:
        if isinstance(entrant, str):
            return f"{entrant}:"  # the colon tells it from a folder of that name
        name = f"{entrant.learner}-seed-{entrant.seed}-stage-{entrant.stage}.safetensors"
        return self.folder.absolute() / "policies" / name

    def is_trained(self, learner: str) -> bool:
        last = (Snapshot(learner, seed, self.stages[-1]) for seed in self.seeds)
        return all(Path(self.source(snapshot)).exists() for snapshot in last)

    def training(self, learner: str) -> dict[str, Any]:
        scheme: dict[str, Any] = {"opponents": [self.source(learner)]}
        if learner == ENSEMBLE:
            rivals = list(map(self.source, HEURISTICS[:5]))
            scheme = {"scheme": "ensemble", "opponents": rivals, "turn_length": _UPDATES_IN_A_TURN}
        if learner == SELF_PLAY:
            scheme = {"scheme": "generations", "past_policies": 1, "turn_length": 1}
        return scheme | {
            "game": TICKET_TO_RIDE,
            "preset": "paper",
            "total_steps": self.settings["steps"],
            "seed": self.seeds[0],
            "num_seeds": len(self.seeds),
            "evaluations": 0,
            "checkpoint_every": 100,
        }

    def against_heuristics(self, learner: str, seed: int, stage: int) -> Match:
        """Before its first stage, a random player stands for every learner."""
        games, entrant = self.settings["games"], Snapshot(learner, seed, stage)
        if 0 < stage < self.stages[-1]:
            games = min(games, _CURVE_GAMES)
        pairs: list[Any] = [(entrant if stage else "random", rival) for rival in HEURISTICS]
        return Match(f"{learner}-stage-{stage}" if stage else "random", pairs, games, seed)

    def round_robin(self, seed: int) -> Match:
        last: list[Entrant] = [Snapshot(name, seed, self.stages[-1]) for name in self.learners]
        pairs = list(itertools.combinations(last, 2))
        return Match("round-robin", pairs, self.settings["games"], seed)

    @property
    def matches(self) -> list[Match]:
        each = itertools.product(self.learners, self.seeds, self.stages)
        return [
            *(self.against_heuristics("", seed, 0) for seed in self.seeds),
            *itertools.starmap(self.against_heuristics, each),
            *map(self.round_robin, self.seeds),
        ]

    def series(self, match: Match) -> Series:
        """All pairs get the same deals. The name holds the games, which a resume may change."""
        number = {entrant: number for number, entrant in enumerate(match.entrants)}
        parts = [Schedule.rotating([number[a], number[b]], match.games) for a, b in match.pairs]
        seating = np.concatenate([part.seating for part in parts])
        schedule = Schedule.of(seating, np.tile(np.arange(match.games), len(parts)))
        name = f"{match.name}-seed-{match.seed}-{match.games}"
        return Series(self.folder, name, spec_for(spec_named(TICKET_TO_RIDE).make()), schedule)

    def key(self, match: Match) -> jax.Array:
        """Its deals are none of those in training."""
        return jax.random.fold_in(key_from_seed(match.seed), 1000)
