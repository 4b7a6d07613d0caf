"""The rules of the Power Grid tournament at the 2019 World Boardgaming Championships."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

MAPS = (
    *("germany", "usa", "france", "italy", "benelux", "central-europe", "china", "korea"),
    *("brazil", "spain-portugal", "russia", "japan", "quebec", "baden-wurttemberg"),
    *("northern-europe", "uk-ireland", "australia", "india"),
)
SEMIFINAL_MAP, FINAL_MAP = "benelux", "germany"
HEATS = 3
SEMIFINALS = 5
FEWEST_ENTRANTS = 4 * SEMIFINALS
CRITERIA = (
    "win in heat 1",
    "most wins",
    "win in heat 2",
    "win in heat 3",
    "margin",
    "next best game",
    "money ratio",
    "table size",
    "average finish",
    "dice",
)


class SeatedTable(NamedTuple):
    map: str | None  # None for the default map of the heats
    entrants: list[int]  # by seat


class Finish(NamedTuple):
    """How one entrant did at one table."""

    place: int  # from 1
    margin: float  # of victory or of defeat; the higher, the better
    cash_ratio: float  # of its money to that of the player whom the margin compares it with
    players: int

    @property
    def won(self) -> bool:
        return self.place == 1


def table_sizes(entrants: int) -> list[int]:
    """As many tables of five as possible. Where fours and sixes leave as many, fours."""
    others = [[], [6], [4, 4, 4], [4, 4], [4]][entrants % 5]
    return [5] * ((entrants - sum(others)) // 5) + others


def heat_tables(order: Sequence[int], choices: Sequence[str | None]) -> list[SeatedTable]:
    """Seats the entrants of one heat, who come in `order`. `choices` is by entrant.

    Each five who share a choice play that map, and the others the default. The size of the whole
    field decides how many tables are of four or six, as in `table_sizes`.
    """
    queues: dict[str | None, list[int]] = {}
    for entrant in order:
        queues.setdefault(choices[entrant], []).append(entrant)
    tables = [
        SeatedTable(choice, queue[first : first + 5])
        for choice, queue in queues.items()
        for first in range(0, len(queue) - 4, 5)
        if choice
    ]
    seated = {entrant for table in tables for entrant in table.entrants}
    rest = [entrant for entrant in order if entrant not in seated]

    # Where too few are left to fill the odd tables, a five takes one in or lets one go.
    odd = [size for size in table_sizes(len(order)) if size != 5]
    while len(rest) < sum(odd):
        wanted = collections.Counter(choices[entrant] for entrant in rest)
        five = max((t for t in tables if len(t.entrants) == 5), key=lambda t: wanted[t.map])
        if odd.pop() == 6:
            five.entrants.append(rest.pop())
        else:
            rest.append(five.entrants.pop())

    others = iter(rest)
    for size in [5] * ((len(rest) - sum(odd)) // 5) + odd:
        entrants = list(itertools.islice(others, size))
        choice, *different = {choices[entrant] for entrant in entrants}
        tables.append(
            SeatedTable(None if different or len(queues[choice]) < 5 else choice, entrants)
        )
    return tables


def finishes(powered: Sequence[int], money: Sequence[int]) -> list[Finish]:
    """For the players of one table, in the order of their finish."""
    table = []
    for place in range(len(powered)):
        rival = 1 if place == 0 else 0
        margin = _ratio(powered[place], powered[rival])
        if place == 0 and powered[0] == powered[1]:
            margin = (money[0] - money[1]) / 1000
        table.append(Finish(place + 1, margin, _ratio(money[place], money[rival]), len(powered)))
    return table


def _ratio(own: int, other: int) -> float:
    return own / other if other else math.inf if own else 1.0


def average_finish(heats: Sequence[Finish]) -> float:
    return sum(heat.place for heat in heats) / len(heats)


def deciding_game(heats: Sequence[Finish]) -> Finish:
    """The first win, or else the closest defeat."""
    return next((heat for heat in heats if heat.won), max(heats, key=closeness))


def next_best_game(heats: Sequence[Finish]) -> Finish | None:
    others = list(heats)
    others.remove(deciding_game(heats))
    return deciding_game(others) if others else None


def closeness(finish: Finish) -> tuple[float, float, int]:
    return finish.margin, finish.cash_ratio, finish.players


def seeding(heats: Sequence[Finish], dice: float) -> tuple[Any, ...]:
    """By `CRITERIA`, and the higher, the better. `heats` are those entered.

    All winners come before the alternates.
    """
    wins = [heat.won for heat in heats] + [False] * (HEATS - len(heats))
    best, other = deciding_game(heats), next_best_game(heats)
    # Who played only one heat has no second game, and ranks after those who have.
    second = (other.won, other.margin) if other else ()
    margin = best.margin, second, best.cash_ratio, best.players
    return wins[0], sum(wins), wins[1], wins[2], *margin, -average_finish(heats), dice


def first_difference(one: tuple[Any, ...], other: tuple[Any, ...]) -> str:
    """The criterion that tells two seedings apart."""
    return next(name for name, a, b in zip(CRITERIA, one, other, strict=True) if a != b)


def semifinal_tables(seeded: Sequence[int]) -> list[list[int]]:
    """Five tables of five, or of four. The seeds go there and back, to even out the tables."""
    tables: list[list[int]] = [[] for _ in range(SEMIFINALS)]
    for seed in range(SEMIFINALS * min(5, len(seeded) // SEMIFINALS)):
        lap, table = divmod(seed, SEMIFINALS)
        tables[-1 - table if lap % 2 else table].append(seeded[seed])
    return tables
