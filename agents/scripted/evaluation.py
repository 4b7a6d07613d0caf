"""The action evaluator: what each action adds to the mover's own fortune, less its price."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.fences import fence

from ..powergrid import network
from ..powergrid.cards import Load
from ..powergrid.intentions import ActionTable
from ..powergrid.survey import NEVER, Survey
from . import scores

_PER_CITY_SUPPLIED = 17  # what a plant is worth for each city that it can power
_ROUNDS_OF_FUEL = 1.5  # how many runs are set against that
_ROUNDS_OF_EXPORTS = 2  # what a mine is worth
_CITIES_AHEAD = 5  # capacity further ahead of the network is worth little
_POWERED_CITY = 45
_UNPOWERED_CITY = 8


def evaluate(survey: Survey, table: ActionTable) -> jax.Array:
    """float32[A]."""
    state = survey.state
    gains = fence(_gains(survey))
    at_auction = jnp.where(survey.market == state.auction_plant, gains, 0).sum()
    # A bid gains only what another plant at its minimum would not, so it is half-hearted.
    limit = jnp.minimum(at_auction, (at_auction + 2 * state.auction_plant) / 3)
    by_action = scores.of_actions(
        survey,
        table,
        plants=gains - survey.minimum_bids + 100 * (survey.portfolio.powers == 0),
        raising=limit - state.auction_bid - 1,
        purchases=_purchases(survey),
        cities=_cities(survey),
        discards=-_worth(survey, survey.each_plant),
    )
    # Plants are scored together, as they share fuel. In a draft it takes the first region.
    runs = fence(table.run(survey, survey.slots_to_run(thrift=1)))
    return fence(by_action + (jnp.arange(len(by_action)) == runs))


def _worth(survey: Survey, plants: Load) -> jax.Array:
    return _PER_CITY_SUPPLIED * plants.powers - _ROUNDS_OF_FUEL * survey.running_cost(plants)


def _gains(survey: Survey) -> jax.Array:
    """float32[M]: what each plant of the market adds, in place of the mover's worst."""
    offered, owned = survey.cards[survey.market], survey.each_plant
    capacity = survey.portfolio.powers - owned.powers.min() + offered.powers
    idle = jnp.maximum(capacity - jnp.minimum(survey.num_cities + _CITIES_AHEAD, survey.end + 1), 0)
    gains = _worth(survey, offered) - _worth(survey, owned).min()
    gains -= 0.5 * _PER_CITY_SUPPLIED * idle
    if "mines" in survey.special_rules:
        exports = _ROUNDS_OF_EXPORTS * survey.exports(survey.market)
        return jnp.where(survey.is_mine(survey.market), exports, gains)
    return gains


def _purchases(survey: Survey) -> jax.Array:
    """float32[F]: the profit of the best firing, for the fuels that it lacks."""
    firings = survey.firings
    cities = survey.num_cities + survey.expansion.houses_for(survey.money - firings.cost)
    powered = jnp.minimum(firings.powers, cities)
    profit = survey.income(powered) + 4.0 * powered - firings.cost
    profit = fence(jnp.where(firings.cost <= survey.money, profit, NEVER))
    return jnp.where(survey.purchase(jnp.argmax(profit)) > 0, profit.max(), -survey.unit_prices)


def _cities(survey: Survey) -> jax.Array:
    """float32[C]."""
    prices, cities = survey.build_prices, survey.num_cities
    powered = cities < survey.portfolio.powers
    # Idle money makes any city worth having, so that games end.
    worth = (
        jnp.where(powered, _POWERED_CITY, _UNPOWERED_CITY) + jnp.maximum(survey.money - 60, 0) / 3
    )
    room = network.room(survey.env, survey.house_prices > 0, radius=15)
    return worth + room - prices
