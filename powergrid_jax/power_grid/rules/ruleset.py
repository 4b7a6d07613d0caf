"""The frozen description of one game, and the constant tables that follow from it."""

import dataclasses
import functools
from typing import Any

import numpy as np

from powergrid_jax._xla.packed import WORD, Bits, Catalogue, Int, Row, lookup, width_for
from powergrid_jax.power_grid.boards.board import Board
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.rules.actions import MAX_UNITS, Actions, Meaning, list_actions
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.hooks import Hooks
from powergrid_jax.power_grid.rules.houses import NEUTRAL, Houses, Spaces
from powergrid_jax.power_grid.rules.plants import Card, Cards
from powergrid_jax.power_grid.rules.stack import Stack
from powergrid_jax.power_grid.rules.table import Table

MAX_PLAYERS = 6


@dataclasses.dataclass(frozen=True)
class Rules:
    """Resolved while tracing, so a game pays only for the rules that it uses."""

    name: str
    board: Board
    num_players: int
    figures: Figures
    special: tuple[Hooks["Rules"], ...]
    stack: Stack
    region_sets: tuple[RegionSet, ...]  # all that can be in play
    region_chances: tuple[float, ...]  # of being drawn; empty if the players draft them
    any_bids: bool
    hidden_money: bool
    max_rounds: int

    def __hash__(self) -> int:
        # Every call of a jitted function hashes the state's rules.
        return hash((self.name, self.board.name, self.num_players))

    def __repr__(self) -> str:
        return f"Rules({self.name!r}, {self.board.name!r}, num_players={self.num_players})"

    @property
    def printed(self) -> bool:
        return self.name != "paper"

    @property
    def draft(self) -> bool:
        return not self.region_chances

    @property
    def seats(self) -> range:
        return range(self.num_players)

    @property
    def num_cities(self) -> int:
        return len(self.board.cities)

    @property
    def padded_cities(self) -> int:
        return -(-self.num_cities // WORD) * WORD

    @functools.cached_property
    def action_meanings(self) -> dict[str, Meaning]:
        return dict(zip(self.actions.names, self.actions.meanings, strict=True))

    @functools.cached_property
    def actions(self) -> Actions:
        return list_actions(
            self.figures,
            printed=self.printed,
            any_bids=self.any_bids,
            num_cities=self.num_cities,
            draft=self.board.regions if self.draft else (),
            special=[kind for special in self.special for kind in special.own_actions(self)],
        )

    @property
    def flags(self) -> list[str]:
        """The names of those in `Table.memory`."""
        return [name for special in self.special for name in special.remembers]

    def first_memory(self) -> dict[str, Any]:
        memory = dict.fromkeys(self.flags, False)
        for special in self.special:
            memory |= special.own_pieces(self)
        return memory

    @functools.cached_property
    def fuel_totals(self) -> tuple[int, ...]:
        """The units in the game."""
        return tuple(
            len(prices) + sum(special.extra_fuel(fuel) for special in self.special)
            for fuel, prices in enumerate(self.figures.fuel_prices)
        )

    @functools.cached_property
    def spaces(self) -> tuple[Spaces, ...]:
        """By city."""
        spaces = [Spaces(self.figures.house_costs)] * self.num_cities
        for special in self.special:
            spaces = [special.spaces(city, own) for city, own in enumerate(spaces)]
        return tuple(spaces)

    @property
    def neutral_houses(self) -> set[int]:
        """The cities that have one."""
        return {city for special in self.special for city in special.neutral_houses()}

    def first_houses(self) -> Houses:
        owners = [
            [NEUTRAL] if city in self.neutral_houses else [] for city in range(self.num_cities)
        ]
        return Houses.of(owners, self.padded_cities)

    @property
    def cities_are_alike(self) -> bool:
        return set(self.spaces) == {Spaces(self.figures.house_costs)}

    def end_cities_in(self, regions: RegionSet) -> int:
        """The network that ends a game in these regions."""
        cities = self.figures.end_cities
        for special in self.special:
            cities = special.end_cities(len(self.board.cities_in(regions)), cities)
        return cities

    def end_cities(self, table: Table) -> Int:
        by_set = [*map(self.end_cities_in, self.region_sets), self.figures.end_cities]
        if len(set(by_set)) == 1:
            return by_set[0]
        return lookup(np.array(by_set, np.int32), self.region_set(table))

    @functools.cached_property
    def cards(self) -> Cards:
        return Cards(self.figures.plants, self.figures.runs)

    def card(self, table: Table, plant: Int) -> Card:
        return self.cards.card(table.regions, plant)

    @functools.cached_property
    def ladders(self) -> tuple[Catalogue[Row], ...]:
        """For each fuel, by units on sale: the price of the first 1, 2, ... of them."""

        def ladder(prices: tuple[int, ...]) -> Catalogue[Row]:
            width, rows = width_for(sum(prices[-MAX_UNITS:])), []
            for first in range(len(prices), -1, -1):
                sums = [sum(prices[first : first + units]) for units in range(1, MAX_UNITS + 1)]
                rows.append(Row.of(sums, width))
            return Catalogue(rows)

        return tuple(map(ladder, self.figures.fuel_prices))

    def region_set(self, table: Table) -> Int:
        """An index into `region_sets`; one past the end while the draft goes on."""
        index = np.full(1 << len(self.board.regions), len(self.region_sets), np.int32)
        for i, regions in enumerate(self.region_sets):
            index[sum(1 << region for region in regions)] = i
        return lookup(index, table.regions.words[0])

    def cities_in_play(self, table: Table) -> Bits:
        sets = [Bits.of(self.board.cities_in(s), self.num_cities) for s in (*self.region_sets, ())]
        return Catalogue(sets)[self.region_set(table)]

    @functools.cached_property
    def routes(self) -> np.ndarray:
        """[region set, city, padded city]: cheapest routes, in a type that fits a house too."""
        routes = np.stack([self.board.cheapest_routes(regions) for regions in self.region_sets])
        for special in self.special:
            routes = special.route_table(routes)
        dearest = int(routes.max()) + max(max(own.house_costs) for own in self.spaces)
        padding = ((0, 0), (0, 0), (0, self.padded_cities - self.num_cities))
        return np.pad(routes, padding).astype(np.min_scalar_type(dearest))
