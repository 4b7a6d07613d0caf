"""Sets up the tournament's games, and plays its tables."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.seating import Seating

from ..arena.names import labels, player_name
from ..arena.schedule import Schedule
from ..arena.series import Series
from ..arena.summary import away_notes
from ..games.power_grid.spec import PowerGrid
from ..loading import AgentLike, seat
from . import rules

MAX_ENTRANTS = 10_000


class Field(NamedTuple):
    """By entrant."""

    agents: list[str]  # as they were entered
    sources: list[AgentLike]  # what to load

    @property
    def names(self) -> list[str]:
        return labels(self.agents)


class Sheet(NamedTuple):
    """The summary of one game, in the order of finish."""

    map: str
    entrants: list[int]
    seats: list[int]
    powered: list[int]
    money: list[int]
    rounds: int
    truncated: bool

    @property
    def finishes(self) -> dict[int, rules.Finish]:
        return dict(zip(self.entrants, rules.finishes(self.powered, self.money), strict=True))


class _Kind(NamedTuple):
    """Tables of one kind are played together."""

    stage: str
    size: int
    chosen: str = ""  # the map, if the players chose it

    @staticmethod
    def of(stage: str, table: rules.SeatedTable) -> "_Kind":
        return _Kind(stage, len(table.entrants), (stage == "heats" and table.map) or "")


def check_size(entrants: int, hint: str = "") -> None:
    if not rules.FEWEST_ENTRANTS <= entrants <= MAX_ENTRANTS:
        raise ValueError(
            f"the format takes {rules.FEWEST_ENTRANTS} to {MAX_ENTRANTS:,} entrants, since it has "
            f"five semifinals, not {entrants:,}{hint}"
        )


class TableRunner:
    """All the games that a tournament needs. Making it refuses whoever cannot play one."""

    def __init__(
        self, field: Field, default: pg.Env, heats: Sequence[rules.SeatedTable], seed: int
    ) -> None:
        """`default` is the game of the heats where no map is chosen. Others differ in the map."""
        self._field, self._seed, size = field, seed, len(field.agents)
        semifinal = len(rules.semifinal_tables(range(size))[0])
        boards = {_Kind.of("heats", table): table.map for table in heats}
        boards[_Kind("semifinal", semifinal)] = rules.SEMIFINAL_MAP
        boards[_Kind("final", 5)] = rules.FINAL_MAP
        self._games = {
            kind: self._game(default.settings | ({"board": board} if board else {}), kind.size)
            for kind, board in boards.items()
        }
        stages = {_Kind("heats", players) for players in rules.table_sizes(size)}
        self._numbered = sorted(stages | {kind._replace(chosen="") for kind in boards})

    def _game(self, settings: Mapping[str, Any], players: int) -> tuple[PowerGrid, Seating]:
        spec = PowerGrid(pg.make(**{**settings, "num_players": players}))
        loaded: dict[object, BaseAgent] = {}
        agents = []
        for name, source in zip(*self._field, strict=True):
            identity = source if isinstance(source, str | os.PathLike) else id(source)
            if identity not in loaded:
                try:
                    (loaded[identity],) = seat(spec, [source]).agents
                except ValueError as error:
                    where = f"{spec.game.board_name} with hidden money and drafted regions"
                    raise ValueError(f"{name} cannot play {where}: {error}") from None
            agents.append(loaded[identity])
        return spec, Seating(agents, self._field.names)

    def notes(self) -> list[str]:
        """On agents that see more than a player may, and policies that play away from home."""
        names = list(map(player_name, self._field.agents))
        # Tables of five on the default map come first.
        kinds = (kind for kind in self._games if kind.stage == "heats")
        spec, seating = self._games[min(kinds, key=lambda kind: (kind.size != 5, kind.chosen))]
        by_name = zip(names, seating.agents, strict=True)
        peeking = " and ".join(dict.fromkeys(name for name, agent in by_name if agent.traits.peeks))
        peeked = [f"{peeking} saw the hidden money."] if peeking else []
        where = f"In the heats on {spec.game.board_name}"
        return [*peeked, *(f"{where}, {note}" for note in away_notes(seating, names))]

    def play(
        self, stage: str, tables: Sequence[rules.SeatedTable], folder: Path | None, progress: bool
    ) -> list[Sheet]:
        """A `folder` keeps the results, and the games after the heats for the viewer."""
        kinds, sheets = [_Kind.of(stage, table) for table in tables], {}
        for kind in sorted(set(kinds)):
            numbers = [number for number, other in enumerate(kinds) if other == kind]
            spec, agents = self._games[kind]
            schedule = Schedule.of(np.array([tables[number].entrants for number in numbers]))
            name = f"{stage}-of-{kind.size}" + (f"-on-{kind.chosen}" if kind.chosen else "")
            to_save = range(len(numbers) if folder and stage != "heats" else 0)
            series = Series(folder, name, spec, schedule)
            results = series.play(agents, self._key(kind), to_save, progress)
            for game, number in enumerate(numbers):
                order = np.argsort(results.places[game], kind="stable")
                sheets[number] = Sheet(
                    map=spec.game.board_name,
                    entrants=results.seating[game, order].tolist(),
                    seats=order.tolist(),
                    powered=results.details["scores"][game, order].tolist(),
                    money=results.details["money"][game, order].tolist(),
                    rounds=int(results.rounds[game]),
                    truncated=bool(results.truncated[game]),
                )
        return [sheets[number] for number in range(len(tables))]

    def _key(self, kind: _Kind) -> jax.Array:
        """The deals on one map do not depend on which others are played."""
        number = self._numbered.index(kind._replace(chosen=""))
        key = jax.random.fold_in(key_from_seed(self._seed), number)
        return jax.random.fold_in(key, rules.MAPS.index(kind.chosen)) if kind.chosen else key
