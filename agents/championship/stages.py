"""From the heats to the final."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from . import rules
from .choices import Choices
from .table_runner import Sheet

Play = Callable[[str, Sequence[rules.SeatedTable]], list[Sheet]]  # the tables of a stage


class Tournament(NamedTuple):
    stages: dict[str, list[Sheet]]
    heats: list[list[rules.Finish]]  # by entrant
    seeded: list[int]
    laurels: list[int]  # the first six
    dice: list[int]  # by entrant


def seat_heats(choices: Choices, chance: np.random.Generator) -> list[list[rules.SeatedTable]]:
    """The tables of each heat."""
    return [rules.heat_tables(chance.permutation(len(heat)).tolist(), heat) for heat in choices]


def hold(
    seated: Sequence[Sequence[rules.SeatedTable]], play: Play, chance: np.random.Generator
) -> Tournament:
    """`seated` is from `seat_heats`."""
    size, count = sum(len(table.entrants) for table in seated[0]), len(seated[0])
    sheets = play("heats", [table for heat in seated for table in heat])
    stages = {f"heat {n + 1}": sheets[n * count :][:count] for n in range(rules.HEATS)}
    heats: list[list[rules.Finish]] = [[] for _ in range(size)]
    for sheet in sheets:
        for entrant, finish in sheet.finishes.items():
            heats[entrant].append(finish)

    def table(board: str, entrants: Sequence[int]) -> rules.SeatedTable:
        return rules.SeatedTable(board, chance.permutation(entrants).tolist())

    dice = (1 + chance.permutation(size)).tolist()
    seeded = sorted(range(size), key=lambda e: rules.seeding(heats[e], dice[e]), reverse=True)
    tables = [table(rules.SEMIFINAL_MAP, entrants) for entrants in rules.semifinal_tables(seeded)]
    stages["semifinal"] = play("semifinal", tables)
    finalists = [sheet.entrants[0] for sheet in stages["semifinal"]]
    stages["final"] = play("final", [table(rules.FINAL_MAP, finalists)])
    seconds = {s.entrants[1]: s.finishes[s.entrants[1]] for s in stages["semifinal"]}
    sixth = max(seconds, key=lambda entrant: (rules.closeness(seconds[entrant]), dice[entrant]))
    return Tournament(stages, heats, seeded, [*stages["final"][0].entrants, sixth], dice)
