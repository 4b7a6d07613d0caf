"""Which plant to buy, if any, and which to discard for it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .model import FUEL_PRICES, Plant, checked_plants, checked_prices, whole
from .powering import Run, best_run, cheapest_runs


class Purchase(NamedTuple):
    """What a player does in the plant phase."""

    plant: Plant | None  # None to pass
    discard: Plant | None
    owned: tuple[Plant, ...]  # afterwards
    run: Run  # MaxPow of those plants, with the money that is left

    @property
    def price(self) -> int:
        return self.plant.number if self.plant else 0


def choose_plant(
    market: Iterable[Plant],
    owned: Iterable[Plant],
    money: int,
    goal: int,
    *,
    max_plants: int = 3,
    prices: Mapping[str, int] = FUEL_PRICES,
) -> Purchase:
    """The purchase after which the plants could power most cities this round, up to `goal`.

    A plant costs its number, and the money must also buy the fuel. Among equals, the least cost
    of plant and fuel wins, then the most cities, then passing, then the lowest plant and discard.
    """
    prices = checked_prices(prices)
    market = sorted(checked_plants("market", market, prices), key=lambda plant: plant.number)
    owned = checked_plants("owned", owned, prices)
    money, goal = whole("money", money, highest=None), whole("goal", goal, 1)
    if len(owned) > whole("max_plants", max_plants, 1):
        raise ValueError(f"owned holds {len(owned)} plants, but max_plants is {max_plants}")

    discards: list[tuple[Plant | None, list[Plant]]] = [(None, owned)]
    if len(owned) == max_plants:
        slots = sorted(range(max_plants), key=lambda slot: owned[slot].number)
        discards = [(owned[slot], owned[:slot] + owned[slot + 1 :]) for slot in slots]
    options = [Purchase(None, None, tuple(owned), run) for run in cheapest_runs(owned, prices)]
    options += [
        Purchase(plant, discard, (*kept, plant), run)
        for plant in market
        for discard, kept in discards
        for run in cheapest_runs([*kept, plant], prices)
    ]
    powers = np.array([option.run.powers for option in options])
    costs = np.array([option.price + option.run.cost for option in options])
    return options[int(best_run(powers, costs, costs <= money, goal))]
