"""The expert's weights: their names and meanings, and where a search for them starts."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from agents.scripted.storing import stored

STAGES = ("start", "middle", "end")


class Knob(NamedTuple):
    untuned: tuple[float, float, float]  # at each stage
    scale: float  # a change that alters play noticeably


# Amounts are in Elektro unless they are shares or counts.
KNOBS = {
    # The worth of a portfolio.
    "supplied_now": Knob((5, 5, 8), 2.5),  # each city that it could power this round
    "supplied_soon": Knob((6, 6, 4), 2.5),  # each of the cities owned and `cities_ahead` more
    "cities_ahead": Knob((4, 4, 4), 1),
    "supplied_at_end": Knob((4, 6, 10), 2),  # each city up to the end and `beyond_end` more
    "beyond_end": Knob((0, 0, 0.5), 0.8),
    "supplied_in_last_round": Knob((0, 10, 25), 8),
    "capacity_lead": Knob((0, 0, 2), 1.5),  # each city ahead of the best rival, within two
    "middling_plant": Knob((3, 3, 0), 2),  # each city that one plant powers beyond two
    "big_plant": Knob((4, 4, 0), 2.5),  # and beyond four
    "running_cost": Knob((1.5, 1.5, 0.7), 0.4),  # rounds of fuel at today's prices
    "fuel_units": Knob((1, 0, 0), 1.2),  # each unit burnt in a round
    "fuel_rivalry": Knob((0.2, 0.2, 0.1), 0.15),  # and again for each that the rivals burn
    "fuel_unavailable": Knob((2, 4, 10), 3),  # each unit that may not be on sale in time
    # Choosing and bidding.
    "plant_price": Knob((1, 1, 1), 0.15),
    "purchase": Knob((0, 4, 4), 4),  # the surplus that a plant must bring
    "replacement": Knob((4, 4, 0), 4),  # and more, if another has to go
    "cash_after_plant": Knob((0.2, 0.1, 0), 0.15),  # each Elektro short of fuel and two houses
    "wait_for_next": Knob((0.1, 0.1, 0.1), 0.15),  # share of the next plant's surplus
    "last_chooser": Knob((0, 0, 0), 3),  # for buying when nobody can bid
    "bid_share": Knob((0.4, 0.5, 0.6), 0.15),  # of the surplus over the alternatives
    "bid_alternative": Knob((0.8, 0.7, 0.6), 0.2),  # share of another plant on offer
    "bid_next": Knob((0.5, 0.5, 0.5), 0.2),  # share of the next plant to come on offer
    "bid_extra": Knob((0, 0, 0), 2),
    "bid_per_rival": Knob((0, 0, 0), 1),  # each rival who still wants a plant
    "bid_spare_money": Knob((0, 0.05, 0.1), 0.07),  # share of what houses will not use
    # Fuel.
    "fuel_for_city": Knob((2, 3, 5), 2),  # each city powered, on top of its income
    "fuel_for_spare": Knob((0, 0, 2), 1.5),  # each city beyond those that it can afford
    "stock_price": Knob((2, 2, 1), 1),  # stocks a second run below this price
    "stock_demand": Knob((0.1, 0.15, 0.1), 0.12),  # higher for each unit that rivals burn
    "stock_denial": Knob((0.1, 0.1, 0.1), 0.2),  # and each that later buyers lack
    "stock_corner": Knob((1, 2, 5), 2),  # and if they would then go without
    "stock_spare": Knob((1, 1.5, 1), 1),  # and if the unit costs it no house
    "stock_last_round": Knob((0, -2, -4), 2),
    "thrift": Knob((0.8, 0.8, 0.7), 0.25),  # share of its price that burnt fuel counts
    # Building.
    "house": Knob((14, 17, 20), 3),
    "house_income": Knob((1.5, 1.5, 2), 0.5),  # rounds of the income that houses add
    "house_unpowered": Knob((6, 5, 4), 3),  # each house beyond its capacity
    "turn_order": Knob((2, 2, 2), 1.5),  # each rival that it would pass
    "starts_step2": Knob((0, 0, 0), 5),
    "savings": Knob((35, 55, 60), 10),  # the money wanted for the next auction
    "savings_for_plant": Knob((10, 10, 10), 10),  # and more, if it has outgrown its plants
    "savings_short": Knob((0.3, 0.3, 0.2), 0.2),  # each Elektro below that
    "idle_money": Knob((0.5, 0.5, 0.4), 0.2),  # each Elektro far above it
    "house_in_last_round": Knob((0, 20, 40), 12),
    "rival_house": Knob((3, 3, 3), 1.5),  # a rival's houses, above the price of its cheapest
    "rival_spending": Knob((25, 25, 25), 12),  # what it spends before it builds
    "rival_ending_house": Knob((2, 2, 2), 1.5),  # `rival_house` when judging who would win
    # Where to build.
    "start_near": Knob((2, 2, 2), 1),  # free cities close to a first house
    "start_far": Knob((1, 1, 1), 0.6),
    "start_alone": Knob((0.1, 0.1, 0.1), 0.15),  # each Elektro of distance from the rivals
    "room_near": Knob((1, 1, 0.5), 0.8),  # the same for later houses
    "room_far": Knob((0.2, 0.2, 0), 0.4),
    "contested": Knob((0.1, 0.1, 0.1), 0.12),  # each Elektro nearer to a rival
}

Weights = Mapping[str, jax.Array]


def untuned() -> np.ndarray:
    """float32[stages, knobs]."""
    return np.array([knob.untuned for knob in KNOBS.values()], np.float32).T


def at_progress(weights: jax.Array | np.ndarray, progress: jax.Array) -> Weights:
    """Blends float32[stages, knobs] for a game that has come this far, from 0 to 1."""
    start, middle, end = jnp.asarray(weights)
    early, late = stored((jnp.clip(1 - 2 * progress, 0, 1), jnp.clip(2 * progress - 1, 0, 1)))
    blend = middle + early * (start - middle) + late * (end - middle)
    return dict(zip(KNOBS, stored(list(stored(blend))), strict=True))
