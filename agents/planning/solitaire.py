"""The report's simplified game for one player, played to its end by the report's algorithms."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .model import FUEL_PRICES, Connection, Plant, checked_plants, checked_prices, whole
from .purchase import Purchase, choose_plant
from .tree import Tree, cheapest_tree, start_city
from .turn import BASIC_INCOME, CITY_INCOME, Plan, plan_turn

MAX_ROUNDS = 1000


class Round(NamedTuple):
    """One round: the `purchase` of a plant, the `plan`, and `num_cities` after building."""

    purchase: Purchase
    plan: Plan
    num_cities: int


class Solution(NamedTuple):
    """The cheapest `tree`, the free `start` city, and the `rounds` until the goal is powered."""

    tree: Tree
    start: int
    rounds: tuple[Round, ...]


def solve(
    connections: Iterable[Connection],
    plants: Iterable[Plant],
    goal: int = 15,
    *,
    money: int = 50,
    max_plants: int = 3,
    offer: int | None = None,
    seed: int = 0,
    objective: str = "money",
    prices: Mapping[str, int] = FUEL_PRICES,
    city_income: int = CITY_INCOME,
    basic_income: int = BASIC_INCOME,
) -> Solution:
    """Plays along the cheapest tree of `goal` cities until it powers them all.

    Every round is `choose_plant`, then `plan_turn`, which describe the other arguments. All unsold
    plants are on offer, or `offer` of them, drawn anew each round by `seed`. A goal that is out of
    reach, or not reached in MAX_ROUNDS rounds, raises a ValueError.
    """
    prices = checked_prices(prices)
    unsold, goal = checked_plants("plants", plants, prices), whole("goal", goal, 1)
    powers = sorted((plant.powers for plant in unsold), reverse=True)
    if (capacity := sum(powers[: whole("max_plants", max_plants, 1)])) < goal:
        raise ValueError(
            f"owning at most {max_plants}, the best plants power {capacity} cities, not {goal}"
        )
    offer = len(unsold) if offer is None else whole("offer", offer, 1)
    chance = np.random.default_rng(whole("seed", seed, highest=None))

    tree = cheapest_tree(connections, goal)
    network = [start_city(tree)]
    owned: tuple[Plant, ...] = ()
    rounds = []
    for _ in range(MAX_ROUNDS):
        market = [unsold[i] for i in sorted(chance.permutation(len(unsold))[:offer])]
        purchase = choose_plant(market, owned, money, goal, max_plants=max_plants, prices=prices)
        if purchase.plant:
            unsold.remove(purchase.plant)
        plan = plan_turn(
            tree.connections,
            network,
            purchase.owned,
            money - purchase.price,
            goal,
            objective=objective,
            prices=prices,
            city_income=city_income,
            basic_income=basic_income,
        )
        network += [city for _, city, _ in plan.connections]
        owned, money = purchase.owned, plan.money
        rounds.append(Round(purchase, plan, len(network)))
        if plan.powered >= goal:
            return Solution(tree, network[0], tuple(rounds))
    raise ValueError(
        f"the plan does not power {goal} cities in {MAX_ROUNDS:,} rounds; the last powers "
        f"{plan.powered} and leaves {money:,} money"
    )
