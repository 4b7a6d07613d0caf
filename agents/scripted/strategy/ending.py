"""Whether the game is about to end, and who would win it."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.fences import fence

from ...powergrid.survey import Survey, how_many
from ..knobs import Weights


def standing(powered: jax.Array, money: jax.Array) -> jax.Array:
    """Orders players as the end of the game does: by cities powered, then by money."""
    return 1000.0 * powered + jnp.minimum(money, 999)


def chance_of_last_round(survey: Survey, w: Weights) -> jax.Array:
    """From 0 to 1. In the build phase it counts only the rivals, as the mover has the choice."""
    building = survey.task_is("build")
    money = survey.everyones_money - jnp.where(building, 0, w["rival_spending"])
    houses = jnp.maximum(money, 0) / _house_prices(survey, w["rival_house"])
    cities = survey.everyones_cities + jnp.where(survey.waiting | ~building, houses, 0)
    # A rival that is done with the build phase one city short is no danger.
    rivals = survey.rivals_most(jnp.where(survey.waiting | ~building, cities, 0))
    mine = survey.num_cities + survey.expansion.houses_for(survey.money - w["rival_spending"] / 2)
    nearest = jnp.maximum(rivals, jnp.where(building, 0, mine + 0.5))
    return fence(jnp.clip((nearest - survey.end + 1) / 2, 0, 1))


def best_rival(survey: Survey, w: Weights) -> jax.Array:
    """The best `standing` that a rival could reach if this build phase were the last."""
    money = survey.everyones_money
    prices = _house_prices(survey, w["rival_ending_house"])
    useful = jnp.maximum(survey.everyones_fuelled_capacity - survey.everyones_cities, 0)
    houses = jnp.where(survey.waiting, jnp.minimum(how_many(money, prices), useful), 0)
    powered = jnp.minimum(survey.everyones_cities + houses, survey.everyones_fuelled_capacity)
    return survey.rivals_most(standing(powered, money - houses * prices))


def _house_prices(survey: Survey, markup: jax.Array) -> jax.Array:
    return jnp.maximum(survey.cheapest_houses + markup, 1)
