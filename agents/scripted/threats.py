"""The blocker's eye: what each action takes away from the rivals."""

import jax
import jax.numpy as jnp

from ..powergrid.intentions import ActionTable
from ..powergrid.survey import Survey
from . import scores

_SAVINGS = 15  # what it keeps for its own houses when it hoards fuel
_SPITE = 3  # what it pays above a plant's number, for each city that a rival would gain
_DETOUR = 6  # the most that it pays above its cheapest city


def damage(survey: Survey, table: ActionTable) -> jax.Array:
    """float32[A]: positive for the actions that hurt a rival, and otherwise 0."""
    harm = scores.of_actions(
        survey,
        table,
        plants=jnp.zeros_like(survey.market),
        raising=_bidding_up(survey),
        purchases=_hoarding(survey),
        cities=_cutting_off(survey),
    )
    return jnp.maximum(harm, 0)


def _bidding_up(survey: Survey) -> jax.Array:
    """Raises while the high bidder can answer, unless winning would leave it worse off."""
    state = survey.state
    powers = survey.cards[state.auction_plant].powers
    limit = jnp.minimum(
        state.auction_plant + _SPITE * (powers - survey.high_bidders_weakest),
        survey.everyones_money[state.high_bidder] - 1,
    )
    harmless = (powers > survey.each_plant.powers.min()) & (state.auction_bid > 0)
    return jnp.where(harmless, limit - state.auction_bid, 0)


def _hoarding(survey: Survey) -> jax.Array:
    """float32[F]: the more the later buyers need of a fuel, the more a unit costs them."""
    shortage = jnp.stack(survey.rivals_shortage)
    spare = survey.money - survey.firings.cost[-1] - survey.unit_prices
    return jnp.where(spare >= _SAVINGS, shortage, 0)


def _cutting_off(survey: Survey) -> jax.Array:
    """float32[C]: the cities next to a rival, if they are not far out of the mover's way."""
    prices = survey.build_prices
    wanted = survey.everyones_build_prices <= survey.cheapest_houses[:, None] + 2
    rivals = survey.rivals_total(wanted & (survey.everyones_cities[:, None] > 0))
    detour = prices - survey.own(survey.cheapest_houses)
    affordable = (detour <= _DETOUR) & (survey.num_cities <= survey.portfolio.powers)
    return jnp.where(affordable, rivals * (_DETOUR + 1 - detour / 2), 0)
