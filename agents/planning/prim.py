"""Prim's order: the cities in the order in which a network grows by its cheapest next one."""

from collections.abc import Callable, Iterable

import numpy as np

from .arrays import SameArray, library
from .model import Connection, checked_connections, listed, whole

OUT_OF_REACH = 100_000_000  # dearer than any city, yet twenty of them still fit 32 bits


def prim_order(connections: Iterable[Connection], network: Iterable[int]) -> list[Connection]:
    """The connections that join every city in reach to `network`, each as (from, to, cost).

    Each is the cheapest from the cities so far to a new one. Ties go to the lowest new city.
    """
    connections, network = checked_connections(connections), checked_network(network)
    cities = sorted({city for a, b, _ in connections for city in (a, b)}.union(network))
    row = {city: i for i, city in enumerate(cities)}
    costs = np.full((len(cities), len(cities)), OUT_OF_REACH)
    for a, b, cost in connections:
        costs[row[a], row[b]] = costs[row[b], row[a]] = cost

    joined, order = [row[city] for city in network], []
    houses = np.where(np.isin(cities, network), OUT_OF_REACH, 0)
    rows, prices = grow(costs[joined].min(axis=0), houses, costs.__getitem__, len(cities))
    for new, price in zip(rows.tolist(), prices.tolist(), strict=True):
        if price < OUT_OF_REACH:
            order.append((cities[joined[costs[joined, new].argmin()]], cities[new], price))
            joined.append(new)
    return order


def checked_network(network: Iterable[int]) -> list[int]:
    """The different cities, in ascending order."""
    cities = sorted({whole("a city of the network", city) for city in listed("network", network)})
    if not cities:
        raise ValueError(f"network must hold at least the start city, not {network!r}")
    return cities


def grow(
    routes: SameArray, houses: SameArray, routes_from: Callable[[SameArray], SameArray], steps: int
) -> tuple[SameArray, SameArray]:
    """The next `steps` cities and the price of each, OUT_OF_REACH once there are no more.

    Args:
        routes: int[C], the cost of connecting each city to the network.
        houses: int[C], the price of a house there, or OUT_OF_REACH where none can be built.
        routes_from: gives int[C], the cost of connecting each city to the given one.
        steps: a plain number, since the loop is unrolled under `jax.jit`.
    """
    xp, cities, prices = library(routes), [], []
    for _ in range(steps):
        total = xp.minimum(routes + houses, OUT_OF_REACH)
        city = xp.argmin(total)
        cities.append(city)
        prices.append(total.min())
        houses = xp.where(xp.arange(len(houses)) == city, OUT_OF_REACH, houses)
        routes = xp.minimum(routes, routes_from(city))
    return xp.stack(cities), xp.stack(prices)
