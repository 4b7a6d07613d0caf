"""The expert's weights: their names and meanings, and where a search for them starts."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

STAGES = ("start", "middle", "end")


class Param(NamedTuple):
    untuned: tuple[float, float, float]  # at each stage
    scale: float  # a change that alters play noticeably


# Amounts are in Elektro unless they are shares or counts.
PARAMS = {
    # The worth of a portfolio.
    "supplied_now": Param((11, 9, 11), 2.5),  # each city that it could power this round
    "supplied_soon": Param((7, 4, 2), 2.5),  # each of the cities owned and `cities_ahead` more
    "cities_ahead": Param((3.2, 3.1, 3.2), 1),
    "supplied_at_end": Param((7.5, 8.7, 10.9), 2),  # each city up to the end and `beyond_end` more
    "beyond_end": Param((0.2, 0.7, 1.1), 0.8),
    "supplied_in_last_round": Param((-3, 4, 30), 8),
    "capacity_lead": Param((0.3, -0.4, 1.8), 1.5),  # each city ahead of the best rival, within two
    "middling_plant": Param((4.1, 7.9, 2.4), 2),  # each city that one plant powers beyond two
    "big_plant": Param((6, 7, 3), 2.5),  # and beyond four
    "huge_plant": Param((0, 0, 0), 2.5),  # and beyond five
    "ecological_plant": Param((0, 0, 0), 3),
    "running_cost": Param((2.5, 3.1, 1.8), 0.4),  # rounds of fuel at today's prices
    "fuel_units": Param((1.9, 1.4, 0.1), 1.2),  # each unit burnt in a round
    "fuel_2": Param((0, 0, 0), 0.8),  # more for a unit of the second of `env.fuels`
    "fuel_3": Param((0, 0, 0), 0.8),
    "fuel_4": Param((0, 0, 0), 1.5),
    "fuel_hybrid": Param((0, 0, 0), 1),
    "fuel_kept": Param((0.5, 0.5, 0.5), 0.3),  # share of the price of held fuel that it can burn
    "fuel_rivalry": Param((0.37, 0.44, 0.3), 0.15),  # each unit burnt, times the rivals' demand
    "fuel_unavailable": Param((1, 5, 12), 3),  # each unit that may not be on sale in time
    # Choosing and bidding.
    "plant_price": Param((1, 1.02, 1.13), 0.15),
    "plant_from_spare": Param((0, 0, 0), 0.12),  # share forgiven of what houses would not use
    "purchase": Param((-3, 2, 6), 4),  # the surplus that a plant must bring
    "replacement": Param((8, 9, 0), 4),  # and more, if another has to go
    "cash_after_plant": Param(
        (0.28, 0.26, 0.01), 0.15
    ),  # each Elektro short of fuel and two houses
    "wait_for_next": Param((0.22, 0.27, 0.14), 0.15),  # share of the next plant's surplus
    "last_chooser": Param((1, 5, 2), 3),  # for buying when nobody can bid
    "bid_share": Param((0.56, 0.64, 0.65), 0.15),  # of the surplus over the alternatives
    "bid_alternative": Param((0.97, 0.88, 1.02), 0.2),  # share of another plant on offer
    "bid_next": Param((0.6, 0.77, 0.7), 0.2),  # share of the next plant to come on offer
    "bid_extra": Param((-2.2, -0.8, 1.4), 2),
    "bid_denial": Param((0, 0, 0), 0.7),  # each city that the high bidder would gain
    "bid_per_rival": Param((-0.4, 1, 0.8), 1),  # each rival who still wants a plant
    "bid_spare_money": Param((-0.16, -0.13, -0.11), 0.07),  # share of what houses will not use
    # Fuel.
    "fuel_for_city": Param((0.6, -0.7, 3.3), 2),  # each city powered, on top of its income
    "fuel_for_spare": Param((-1.8, -2.1, 0.6), 1.5),  # each city beyond those that it can afford
    "stock_price": Param((-0.4, -0.3, -1.1), 1),  # stocks a second run below this price
    "stock_demand": Param((0.05, 0.14, 0.04), 0.12),  # higher for each unit that rivals burn
    "stock_order": Param((0, 0, 0), 0.4),  # and for each rival who has bought before it
    "stock_denial": Param((0.1, 0.24, 0.17), 0.2),  # and each that later buyers lack
    "stock_corner": Param((2.9, 2.7, 7.7), 2),  # and if they would then go without
    "stock_spare": Param((0.7, 1.5, 1.2), 1),  # and if the unit costs it no house
    "stock_last_round": Param((-0.6, -3.9, -3.3), 2),
    "thrift": Param((1.03, 0.67, 0.48), 0.25),  # share of its price that burnt fuel counts
    # Building.
    "house": Param((14, 16, 20), 3),
    "house_in_step1": Param((0, 0, 0), 2),
    "house_in_step3": Param((0, 0, 0), 2),
    "house_in_lead": Param((0, 0, 0), 1.5),  # against each house beyond the largest rival
    "house_income": Param((2.3, 2.9, 2.9), 0.5),  # rounds of the income that houses add
    "house_unpowered": Param((5, 7, 8), 3),  # each house beyond its capacity
    "turn_order": Param((2, 1.3, 2.4), 1.5),  # each rival that it would pass
    "starts_step2": Param((-2, -3, 2), 5),
    "savings": Param((25, 47, 47), 10),  # the money wanted for the next auction
    "savings_for_plant": Param((4, 7, 9), 10),  # and more, if it has outgrown its plants
    "savings_short": Param((0.31, 0.32, -0.05), 0.2),  # each Elektro below that
    "idle_money": Param((0.21, 0.14, -0.03), 0.2),  # each Elektro far above it
    "house_in_last_round": Param((-9, 0, 32), 12),
    "rival_house": Param((2, 3.3, 2.3), 1.5),  # a rival's houses, above the price of its cheapest
    "rival_spending": Param((40, 24, 37), 12),  # what it spends before it builds
    "rival_ending_house": Param((2.3, 1.7, 2), 1.5),  # `rival_house` when judging who would win
    # Where to build.
    "start_near": Param((1.1, 1.2, 1.9), 1),  # free cities close to a first house
    "start_far": Param((2.4, 1.9, 2.1), 0.6),
    "start_alone": Param((0, 0.09, 0.06), 0.15),  # each Elektro of distance from the rivals
    "room_near": Param((1.7, 1.1, 0.6), 0.8),  # the same for later houses
    "room_far": Param((0.6, 0.9, 0), 0.4),
    "contested": Param((0.3, 0.3, 0.25), 0.12),  # each Elektro nearer to a rival
}

Weights = Mapping[str, jax.Array]


def untuned() -> np.ndarray:
    """float32[stages, params]."""
    return np.array([param.untuned for param in PARAMS.values()], np.float32).T


def at_progress(weights: jax.Array | np.ndarray, progress: jax.Array) -> Weights:
    """Blends float32[stages, params] for a game that has come this far, from 0 to 1."""
    start, middle, end = jnp.asarray(weights)
    early, late = fence((jnp.clip(1 - 2 * progress, 0, 1), jnp.clip(2 * progress - 1, 0, 1)))
    blend = middle + early * (start - middle) + late * (end - middle)
    return dict(zip(PARAMS, fence(list(fence(blend))), strict=True))
