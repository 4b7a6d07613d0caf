"""The points at which a board's special rule plugs into a game of the printed rules."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import jax
import numpy as np

from powergrid_jax._xla.packed import Bits, Bool, Int, Row
from powergrid_jax.power_grid.rules.actions import Kind
from powergrid_jax.power_grid.rules.draws import Draw
from powergrid_jax.power_grid.rules.houses import Spaces
from powergrid_jax.power_grid.rules.plants import CARDS
from powergrid_jax.power_grid.rules.table import Ended, Market, Move, Site, Table

RulesT = TypeVar("RulesT")  # `Rules`, which holds the hooks and so comes after them


@dataclasses.dataclass(frozen=True)
class Hooks(Generic[RulesT]):
    """Each method leaves the usual rules as they are. A special rule overrides what it needs."""

    remembers: ClassVar[Sequence[str]] = ()  # its flags in `Table.memory`, which all can see

    # What it brings

    def own_pieces(self, rules: RulesT) -> dict[str, Any]:
        """All else that it keeps in `Table.memory`, as at the start."""
        return {}

    def own_actions(self, rules: RulesT) -> list[Kind]:
        return []

    def legal(self, rules: RulesT, table: Table, actions: Bits) -> Bits:
        """Adds its own actions, or takes others away."""
        return actions

    def after_move(self, rules: RulesT, table: Table, move: Move) -> Table:
        """Comes last in every move. Its own actions take effect here."""
        return table

    # Set-up

    def held_back(self) -> tuple[int, ...]:
        """Plants that are not dealt, since this rule brings them in later."""
        return ()

    def neutral_houses(self) -> tuple[int, ...]:
        """The cities whose first plot is taken by a house that belongs to no seat."""
        return ()

    def draw(self, rules: RulesT, key: jax.Array) -> dict[str, Any]:
        """What chance decides for this rule."""
        return {}

    def set_up(self, rules: RulesT, table: Table, drawn: Mapping[str, Any]) -> Table:
        """Lays that out. In a game under way, it replaces only what is still hidden."""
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

    def plants_aside(self, table: Table, seat: Int) -> list[Bits]:
        """Plants that the seat owns, and that take no slot."""
        return []

    # Fuel

    def extra_fuel(self, fuel: int) -> int:
        """The units in the game beyond those that the usual market has room for."""
        return 0

    def reserve(self, table: Table, units: Row) -> Row:
        return units

    def fuel_available(self, rules: RulesT, table: Table, fuel: int, units: Int) -> Int:
        return units

    def fuel_price(self, rules: RulesT, table: Table, fuel: int, units: Int, price: Int) -> Int:
        return price

    def refill(self, rules: RulesT, table: Table, units: Row) -> Row:
        return units

    def before_refill(self, rules: RulesT, table: Table) -> Table:
        return table

    def after_refill(self, rules: RulesT, table: Table) -> Table:
        return table

    # Building

    def spaces(self, city: int, spaces: Spaces) -> Spaces:
        return spaces

    def route_table(self, routes: np.ndarray) -> np.ndarray:
        """[region set, city, city]. No NO_ROUTE may be left in it."""
        return routes

    def route_price(self, rules: RulesT, routes: jax.Array) -> jax.Array:
        """What a builder pays for these entries of `Table.routes`."""
        return routes

    def allowed_cities(self, rules: RulesT, table: Table, seat: Int, cities: Bits) -> Bits:
        """Where the seat may build by the usual action, given room and money."""
        return cities

    def site(self, rules: RulesT, action: Int, site: Site) -> Site:
        """Lets one of its own actions build a house."""
        return site

    # Income, Step 2 and the end

    def income(self, rules: RulesT, table: Table, seat: Int, amount: Int) -> Int:
        return amount

    def step2_is_due(self, rules: RulesT, table: Table, due: Bool) -> Bool:
        return due

    def end_cities(self, cities_in_play: int, cities: int) -> int:
        return cities

    # Market events

    def after_sale(self, rules: RulesT, table: Table, draws: list[Draw]) -> list[Draw]:
        return draws

    def on_declining(self, rules: RulesT, table: Table) -> list[Draw]:
        """The mover is still on the waiting list."""
        return []

    def step2_begins(self, market: Market) -> Market:
        """Comes before the cycle."""
        return market

    def before_bureaucracy(self, rules: RulesT, table: Table) -> list[Draw]:
        return []

    def after_step3_card(self, rules: RulesT, table: Table) -> list[Draw]:
        """Follows those draws, and any change to Step 2 that a Step 3 card among them caused."""
        return []

    def bureaucracy_opens(self, rules: RulesT, table: Table) -> Table:
        """Comes after those draws, and before a Step 3 card among them takes effect."""
        return table

    def end_of_early_round(self, rules: RulesT, table: Table, draws: list[Draw]) -> list[Draw]:
        """The draws that end a round of Step 1 or 2."""
        return draws

    def may_go_under_pile(self, plants: Bits) -> Bits:
        return plants
