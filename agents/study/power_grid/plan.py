"""The study's training runs and matches."""

import itertools
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import jax

import powergrid_jax as pg
from powergrid_jax.core.chance import key_from_seed

from ...arena.schedule import Schedule
from ...arena.series import Series
from ...core import cli, tensorfiles
from ...core.formats import POLICY
from ...core.policy import POLICY_FILE
from ...core.settings import setting
from ...games import POWER_GRID
from ...games.power_grid.spec import PowerGrid
from ...loading import seat
from ...search.mcts import MAX_BUDGET
from ..base import BaseStudy, StudySettings
from .paper import PLAYERS

FULL_PLAYERS = 4  # with whom the two observations are compared
# The paper's 8 games would search one at a time. These make about as many steps and gradient steps
# in an update, and fill a batch of searches.
_AGAINST_MCTS = {"num_envs": 128, "rollout_length": 56, "max_wait": 12, "minibatch_size": 1792}
# Section IV-B, by the kind of run: the width of both layers, the discount, and GAE's lambda.
SWEEP = {
    f"sweep{number}": values
    for number, values in enumerate(
        itertools.product((64, 256), (0.99, 0.995), (0.9, 0.95, 0.97)), start=1
    )
}
_SWEEP_SHORTER = 5  # times: the paper's sweep has 1 million steps, and its other runs 5 million


class Training(NamedTuple):
    # Whom it meets: random or mcts. Random players also meet the kinds of SWEEP, and full, which
    # has the full observation.
    kind: str
    players: int

    @property
    def budget(self) -> str:
        """The setting that holds its steps."""
        return "mcts_steps" if self.kind == "mcts" else "steps"

    def steps(self, settings: dict[str, Any]) -> int:
        steps = int(settings[self.budget])
        return -(-steps // _SWEEP_SHORTER) if self.kind in SWEEP else steps

    def __str__(self) -> str:
        return f"{self.kind}-{self.players}p"


Entrant = Training | str


class Match(NamedTuple):
    """Random players take the other seats."""

    players: int
    entrants: tuple[Entrant, ...]


class Settings(StudySettings, frozen=True):
    may_change = "steps", "mcts_steps", "games", "mcts_games", "players", "sweep"
    when_quick: ClassVar = {
        **{"steps": 16_000, "mcts_steps": 4_000},
        **{"games": 64, "mcts_games": 32, "mcts_budget": 200},
    }

    steps: int = setting(5_000_000, "of training against random players", 2, 10**12)
    mcts_steps: int = setting(5_000_000, "of training against MCTS", 2, 10**12)
    games: int = setting(1000, "in a match without MCTS", 2, 20_000)
    mcts_games: int = setting(1000, "in a match with MCTS", 2, 20_000)
    mcts_budget: int = setting(4000, "simulated moves for each decision of MCTS", 2, MAX_BUDGET)
    players: tuple[Literal[3, 4, 5, 6], ...] = setting(PLAYERS, "table sizes")
    sweep: bool = setting(False, "add the paper's 12 runs of its sweep, each a fifth of --steps")


class Study(BaseStudy):
    game, schema = POWER_GRID, Settings

    @property
    def players(self) -> list[int]:
        return sorted(set(self.settings["players"]))

    @property
    def full(self) -> Training:
        return Training("full", FULL_PLAYERS if FULL_PLAYERS in self.players else self.players[0])

    @property
    def sweep(self) -> list[Training]:
        return [Training(kind, self.full.players) for kind in SWEEP if self.settings.get("sweep")]

    @property
    def runs(self) -> list[Training]:
        runs = [Training(kind, n) for kind in ("mcts", "random") for n in self.players]
        return [*runs, self.full, *self.sweep]

    def matches(self, players: int) -> list[Match]:
        """All but `match_of_the_best`, which depends on their results."""
        own = Training("random", players)
        lineups: list[tuple[Entrant, ...]] = [(Training("random", n),) for n in self.players]
        lineups += [("mcts", "osla"), (own, "mcts")]
        lineups += [(Training("mcts", n), "mcts") for n in self.players]
        if players == self.full.players:
            lineups += [(self.full,), (self.full, "mcts"), (self.full, own)]
            lineups += [(run,) for run in self.sweep]
        return [Match(players, entrants) for entrants in lineups]

    def match_of_the_best(self, players: int) -> Match:
        """Table VII. Of each kind, the policy that wins most at this size in Figs. 10 and 7."""

        def best(kind: str, *rivals: str) -> Training:
            def wins(run: Training) -> float:
                return self.series(Match(players, (run, *rivals))).results().wins_of(0).sum()

            return max((Training(kind, trained) for trained in self.players), key=wins)

        return Match(players, (best("mcts", "mcts"), best("random")))

    @property
    def groups(self) -> list[int]:
        return self.players

    def files(self, group: int) -> list[Path]:
        files = [file for match in self.matches(group) for file in self.series(match).files()]
        is_known = all(map(Path.exists, files))
        return files + (self.series(self.match_of_the_best(group)).files() if is_known else [])

    def play(self, group: int) -> None:
        def play(match: Match) -> None:
            series, sources = self.series(match), [*map(self.source, match.entrants), "random"]
            series.play(seat(series.spec, sources), self.key(match))

        for match in self.matches(group):
            play(match)
        play(self.match_of_the_best(group))

    def is_trained(self, run: Training) -> bool:
        return bool(self.progress(run)["steps"][0] >= self.steps_wanted(run))

    def steps_wanted(self, run: Training) -> int:
        return run.steps(self.settings)

    def check(self, before: dict[str, Any]) -> None:
        """A budget may be lowered, but not below what a policy has had already."""
        for run in self.runs:
            wanted, done = self.steps_wanted(run), self.progress(run)["steps"][0]
            if wanted < min(run.steps(before), done):
                raise ValueError(
                    f"--resume cannot lower {cli.flag(run.budget)} to "
                    f"{self.settings[run.budget]:,}: {run} has had {done:,} steps"
                )

    def progress(self, run: Training) -> dict[str, Any]:
        """Of its saved policy."""
        file = self.path(run) / POLICY_FILE
        if not file.exists():
            return {"steps": [0], "seconds": 0.0}
        return dict(tensorfiles.read(file, POLICY).about["training"]["progress"])

    def training(self, run: Training) -> dict[str, Any]:
        keywords = {"preset": "paper", "num_players": run.players, "seed": self.settings["seed"]}
        keywords |= {"total_steps": self.steps_wanted(run), "evaluations": 0}
        if run.kind == "mcts":
            opponents = [self.source("mcts")] + ["random"] * (run.players - 2)
            keywords |= _AGAINST_MCTS | {"opponents": opponents}
        if run.kind == "full":
            keywords["observation"] = "full"
        if run.kind in SWEEP:
            width, gamma, gae_lambda = SWEEP[run.kind]
            keywords |= {"hidden": (width, width), "gamma": gamma, "gae_lambda": gae_lambda}
        return keywords

    def source(self, entrant: Entrant) -> str:
        if isinstance(entrant, Training):
            return str(self.path(entrant))
        as_in_the_paper = f"mcts:budget={self.settings['mcts_budget']},peek=true"
        return as_in_the_paper if entrant == "mcts" else entrant

    def series(self, match: Match) -> Series:
        """Agent 0 is the first entrant, and the last is `random`.

        The name holds the budgets, so that after they change no older result is used.
        """
        games = self.settings["mcts_games" if "mcts" in match.entrants else "games"]
        names = (
            f"{e}-{self.steps_wanted(e)}" if isinstance(e, Training) else e for e in match.entrants
        )
        lineup = [min(seat, len(match.entrants)) for seat in range(match.players)]
        name = f"{match.players}p_{'_'.join(names)}_{games}"
        spec = PowerGrid(pg.make(num_players=match.players))
        return Series(self.folder, name, spec, Schedule.rotating(lineup, games), with_ledger=True)

    def key(self, match: Match) -> jax.Array:
        """The same deals for all matches at a table size, and none of those in training."""
        key = key_from_seed(self.settings["seed"])
        return jax.random.fold_in(key, 1000 + match.players)
