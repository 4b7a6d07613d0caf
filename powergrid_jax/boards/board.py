"""A map, and what follows from its connections alone."""

import dataclasses
import functools
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np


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

    @property
    def city_names(self) -> list[str]:
        return [city.name for city in self.cities]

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
        """The cities of these regions that no route inside them joins to their largest part."""
        cities = self.cities_in(regions)
        left, parts = set(cities), []
        while left:
            part = [min(left)]
            left.remove(part[0])
            for city in part:
                part += left & self.neighbours[city].keys()
                left.difference_update(self.neighbours[city])
            parts.append(part)
        largest = max(parts, key=len)
        return sorted(set(cities).difference(largest))

    def cheapest_routes(self, regions: Collection[int]) -> np.ndarray:
        """int32[cities, cities]: all-pairs costs inside a connected set of regions, 0 outside."""
        cities = self.cities_in(regions)
        far = sum(connection.cost for connection in self.connections) + 1
        costs = np.array([[self.neighbours[a].get(b, far) for b in cities] for a in cities])
        np.fill_diagonal(costs, 0)
        for via in range(len(cities)):
            costs = np.minimum(costs, costs[:, via, None] + costs[via])
        routes = np.zeros((len(self.cities),) * 2, np.int32)
        routes[np.ix_(cities, cities)] = costs
        return routes
