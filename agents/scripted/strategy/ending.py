"""Whether the game is about to end, and who would win it."""

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence

from ...games.power_grid.derived_features import DerivedFeatures, how_many
from ..expert_params import Weights


def standing(powered: jax.Array, money: jax.Array) -> jax.Array:
    """Orders players as the end of the game does: by cities powered, then by money."""
    return 1000.0 * powered + jnp.minimum(money, 999)


def chance_of_last_round(derived: DerivedFeatures, w: Weights) -> jax.Array:
    """From 0 to 1. In the build phase it counts only the rivals, as the mover has the choice."""
    building = derived.task_is("build")
    money = derived.everyones_money - jnp.where(building, 0, w["rival_spending"])
    houses = jnp.maximum(money, 0) / _house_prices(derived, w["rival_house"])
    cities = derived.everyones_cities + jnp.where(derived.waiting | ~building, houses, 0)
    # A rival that is done with the build phase one city short is no danger.
    rivals = derived.rivals_most(jnp.where(derived.waiting | ~building, cities, 0))
    mine = derived.num_cities + derived.expansion.houses_for(
        derived.money - w["rival_spending"] / 2
    )
    nearest = jnp.maximum(rivals, jnp.where(building, 0, mine + 0.5))
    return fence(jnp.clip((nearest - derived.end + 1) / 2, 0, 1))


def best_rival(derived: DerivedFeatures, w: Weights) -> jax.Array:
    """The best `standing` that a rival could reach if this build phase were the last."""
    money = derived.everyones_money
    prices = _house_prices(derived, w["rival_ending_house"])
    useful = jnp.maximum(derived.everyones_fuelled_capacity - derived.everyones_cities, 0)
    houses = jnp.where(derived.waiting, jnp.minimum(how_many(money, prices), useful), 0)
    powered = jnp.minimum(derived.everyones_cities + houses, derived.everyones_fuelled_capacity)
    return derived.rivals_most(standing(powered, money - houses * prices))


def _house_prices(derived: DerivedFeatures, markup: jax.Array) -> jax.Array:
    return jnp.maximum(derived.cheapest_houses + markup, 1)
