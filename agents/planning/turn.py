"""The joint plan for buying fuel, building and powering."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Array, SameArray, best, library
from .model import FUEL_PRICES, Connection, Plant, checked_plants, checked_prices, whole
from .powering import Run, cheapest_runs, fuel_for
from .prim import checked_network, prim_order

OBJECTIVES = ("money", "cities")
CITY_INCOME = 10
BASIC_INCOME = 1  # the report says only that it is far below the income of a city


class Plan(NamedTuple):
    """What a player does after the plant phase."""

    fuel: dict[str, int]  # units to buy
    connections: tuple[Connection, ...]  # to build, each as (from, to, cost)
    run: Run
    powered: int
    income: int
    money: int  # at the end of the round, with the income


class Outcomes(NamedTuple):
    """N: how far along Prim's order to build, from no city on. R: which plants to run."""

    affordable: Array  # bool[N, R]
    cities: Array  # int[N, 1]: in the network
    powered: Array  # int[N, R]
    money: Array  # int[N, R]: at the end of the round


def plan_turn(
    connections: Iterable[Connection],
    network: Iterable[int],
    plants: Iterable[Plant],
    money: int,
    goal: int,
    *,
    objective: str = "money",
    prices: Mapping[str, int] = FUEL_PRICES,
    city_income: int = CITY_INCOME,
    basic_income: int = BASIC_INCOME,
) -> Plan:
    """Powers `goal` cities if it can, and otherwise ends the round with the most money.

    The plan is the best of those that build a first part of Prim's order from `network`. Of two
    that leave the same money, the one that builds more wins.

    Args:
        connections: where the player may build. A city costs its connection, and no house.
        network: the player's cities, at least one.
        plants: the player's plants. They hold no fuel.
        money: what fuel and connections may cost together.
        goal: the number of cities to power, the report's K.
        objective: "cities" powers as many as it can short of the goal too, whatever that costs.
        prices: of one unit of each fuel.
        city_income: paid for each powered city.
        basic_income: paid instead to a player who powers none.
    """
    prices, network = checked_prices(prices), checked_network(network)
    runs = cheapest_runs(checked_plants("plants", plants, prices), prices)
    money, goal = whole("money", money, highest=10**15), whole("goal", goal, 1)
    whole("city_income", city_income)
    whole("basic_income", basic_income)
    if objective not in OBJECTIVES:
        raise ValueError(f"unknown objective {objective!r}; valid choices: {', '.join(OBJECTIVES)}")

    def income(powered: Array) -> np.ndarray:
        return np.where(powered > 0, powered * city_income, basic_income)

    order = prim_order(connections, network)
    powers, costs = np.array([run[:2] for run in runs]).T
    city_prices = np.array([cost for _, _, cost in order], np.int64)
    table = outcomes(len(network), money, city_prices, powers, costs, income)
    if objective == "cities":
        goal = min(goal, int(table.powered[table.affordable].max()))
    built, chosen = map(int, best_plan(table, goal))
    powered, run = table.powered[built, chosen], runs[chosen]
    return Plan(
        fuel=fuel_for(run.plants, prices),
        connections=tuple(order[:built]),
        run=run,
        powered=int(powered),
        income=int(income(powered)),
        money=int(table.money[built, chosen]),
    )


def outcomes(
    num_cities: Array | int,
    money: Array | int,
    city_prices: SameArray,
    powers: SameArray,
    fuel_costs: SameArray,
    income: Callable[[SameArray], SameArray],
) -> Outcomes:
    """Pairs each first part of Prim's order, int[N - 1] prices, with each of [R] runs."""
    xp = library(city_prices)
    building = xp.pad(xp.cumsum(city_prices), (1, 0))[:, None]
    cities = num_cities + xp.arange(len(building))[:, None]
    left, powered = money - building - fuel_costs[None], xp.minimum(cities, powers[None])
    return Outcomes(left >= 0, cities, powered, left + income(powered))


def best_plan(table: Outcomes, goal: Array | int) -> tuple[Array, Array]:
    """How many cities to build and which run to fuel: for the goal, then money, then cities."""
    index = best(table.affordable, table.powered >= goal, table.money, table.cities, table.powered)
    return library(table.powered).divmod(index, table.powered.shape[1])
