"""`agents.wbc`, and the tournament that it shares with the command."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import powergrid_jax as pg
from powergrid_jax._io.entries import fold, shown

from ..arena.report import as_text
from ..core import cli
from ..loading import AgentLike, label
from . import report, stages
from .choices import Choices, Given, choices_of
from .rules import FINAL_MAP, SEMIFINAL_MAP
from .table_runner import Field, TableRunner, check_size

_Board: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Championship:
    """What `wbc` returns. It prints as a summary and the laurels.

    Attributes:
        laurels: the names of the first six.
        seeding: all entrants after the heats, best first.
        tables: for each game, its `stage`, its `map`, and its `entrants` in the order of finish.
        notes: who saw the hidden money, and which policies played away from home.
    """

    laurels: list[str]
    seeding: list[str]
    tables: list[dict[str, Any]]
    notes: list[str]
    _text: str

    def __repr__(self) -> str:
        return self._text


def wbc(
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    choices: Given = None,
    seed: int = 0,
    *,
    rules: str = "classic",
    revision: int | None = None,
    board: _Board = "usa",
    max_rounds: int = 200,
    progress: bool = True,
) -> Championship:
    """Holds three heats, five semifinals and a final, by the rules of the 2019 WBC.

    `choices` are the maps that entrants want in the heats: "random", a CSV file, or a dict from a
    name to one map or to a map for each heat. Whoever gets no chosen map plays on `board`.
    It keeps nothing on disk, unlike the command.
    """
    if isinstance(entrants, Mapping):
        field = Field(list(map(str, entrants)), list(entrants.values()))
    elif isinstance(entrants, list | tuple):
        field = Field(list(map(label, entrants)), list(entrants))
    else:
        raise ValueError(f"the entrants must be agents by name, or a list, not {shown(entrants)}")
    check_size(len(field.agents))
    seed = cli.checked_count("seed", seed, 0, cli.MAX_SEED)
    chosen = choices_of(choices, field.names, field.agents, seed)
    default = default_game(rules, revision, board, max_rounds)
    return Event(field, chosen, default, seed).hold(None, progress)


def default_game(rules: str, revision: int | None, board: _Board, max_rounds: int) -> pg.Env:
    if isinstance(rules, str) and fold(rules) == "paper":
        raise ValueError("the tournament's boards need `rules` classic or recharged")
    table: dict[str, Any] = {"hidden_money": True, "regions": "draft", "max_rounds": max_rounds}
    return pg.make(rules, board, 5, revision=revision, **table)


class Event:
    """Making one seats the heats and checks all, and plays nothing yet."""

    def __init__(self, field: Field, choices: Choices, default: pg.Env, seed: int) -> None:
        self._field, self._choices, self._default = field, choices, default
        self._chance = np.random.default_rng(seed)
        # To choose the default map is to sit with those who end up there.
        board = default.settings["board"]
        others = [[None if choice == board else choice for choice in heat] for heat in choices]
        self._heats = stages.seat_heats(others, self._chance)
        self._runner = TableRunner(
            field, default, [table for heat in self._heats for table in heat], seed
        )

    def hold(self, folder: Path | None, progress: bool = True) -> Championship:
        """Once only. A `folder` keeps the games as they finish, and gets the report."""
        play = functools.partial(self._runner.play, folder=folder, progress=progress)
        tournament, names = stages.hold(self._heats, play, self._chance), self._field.names
        notes = self._runner.notes()
        summary = " ".join([self._summary(tournament), *notes])
        if folder:
            report.write_up(summary, self._field, self._choices, tournament).write(folder)
        return Championship(
            laurels=[names[entrant] for entrant in tournament.laurels],
            seeding=[names[entrant] for entrant in tournament.seeded],
            tables=[
                {"stage": stage, "map": sheet.map, "entrants": [names[e] for e in sheet.entrants]}
                for stage, sheets in tournament.stages.items()
                for sheet in sheets
            ],
            notes=notes,
            _text=f"{summary}\n{as_text(report.laurel_rows(names, tournament))}",
        )

    def _summary(self, tournament: stages.Tournament) -> str:
        sheets = [sheet for stage in tournament.stages.values() for sheet in stage]
        *maps, last = sorted({sheet.map for sheet in sheets[: sum(map(len, self._heats))]})
        heats = f"{', '.join(maps)} and {last}" if maps else last
        return (
            f"{len(self._field.agents):,} entrants played {len(sheets):,} games of "
            f"{self._default.settings['rules']} with hidden money and drafted regions: heats on "
            f"{heats}; semifinals on {SEMIFINAL_MAP}; the final on {FINAL_MAP}. "
            f"{sum(sheet.truncated for sheet in sheets):,} hit the round limit, and were "
            "adjudicated as they stood."
        )
