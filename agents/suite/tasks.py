"""The tasks. An id never changes its meaning: a change to any of this makes a `-v2`."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.seating import Seating

from ..arena import match
from ..arena.schedule import Results, Schedule
from ..arena.series import showing
from ..core.progress import progress_bar
from ..core.spec import GameSpec
from ..games import POWER_GRID, TICKET_TO_RIDE, spec_for, spec_named
from ..loading import AgentLike, label, seat
from .scores import Score

GAMES = 240  # against each rival; 2, 4 and 5 seats share them evenly, also on four boards
LARGE = 25  # times the small budget
SCORED_AT = (0.1, 0.25, 0.5, 0.75, 1.0)  # shares of the budget
_DEALS = 2027_0101  # the seed of the scored games

_LADDER = ("random", "follower", "expert", "champion-v3")


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """A game to learn, a budget to learn it in, and the rivals that score the result.

    Attributes:
        id: its name.
        asks: the question that it is for.
        budget: the small one, in moves of all seats, forced ones included.
        rivals: their names, from weak to strong.
        game: "power-grid" or "ticket-to-ride".
        options: of that game's `make`.
        boards: where it is scored, if not where it is learned.
        is_raw: whether it forbids the built-in features and shaping.
        network: the default one.
    """

    id: str
    asks: str
    budget: int
    rivals: tuple[str, ...]
    game: str
    options: Mapping[str, Any]
    boards: tuple[str, ...] = ()
    is_raw: bool = False
    network: str = "general"

    def __repr__(self) -> str:
        return f"<task {self.id}: {self.describe()}>"

    def describe(self) -> str:
        where = f" on {joined(self.boards)}" if self.boards else ""
        return (
            f"Learn {spec_for(self.env).describe()}, in {self.budget:,} moves. "
            f"Be scored{where} against {joined(self.rivals)}."
        )

    @functools.cached_property
    def env(self) -> Any:
        """The game to learn."""
        return spec_named(self.game).make(**self.options)

    @property
    def large_budget(self) -> int:
        """The budget for a GPU."""
        return LARGE * self.budget

    @functools.cached_property
    def scored_games(self) -> list[GameSpec]:
        spec = spec_for(self.env)
        return [spec_for(spec.variant(board=board)) for board in self.boards] or [spec]

    def score(self, agent: AgentLike, *, progress: bool = True) -> Score:
        """Plays any agent against a table of each rival, in every seat of the same deals."""
        played = self.play(agent, GAMES, progress)
        shape = len(self.rivals), -1, self.env.num_players
        return Score(self.rivals, np.hstack([own.wins_of(0).reshape(shape) for own in played]))

    def seat(self, agent: AgentLike) -> list[Seating]:
        """The agent and then the rivals, for each of the `scored_games`."""
        # The colon says that no run of that name is meant.
        lineup, names = [agent, *(f"{name}:" for name in self.rivals)], [label(agent), *self.rivals]
        return [seat(spec, lineup, names) for spec in self.scored_games]

    def play(self, agent: AgentLike, games: int, progress: bool) -> list[Results]:
        """`games` against each rival, which the `scored_games` share."""
        each, played = games // len(self.scored_games), []
        rivals, seats = range(1, 1 + len(self.rivals)), self.env.num_players
        tables = [[0, *[rival] * (seats - 1)] for rival in rivals]
        seating = np.vstack([Schedule.rotating(table, each).seating for table in tables])
        schedule = Schedule.of(seating, deals=np.arange(len(seating)) // seats)
        with progress_bar(games * len(rivals), "game", "Scoring", disable=not progress) as bar:
            for number, agents in enumerate(self.seat(agent)):
                spec, key = self.scored_games[number], key_from_seed(_DEALS + number)
                played.append(match.play(spec, agents, schedule, key, showing(bar, bar.n)).results)
        return played


_PAPER = {"rules": "paper", "board": "north-america", "num_players": 4}
_TASKS = (
    Task("paper-4p-v1", "how strong can it get", 50_000_000, _LADDER, POWER_GRID, _PAPER),
    Task(
        "paper-4p-raw-v1", "representation and credit", 50_000_000, _LADDER, POWER_GRID, _PAPER,
        is_raw=True, network="flat",
    ),
    Task(
        "wbc-5p-v1", "hidden information", 30_000_000, _LADDER, POWER_GRID,
        {"rules": "recharged", "revision": 2, "board": "benelux", "num_players": 5,
         "hidden_money": True, "regions": "draft"},
    ),
    Task(
        "transfer-4p-v1", "generalisation", 40_000_000, _LADDER, POWER_GRID,
        {"rules": "classic", "revision": 2, "board": "germany", "num_players": 4},
        boards=("usa", "france", "italy", "brazil"),
    ),
    Task(
        "trains-2p-v1", "does it hold in another game", 8_000_000,
        ("random", "base", "champion-v1", "champion-v2"), TICKET_TO_RIDE,
        {"rules": "printed", "board": "usa", "num_players": 2}, network="scoring",
    ),
)  # fmt: skip
TASKS = tuple(own.id for own in _TASKS)


def task(name: str | Task) -> Task:
    """The task with this id, which is one of `TASKS`."""
    return name if isinstance(name, Task) else _TASKS[Entry(name).index("task", TASKS)]
