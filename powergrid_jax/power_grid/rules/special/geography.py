"""Special rules for maps on which not every city in play has a route to every other."""

import dataclasses
from collections.abc import Iterator
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import Entry, distinct, joined, listing
from powergrid_jax._xla.packed import Bits, Int, union
from powergrid_jax.power_grid.boards.board import NO_ROUTE, Board
from powergrid_jax.power_grid.boards.load import MAX_COST, MAX_REGIONS
from powergrid_jax.power_grid.rules import building
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Share
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.table import Table


@dataclasses.dataclass(frozen=True)
class Islands(SpecialRule):
    """No route joins them. A player's first house on a further island needs an empty city."""

    regions: tuple[tuple[int, ...], ...]  # by island
    crossing_cost: int

    excludes: ClassVar = {
        "any_regions": "the regions on an island have to touch",
        "max_path_cost": "both set the price of a city without a route",
    }

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        board, fields = context.board, entry.table(required=["regions", "crossing_cost"])
        items = fields["regions"].items(2, MAX_REGIONS)
        islands = tuple(item.indices("region", board.regions) for item in items)
        named = [name for item in items for name in item.items(least=1)]
        listed = distinct("region", named, [region for island in islands for region in island])
        if missing := set(range(len(board.regions))).difference(listed):
            fields["regions"].fail(f"no island has {listing(board.region_names(missing))}")
        island_of = {region: island for island in islands for region in island}
        for a, b in ((board.cities[a], board.cities[b]) for a, b, _ in board.connections):
            if island_of[a.region] != island_of[b.region]:
                entry.fail(f"the connection from {a.name} to {b.name} joins two islands")
        return cls(islands, fields["crossing_cost"].integer(0, MAX_COST))

    def change_board(self, board: Board) -> Board:
        return dataclasses.replace(board, landmasses=tuple(map(frozenset, self.regions)))

    def route_table(self, routes: np.ndarray) -> np.ndarray:
        # The sea is dearer than any route, so that a house on an island replaces it there only.
        sea = max(routes[routes < NO_ROUTE].max(), self.crossing_cost) + 1
        return np.minimum(routes, sea)

    def route_price(self, rules: Rules, routes: jax.Array) -> jax.Array:
        if all(any(s <= set(island) for island in self.regions) for s in rules.region_sets):
            return routes  # no sea lies between cities in play
        sea = int(rules.routes.max())
        return jnp.where(routes == sea, routes.dtype.type(self.crossing_cost), routes)

    def _overseas(self, rules: Rules, network: Bits) -> Bits:
        """The cities that this network can only cross to."""
        islands = (Bits.of(rules.board.cities_in(own), rules.num_cities) for own in self.regions)
        unreached = union(cities.only_if(~(cities & network).any()) for cities in islands)
        return unreached.only_if(network.any())

    def allowed_cities(self, rules: Rules, table: Table, seat: Int, cities: Bits) -> Bits:
        return cities - (
            self._overseas(rules, table.cities[seat]) & building.occupied(rules, table)
        )

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        return {
            "overseas": jnp.stack([self._overseas(rules, own).unpack() for own in table.cities])
        }

    def city_features(self, rules: Rules) -> dict[str, Share]:
        homes = [city.region for city in rules.board.cities]
        return {f"island_{i}": Share(np.isin(homes, own)) for i, own in enumerate(self.regions)}

    def describe(self, rules: Rules) -> str:
        islands = "; ".join(joined(rules.board.region_names(own)) for own in self.regions)
        return (
            f"No route joins the islands ({islands}). A player crosses to another only into an "
            f"empty city, and pays {self.crossing_cost} in place of a route"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        cities, network = played.rules.board.cities, played.network
        match played.action.kind, played.action.city:
            case "build", int(city) if network:
                island = next(own for own in self.regions if cities[city].region in own)
                if not any(cities[own].region in island for own in network):
                    yield f"The crossing to this island took {self.crossing_cost} of that"


class AnyRegions(SpecialRule):
    """The regions in play need not touch, and every set is equally likely."""

    requires: ClassVar = {"max_path_cost": "a city without a route has no other price"}

    def change_board(self, board: Board) -> Board:
        return dataclasses.replace(board, landmasses=())

    def describe(self, rules: Rules) -> str:
        return "The regions in play need not touch each other"

    def narrate(self, played: Played) -> Iterator[str]:
        yield from ()


@dataclasses.dataclass(frozen=True)
class MaxPathCost(SpecialRule):
    """No route costs more than this, and a city without one can be reached for it too."""

    cost: int

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(entry.table(required=["cost"])["cost"].integer(0, MAX_COST))

    def route_table(self, routes: np.ndarray) -> np.ndarray:
        return np.minimum(routes, self.cost)

    def describe(self, rules: Rules) -> str:
        return f"No route costs more than {self.cost}, and that also reaches a city without one"

    def narrate(self, played: Played) -> Iterator[str]:
        match played.action.kind, played.action.city:
            case "build", int(city) if played.network:
                routes = played.rules.board.cheapest_routes(played.before.regions.members())
                if routes[played.network, city].min() > self.cost:
                    yield f"The route counted as {self.cost}, the most that one costs here"
