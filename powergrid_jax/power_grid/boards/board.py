"""A map, and what follows from its connections alone."""

import dataclasses
import functools
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from powergrid_jax._io.entries import Entry

NO_ROUTE = 1 << 20  # dearer than any


class City(NamedTuple):
    name: str
    region: int  # an index into `Board.regions`
    latitude: float | None
    longitude: float | None


class Connection(NamedTuple):
    a: int
    b: int
    cost: int


@dataclasses.dataclass(frozen=True)
class Board:
    """A city's id is its index in `cities`."""

    name: str
    regions: tuple[str, ...]
    cities: tuple[City, ...]
    connections: tuple[Connection, ...]
    # Groups of regions. Within each, the cities in play have to reach each other.
    landmasses: tuple[frozenset[int], ...] | None = None  # by default one, the whole map

    @property
    def joined_groups(self) -> tuple[frozenset[int], ...]:
        whole_map = frozenset(range(len(self.regions)))
        return (whole_map,) if self.landmasses is None else self.landmasses

    @property
    def city_names(self) -> list[str]:
        return [city.name for city in self.cities]

    def read_city(self, entry: Entry) -> int:
        """From its name or its id."""
        if isinstance(entry.value, str):
            return entry.index("city", self.city_names)
        return entry.integer(0, len(self.cities) - 1)

    def cities_in(self, regions: Collection[int]) -> list[int]:
        return [i for i, city in enumerate(self.cities) if city.region in regions]

    def region_names(self, regions: Iterable[int]) -> list[str]:
        return sorted(self.regions[region] for region in regions)

    @functools.cached_property
    def neighbours(self) -> tuple[dict[int, int], ...]:
        """For each city, the cost to each neighbour, in the order of `connections`."""
        neighbours: tuple[dict[int, int], ...] = tuple({} for _ in self.cities)
        for a, b, cost in self.connections:
            neighbours[a][b] = neighbours[b][a] = cost
        return neighbours

    def cut_off(self, regions: Collection[int]) -> list[int]:
        """The cities of these regions that no route inside them joins to their landmass."""
        parts = (self.parts(group.intersection(regions)) for group in self.joined_groups)
        smaller = (part for own in parts for part in sorted(own, key=len, reverse=True)[1:])
        return sorted(city for part in smaller for city in part)

    def parts(self, regions: Collection[int]) -> list[list[int]]:
        """The cities of these regions, in groups that routes inside the regions join."""
        return self.groups(self.cities_in(regions))

    def groups(self, cities: Iterable[int]) -> list[list[int]]:
        """These cities, in groups that the connections among them join."""
        left, parts = set(cities), []
        while left:
            part = [min(left)]
            left.remove(part[0])
            for city in part:
                part += left & self.neighbours[city].keys()
                left.difference_update(self.neighbours[city])
            parts.append(part)
        return parts

    def cheapest_routes(self, regions: Collection[int]) -> np.ndarray:
        """int32[cities, cities]: all-pairs costs inside these regions or NO_ROUTE; 0 outside."""
        cities = self.cities_in(regions)
        costs = np.array([[self.neighbours[a].get(b, NO_ROUTE) for b in cities] for a in cities])
        np.fill_diagonal(costs, 0)
        for via in range(len(cities)):
            costs = np.minimum(costs, costs[:, via, None] + costs[via])
        routes = np.zeros((len(self.cities),) * 2, np.int32)
        routes[np.ix_(cities, cities)] = costs
        return routes
