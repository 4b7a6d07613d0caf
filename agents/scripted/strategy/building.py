"""Whether the expert builds another house, and where."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

from ...games.power_grid import expansion
from ...games.power_grid.action_encoding import NO_CITY
from ...games.power_grid.derived_features import NEVER, DerivedFeatures
from ...games.power_grid.view import UNAVAILABLE
from ..expert_params import Weights
from . import ending

# Games must end whatever the weights. From the first of these rounds houses grow ever more
# attractive, and from the second the expert ends even a game that it loses.
_HURRY, _GIVE_UP = 14, 30
_DECISIVE = 1e6
_IDLE = 60  # money this far above the savings has no use
_NEAR, _FAR = 10, 24  # connection costs
_CROSSING = 40  # what the last chance of another island is worth
_GOOD_JUMP = 20  # a jump that saves a shorter route counts as that much dearer


def next_city(derived: DerivedFeatures, w: Weights, last_round: jax.Array) -> jax.Array:
    """A city, or NO_CITY."""
    costs = fence(jnp.stack([jnp.int32(0), *derived.expansion.costs]))
    cities = derived.num_cities + np.arange(len(costs), dtype=np.int32)
    powered = jnp.minimum(cities, derived.own(derived.everyones_fuelled_capacity))
    powered, left = fence((powered, derived.money - costs))

    standing = ending.standing(powered, left)
    ends, over = cities >= derived.end, derived.most_cities >= derived.end
    wins = standing > ending.best_rival(derived, w)
    worth = (
        _worth(derived, w, cities, powered, left) + w["house_in_last_round"] * last_round * powered
    )
    at_end = jnp.where(wins | (derived.state.round >= _GIVE_UP), _DECISIVE + standing, -_DECISIVE)
    worth = jnp.where(over, standing, jnp.where(ends, at_end, worth))
    houses = jnp.argmax(fence(jnp.where((left >= 0) & (costs < UNAVAILABLE), worth, NEVER)))

    # A better site must not cost one of the houses, nor the money that breaks a tie.
    final = over | (derived.num_cities + houses >= derived.end) | (last_round > 0.5)
    budget = derived.expansion.costs[0] + derived.money - derived.expansion.cost_of(houses)
    city = jnp.where(final, derived.expansion.first, _best_site(derived, w, fence(budget)))
    return jnp.where(houses > 0, city, NO_CITY)


def _worth(
    derived: DerivedFeatures, w: Weights, cities: jax.Array, powered: jax.Array, left: jax.Array
) -> jax.Array:
    """Of each size of the network, in a game that goes on."""
    state, capacity = derived.state, derived.portfolio.powers
    income = derived.income(powered)
    if "outages" in derived.special_rules:
        income -= _outage(derived, cities, income)
    savings = w["savings"] + w["savings_for_plant"] * (cities >= capacity)
    above_savings = left + income - savings
    if "mines" in derived.special_rules:
        above_savings += derived.own(derived.special["export_income"])
    if "islands" in derived.special_rules:
        left += _CROSSING * (derived.must_cross & (cities > derived.num_cities))

    # Most cities goes first, and so buys fuel and builds last. The highest plant breaks ties.
    rank = 64 * derived.everyones_cities + derived.highest_plants
    own_rank = 64 * cities + derived.own(derived.highest_plants)
    passed = derived.rivals_total((own_rank[None] > rank[:, None]).astype(jnp.int32))
    step2 = derived.figures["step2_cities"]
    starts_step2 = (state.step == 1) & (derived.most_cities < step2) & (cities >= step2)
    house = (
        w["house"]
        + w["house_in_step1"] * (state.step == 1)
        + w["house_in_step3"] * (state.step == 3)
        + 4 * jnp.maximum(state.round - _HURRY, 0)
    )
    return (
        left
        + house * cities
        - w["house_in_lead"]
        * jnp.maximum(cities - derived.rivals_most(derived.everyones_cities), 0)
        + w["house_income"] * income
        - w["house_unpowered"] * jnp.maximum(cities - capacity, 0)
        - w["turn_order"] * passed
        - w["starts_step2"] * starts_step2
        + w["savings_short"] * jnp.minimum(above_savings, 0)
        - w["idle_money"] * jnp.maximum(above_savings - _IDLE, 0)
    )


def _outage(derived: DerivedFeatures, cities: jax.Array, income: jax.Array) -> jax.Array:
    """What each size of the network loses by an outage, beyond what the average rival loses."""
    rule = derived.special_rules["outages"]
    strikes = derived.special["new_houses"] + cities - derived.num_cities > rule["above"]
    rivals = derived.rivals_total(derived.everyones_cities) / (derived.env.num_players - 1)
    loss = jnp.minimum(rule["penalty"] * cities, income)
    return strikes * (loss - rule["penalty"] * rivals)


def _best_site(derived: DerivedFeatures, w: Weights, budget: jax.Array) -> jax.Array:
    prices, first, free = derived.build_prices, derived.num_cities == 0, derived.open_cities
    near = jnp.where(first, w["start_near"], w["room_near"])
    far = jnp.where(first, w["start_far"], w["room_far"])
    apart = jnp.where(first, w["start_alone"], -w["contested"])
    worth = (
        near * expansion.room(derived.env, free, _NEAR)
        + far * expansion.room(derived.env, free, _FAR)
        + apart * jnp.minimum(derived.rivals_routes, _FAR)
        - prices
    )
    if "start_cities" in derived.special_rules:
        jumps = derived.own(derived.everyones_jump_prices) < UNAVAILABLE
        worth -= jumps * jnp.maximum(_GOOD_JUMP - derived.own(derived.state.routes), 0)
    return jnp.argmax(fence(jnp.where(free & (prices <= budget), worth, NEVER)))
