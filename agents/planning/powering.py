"""MaxPow: the most cities that some plants can power with the money at hand."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Array, best, library
from .model import FUEL_PRICES, Plant, checked_plants, checked_prices, whole


class Run(NamedTuple):
    """Plants that run together."""

    powers: int  # cities, whether or not the player has so many
    cost: int  # of the fuel
    plants: tuple[Plant, ...]


def max_pow(
    plants: Iterable[Plant], money: int, goal: int, *, prices: Mapping[str, int] = FUEL_PRICES
) -> Run:
    """The cheapest run that powers at least `goal` cities, or else as many as `money` allows."""
    prices = checked_prices(prices)
    runs = cheapest_runs(checked_plants("plants", plants, prices), prices)
    money, goal = whole("money", money, highest=None), whole("goal", goal, 1)
    powers, costs = np.array([run[:2] for run in runs]).T
    return runs[int(best_run(powers, costs, costs <= money, goal))]


def best_run(powers: Array, costs: Array, allowed: Array, goal: Array | int) -> Array:
    """The report's order of merit, as a flat index: most cities up to the goal, then least cost."""
    return best(allowed, library(powers).minimum(powers, goal), -costs, powers)


def cheapest_runs(plants: Iterable[Plant], prices: Mapping[str, int]) -> list[Run]:
    """For each number of cities that some of the plants power together, the cheapest such run.

    This is the report's knapsack with its table turned round. Indexed by cities instead of by
    money, it answers every budget and stays small however rich the player is.
    """
    table = {0: Run(0, 0, ())}
    for plant in plants:
        cost = plant.needs * min((prices[fuel] for fuel in plant.fuels), default=0)
        for run in list(table.values()):
            more = Run(run.powers + plant.powers, run.cost + cost, (*run.plants, plant))
            if more.powers not in table or more.cost < table[more.powers].cost:
                table[more.powers] = more
    return [table[powers] for powers in sorted(table)]


def fuel_for(plants: Iterable[Plant], prices: Mapping[str, int]) -> dict[str, int]:
    """The units that run each plant once. A hybrid burns the cheaper of its fuels."""
    units: Counter[str] = Counter()
    for plant in plants:
        if plant.needs:
            units[min(plant.fuels, key=prices.__getitem__)] += plant.needs
    return dict(units)
