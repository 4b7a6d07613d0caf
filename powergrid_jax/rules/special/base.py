"""The points at which a board's special rule plugs into the printed rules."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from powergrid_jax.boards.board import Board
from powergrid_jax.core.entries import Entry
from powergrid_jax.core.packed import Bits, Bool, Int, Row
from powergrid_jax.rules.figures import Figures, read_plant_numbers
from powergrid_jax.rules.plants import CARDS
from powergrid_jax.rules.printed.draws import Draw
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.stack import Stack
from powergrid_jax.rules.table import Table
from powergrid_jax.rules.turns import Ended


class Context(NamedTuple):
    """What a special rule's entry in a board file can refer to."""

    board: Board
    figures: Figures
    num_players: int

    def plants(self, entry: Entry) -> tuple[int, ...]:
        return read_plant_numbers(entry, self.figures.plant_numbers)


@dataclasses.dataclass(frozen=True)
class SpecialRule:
    """Each method leaves the usual rules as they are. A special rule overrides what it needs."""

    remembers: ClassVar[Sequence[str]] = ()  # its flags in `Table.memory`, which all can see

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        entry.table()
        return cls()

    # Set-up

    def change_figures(self, figures: Figures) -> Figures:
        return figures

    def held_back(self) -> tuple[int, ...]:
        """Plants that are not dealt, since this rule brings them in later."""
        return ()

    def own_stack(self, figures: Figures, num_players: int) -> Stack | None:
        return None

    def set_up(self, rules: Rules, table: Table) -> Table:
        return table

    def turn_order_changes(self, ended: Ended, changes: Bool) -> Bool:
        return changes

    # The auction

    def on_offer(self, rules: Rules, table: Table, offer: Bits) -> Bits:
        return offer

    def barred_plants(self, rules: Rules, table: Table) -> Bits:
        """Those that the mover may neither choose nor bid on."""
        return Bits.of((), CARDS)

    def plant_bought(self, rules: Rules, table: Table, plant: Int) -> Table:
        return table

    # Fuel

    def fuel_available(self, rules: Rules, table: Table, fuel: int, units: Int) -> Int:
        return units

    def fuel_price(self, rules: Rules, table: Table, fuel: int, units: Int, price: Int) -> Int:
        return price

    def refill(self, rules: Rules, table: Table, units: Row) -> Row:
        return units

    # Market events

    def after_sale(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        return draws

    def on_declining(self, rules: Rules, table: Table) -> list[Draw]:
        """The mover is still on the waiting list."""
        return []

    def step2_begins(self, rules: Rules, table: Table) -> Table:
        """Comes before the cycle."""
        return table

    def before_bureaucracy(self, rules: Rules, table: Table) -> list[Draw]:
        return []

    def bureaucracy_opens(self, rules: Rules, table: Table) -> Table:
        """Comes after those draws, and before a Step 3 card among them takes effect."""
        return table

    def end_of_early_round(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        """The draws that end a round of Step 1 or 2."""
        return draws

    def may_go_under_pile(self, plants: Bits) -> Bits:
        return plants
