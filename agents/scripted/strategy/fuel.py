"""What fuel the expert buys: first for this round, then for the next or to deny it to rivals."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.fences import fence

from ...powergrid.survey import NEVER, Survey
from ..knobs import Weights


def to_buy(survey: Survey, w: Weights, last_round: jax.Array) -> jax.Array:
    """int32[F]."""
    firings, money = survey.firings, survey.money
    cities = survey.num_cities + survey.expansion.houses_for(money - firings.cost)
    powered = jnp.minimum(firings.powers, cities)
    profit = (
        survey.income(powered)
        + (w["fuel_for_city"] + 50 * last_round) * powered
        + w["fuel_for_spare"] * jnp.minimum(firings.powers - powered, 2)
        - firings.cost
    )
    firing = jnp.argmax(fence(jnp.where(firings.cost <= money, profit, NEVER)))
    needed = survey.purchase(firing)
    if "one_unit_per_turn" in survey.special_rules:
        needed = _scarcest(survey, needed)
    return jnp.where(needed.any(), needed, _stock(survey, w, firing, last_round))


def _scarcest(survey: Survey, needed: jax.Array) -> jax.Array:
    """Rivals buy between its units, so it starts with the fuel that they would leave least of."""
    left = survey.on_sale - jnp.stack(survey.rivals_shortage) - needed
    scarcest = jnp.argmin(jnp.where(needed > 0, left, jnp.inf))
    return jnp.where(jnp.arange(len(needed)) == scarcest, needed, 0)


def _stock(survey: Survey, w: Weights, firing: jax.Array, last_round: jax.Array) -> jax.Array:
    """bool[F]: whether to buy one more unit, once `firing` has its fuel."""
    burnt = fence(survey.firings.to_burn.map(lambda column: column[firing]))
    useful = jnp.minimum(
        survey.expansion.houses_for(survey.money), burnt.powers - survey.num_cities
    )
    spare_money = fence(survey.money - survey.expansion.cost_of(useful))

    earlier_buyers = survey.rivals_total((~survey.waiting).astype(jnp.int32))

    wanted = []
    for fuel, room in enumerate(survey.by_fuel(survey.portfolio, 1)):
        price, held = survey.unit_prices[fuel], survey.fuel[fuel]
        lacking = survey.rivals_shortage[fuel]
        corners = (lacking > 0) & (survey.on_sale[fuel] - (2 * room - held) < lacking)
        spare = price <= spare_money
        limit = (
            w["stock_price"]
            + w["stock_demand"] * survey.rivals_demand[fuel]
            + w["stock_order"] * earlier_buyers
            + w["stock_denial"] * lacking
            + w["stock_corner"] * corners * (1 + last_round)
            + w["stock_spare"] * spare
            + w["stock_last_round"] * last_round
        )
        second_run = 2 * (burnt.needs[fuel] + burnt.either * (survey.hybrids_buy == fuel))
        wanted.append(
            (price < limit) & ((held < second_run) | corners) & (spare | (last_round < 0.5))
        )
    return jnp.stack(fence(wanted))
