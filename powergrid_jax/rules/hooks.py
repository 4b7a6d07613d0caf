"""The points at which a board's special rule plugs into a game of the printed rules."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from powergrid_jax.core.packed import Bits, Bool, Int, Row
from powergrid_jax.rules.draws import Draw
from powergrid_jax.rules.plants import CARDS
from powergrid_jax.rules.table import Ended, Table

RulesT = TypeVar("RulesT")  # `Rules`, which holds the hooks and so comes after them


@dataclasses.dataclass(frozen=True)
class Hooks(Generic[RulesT]):
    """Each method leaves the usual rules as they are. A special rule overrides what it needs."""

    remembers: ClassVar[Sequence[str]] = ()  # its flags in `Table.memory`, which all can see

    # Set-up

    def held_back(self) -> tuple[int, ...]:
        """Plants that are not dealt, since this rule brings them in later."""
        return ()

    def set_up(self, rules: RulesT, table: Table) -> Table:
        return table

    def turn_order_changes(self, ended: Ended, changes: Bool) -> Bool:
        return changes

    # The auction

    def on_offer(self, rules: RulesT, table: Table, offer: Bits) -> Bits:
        return offer

    def barred_plants(self, rules: RulesT, table: Table) -> Bits:
        """Those that the mover may neither choose nor bid on."""
        return Bits.of((), CARDS)

    def plant_bought(self, rules: RulesT, table: Table, plant: Int) -> Table:
        return table

    # Fuel

    def fuel_available(self, rules: RulesT, table: Table, fuel: int, units: Int) -> Int:
        return units

    def fuel_price(self, rules: RulesT, table: Table, fuel: int, units: Int, price: Int) -> Int:
        return price

    def refill(self, rules: RulesT, table: Table, units: Row) -> Row:
        return units

    # Market events

    def after_sale(self, rules: RulesT, table: Table, draws: list[Draw]) -> list[Draw]:
        return draws

    def on_declining(self, rules: RulesT, table: Table) -> list[Draw]:
        """The mover is still on the waiting list."""
        return []

    def step2_begins(self, rules: RulesT, table: Table) -> Table:
        """Comes before the cycle."""
        return table

    def before_bureaucracy(self, rules: RulesT, table: Table) -> list[Draw]:
        return []

    def bureaucracy_opens(self, rules: RulesT, table: Table) -> Table:
        """Comes after those draws, and before a Step 3 card among them takes effect."""
        return table

    def end_of_early_round(self, rules: RulesT, table: Table, draws: list[Draw]) -> list[Draw]:
        """The draws that end a round of Step 1 or 2."""
        return draws

    def may_go_under_pile(self, plants: Bits) -> Bits:
        return plants
