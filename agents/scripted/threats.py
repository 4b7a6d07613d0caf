"""The blocker's eye: what each action takes away from the rivals."""

import jax
import jax.numpy as jnp

from ..games.power_grid.action_encoding import ActionTable
from ..games.power_grid.derived_features import DerivedFeatures
from . import scores

_SAVINGS = 15  # what it keeps for its own houses when it hoards fuel
_SPITE = 3  # what it pays above a plant's number, for each city that a rival would gain
_DETOUR = 6  # the most that it pays above its cheapest city


def damage(derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    """float32[A]: positive for the actions that hurt a rival, and otherwise 0."""
    harm = scores.of_actions(
        derived,
        table,
        plants=jnp.zeros_like(derived.market),
        raising=_bidding_up(derived),
        purchases=_hoarding(derived),
        cities=_cutting_off(derived),
    )
    return jnp.maximum(harm, 0)


def _bidding_up(derived: DerivedFeatures) -> jax.Array:
    """Raises while the high bidder can answer, unless winning would leave it worse off."""
    state = derived.state
    powers = derived.cards[state.auction_plant].powers
    limit = jnp.minimum(
        state.auction_plant + _SPITE * (powers - derived.high_bidders_weakest),
        derived.everyones_money[state.high_bidder] - 1,
    )
    harmless = (powers > derived.each_plant.powers.min()) & (state.auction_bid > 0)
    return jnp.where(harmless, limit - state.auction_bid, 0)


def _hoarding(derived: DerivedFeatures) -> jax.Array:
    """float32[F]: the more the later buyers need of a fuel, the more a unit costs them."""
    shortage = jnp.stack(derived.rivals_shortage)
    spare = derived.money - derived.firings.cost[-1] - derived.unit_prices
    return jnp.where(spare >= _SAVINGS, shortage, 0)


def _cutting_off(derived: DerivedFeatures) -> jax.Array:
    """float32[C]: the cities next to a rival, if they are not far out of the mover's way."""
    prices = derived.build_prices
    wanted = derived.everyones_build_prices <= derived.cheapest_houses[:, None] + 2
    rivals = derived.rivals_total(wanted & (derived.everyones_cities[:, None] > 0))
    detour = prices - derived.own(derived.cheapest_houses)
    affordable = (detour <= _DETOUR) & (derived.num_cities <= derived.portfolio.powers)
    return jnp.where(affordable, rivals * (_DETOUR + 1 - detour / 2), 0)
