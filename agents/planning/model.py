"""The pieces of the report's simplified game, and the checks on arguments that describe them."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

MAX_NUMBER = 1_000_000  # of a price, a cost or a count, so that no sum overflows

# The report has no gas, which only the paper's rules use. It gets the price of oil.
FUEL_PRICES: Mapping[str, int] = MappingProxyType(
    {"coal": 2, "oil": 3, "gas": 3, "garbage": 7, "uranium": 14}
)

Connection = tuple[int, int, int]  # two city ids and a cost


class Plant(NamedTuple):
    """A power plant card."""

    number: int  # also its price
    fuels: tuple[str, ...]  # none for an ecological plant, two for a hybrid
    needs: int  # units burnt in one run
    powers: int  # cities


def whole(name: str, value: Any, lowest: int = 0, highest: int | None = MAX_NUMBER) -> int:
    """`value` as an int, or a ValueError."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or value < lowest or (highest is not None and value > highest):
        limits = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest:,}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}")
    return int(value)


def listed(name: str, values: Any) -> list[Any]:
    """`values` as a list, or a ValueError."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list, not {values!r}")
    return list(values)


def checked_connections(connections: Iterable[Connection]) -> list[Connection]:
    """The cheapest connection between each pair of cities, lower id first, in ascending order."""
    costs: dict[tuple[int, int], int] = {}
    for connection in listed("connections", connections):
        parts = listed("a connection", connection)
        if len(parts) != 3:
            raise ValueError(f"a connection is two cities and a cost, not {connection!r}")
        a, b = sorted(whole(f"a city of connection {connection!r}", city) for city in parts[:2])
        cost = whole(f"the cost of connection {connection!r}", parts[2])
        if a == b:
            raise ValueError(f"connection {connection!r} joins a city to itself")
        costs[a, b] = min(cost, costs.get((a, b), cost))
    return sorted((a, b, cost) for (a, b), cost in costs.items())


def checked_prices(prices: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(prices, Mapping):
        raise ValueError(f"prices must map each fuel to its price, not {prices!r}")
    return {fuel: whole(f"the price of {fuel}", price) for fuel, price in prices.items()}


def checked_plants(name: str, plants: Iterable[Plant], prices: Mapping[str, int]) -> list[Plant]:
    """The plants as a list. Each of their fuels must have a price."""
    plants = listed(name, plants)
    for plant in plants:
        if not isinstance(plant, Plant):
            raise ValueError(f"{name} must hold Plant objects, not {plant!r}")
        for field in ("number", "needs", "powers"):
            whole(f"{field} of {plant!r}", getattr(plant, field))
        for fuel in listed(f"the fuels of plant {plant.number}", plant.fuels):
            if not isinstance(fuel, str) or fuel not in prices:
                raise ValueError(f"plant {plant.number} burns {fuel!r}, which has no price")
        if plant.needs and not plant.fuels:
            raise ValueError(f"plant {plant.number} needs {plant.needs} units but has no fuel")
    return plants
