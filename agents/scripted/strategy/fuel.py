"""What fuel the expert buys: first for this round, then for the next or to deny it to rivals."""

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence

from ...games.power_grid.derived_features import NEVER, DerivedFeatures
from ..expert_params import Weights


def to_buy(derived: DerivedFeatures, w: Weights, last_round: jax.Array) -> jax.Array:
    """int32[F]."""
    firings, money = derived.firings, derived.money
    cities = derived.num_cities + derived.expansion.houses_for(money - firings.cost)
    powered = jnp.minimum(firings.powers, cities)
    profit = (
        derived.income(powered)
        + (w["fuel_for_city"] + 50 * last_round) * powered
        + w["fuel_for_spare"] * jnp.minimum(firings.powers - powered, 2)
        - firings.cost
    )
    firing = jnp.argmax(fence(jnp.where(firings.cost <= money, profit, NEVER)))
    needed = derived.purchase(firing)
    if "one_unit_per_turn" in derived.special_rules:
        needed = _scarcest(derived, needed)
    return jnp.where(needed.any(), needed, _stock(derived, w, firing, last_round))


def _scarcest(derived: DerivedFeatures, needed: jax.Array) -> jax.Array:
    """Rivals buy between its units, so it starts with the fuel that they would leave least of."""
    left = derived.on_sale - jnp.stack(derived.rivals_shortage) - needed
    scarcest = jnp.argmin(jnp.where(needed > 0, left, jnp.inf))
    return jnp.where(jnp.arange(len(needed)) == scarcest, needed, 0)


def _stock(
    derived: DerivedFeatures, w: Weights, firing: jax.Array, last_round: jax.Array
) -> jax.Array:
    """bool[F]: whether to buy one more unit, once `firing` has its fuel."""
    burnt = fence(derived.firings.to_burn.map(lambda column: column[firing]))
    useful = jnp.minimum(
        derived.expansion.houses_for(derived.money), burnt.powers - derived.num_cities
    )
    spare_money = fence(derived.money - derived.expansion.cost_of(useful))

    earlier_buyers = derived.rivals_total((~derived.waiting).astype(jnp.int32))

    wanted = []
    for fuel, room in enumerate(derived.by_fuel(derived.portfolio, 1)):
        price, held = derived.unit_prices[fuel], derived.fuel[fuel]
        lacking = derived.rivals_shortage[fuel]
        corners = (lacking > 0) & (derived.on_sale[fuel] - (2 * room - held) < lacking)
        spare = price <= spare_money
        limit = (
            w["stock_price"]
            + w["stock_demand"] * derived.rivals_demand[fuel]
            + w["stock_order"] * earlier_buyers
            + w["stock_denial"] * lacking
            + w["stock_corner"] * corners * (1 + last_round)
            + w["stock_spare"] * spare
            + w["stock_last_round"] * last_round
        )
        second_run = 2 * (burnt.needs[fuel] + burnt.either * (derived.hybrids_buy == fuel))
        wanted.append(
            (price < limit) & ((held < second_run) | corners) & (spare | (last_round < 0.5))
        )
    return jnp.stack(fence(wanted))
