"""What a special rule is shown of a move, so that it can say in words what it did."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from powergrid_jax._io.entries import joined
from powergrid_jax.power_grid.rules.actions import Meaning
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import PHASES, Table, Task


class AfterStep(str):
    """A sentence about an effect of a new Step, which is told after that."""


class AfterMarket(str):
    """A sentence about an effect of a new plant in the market, likewise."""


class Played(NamedTuple):
    """One move. The tables hold plain Python numbers, and not the order of the pile."""

    rules: Rules
    names: tuple[str, ...]  # by seat
    action: Meaning
    before: Table
    after: Table
    barred: tuple[frozenset[int], ...]  # by seat: the plants that it could not buy
    offered: tuple[int, ...]  # the plants that were on offer
    put_under: tuple[int, ...]  # the plants that went under the pile
    owners: tuple[tuple[int, ...], ...]  # by city: whose houses stood there
    arrays: Any  # `State.special` before the move, as lists

    @property
    def player(self) -> str:
        return self.names[self.before.mover]

    @property
    def network(self) -> list[int]:
        """The player's cities before the move."""
        return self.before.cities[self.before.mover].members()

    @property
    def declined(self) -> bool:
        return self.action.kind == "pass_round" and int(self.before.task) == Task.CHOOSE

    @property
    def changed_to_step2(self) -> bool:
        """Also on the way to Step 3, if the rules make up a Step 2 that was missed."""
        reached = (2, 3) if self.rules.figures.step2_before_step3 else (2,)
        return int(self.before.step) == 1 and int(self.after.step) in reached

    def ended(self, name: str) -> bool:
        return phase(self.before) == name != phase(self.after)

    def bought(self, fuel: int) -> int:
        """In units."""
        buys = phase(self.before) == "fuel" and self.action.fuel == fuel
        return (self.action.units or 0) if buys else 0


def phase(table: Table) -> str:
    return PHASES[Task.PHASE[table.task]]


def cities(count: int) -> str:
    return "1 city" if count == 1 else f"{count} cities"


def plants(numbers: Iterable[int]) -> str:
    """As in "plant 3" or "plants 3 and 4"."""
    ascending = sorted(numbers)
    return f"{'plant' if len(ascending) == 1 else 'plants'} {joined(ascending)}"


def mix(fuels: Iterable[str], units: Iterable[Any]) -> str:
    """As in "2 coal and 1 oil"."""
    return joined(f"{count} {fuel}" for fuel, count in zip(fuels, units, strict=True) if count)
