"""The action evaluator: what each action adds to the mover's own fortune, less its price."""

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence

from ..games.power_grid import expansion
from ..games.power_grid.action_encoding import ActionTable
from ..games.power_grid.cards import Load
from ..games.power_grid.derived_features import NEVER, DerivedFeatures
from . import scores

_PER_CITY_SUPPLIED = 17  # what a plant is worth for each city that it can power
_ROUNDS_OF_FUEL = 1.5  # how many runs are set against that
_ROUNDS_OF_EXPORTS = 2  # what a mine is worth
_CITIES_AHEAD = 5  # capacity further ahead of the network is worth little
_POWERED_CITY = 45
_UNPOWERED_CITY = 8


def evaluate(derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    """float32[A]."""
    state = derived.state
    gains = fence(_gains(derived))
    at_auction = jnp.where(derived.market == state.auction_plant, gains, 0).sum()
    # A bid gains only what another plant at its minimum would not, so it is half-hearted.
    limit = jnp.minimum(at_auction, (at_auction + 2 * state.auction_plant) / 3)
    by_action = scores.of_actions(
        derived,
        table,
        plants=gains - derived.minimum_bids + 100 * (derived.portfolio.powers == 0),
        raising=limit - state.auction_bid - 1,
        purchases=_purchases(derived),
        cities=_cities(derived),
        discards=-_worth(derived, derived.each_plant),
    )
    # Plants are scored together, as they share fuel. In a draft it takes the first region.
    runs = fence(table.run(derived, derived.slots_to_run(thrift=1)))
    return fence(by_action + (jnp.arange(len(by_action)) == runs))


def _worth(derived: DerivedFeatures, plants: Load) -> jax.Array:
    return _PER_CITY_SUPPLIED * plants.powers - _ROUNDS_OF_FUEL * derived.running_cost(plants)


def _gains(derived: DerivedFeatures) -> jax.Array:
    """float32[M]: what each plant of the market adds, in place of the mover's worst."""
    offered, owned = derived.cards[derived.market], derived.each_plant
    capacity = derived.portfolio.powers - owned.powers.min() + offered.powers
    idle = jnp.maximum(
        capacity - jnp.minimum(derived.num_cities + _CITIES_AHEAD, derived.end + 1), 0
    )
    gains = _worth(derived, offered) - _worth(derived, owned).min()
    gains -= 0.5 * _PER_CITY_SUPPLIED * idle
    if "mines" in derived.special_rules:
        exports = _ROUNDS_OF_EXPORTS * derived.exports(derived.market)
        return jnp.where(derived.is_mine(derived.market), exports, gains)
    return gains


def _purchases(derived: DerivedFeatures) -> jax.Array:
    """float32[F]: the profit of the best firing, for the fuels that it lacks."""
    firings = derived.firings
    cities = derived.num_cities + derived.expansion.houses_for(derived.money - firings.cost)
    powered = jnp.minimum(firings.powers, cities)
    profit = derived.income(powered) + 4.0 * powered - firings.cost
    profit = fence(jnp.where(firings.cost <= derived.money, profit, NEVER))
    return jnp.where(derived.purchase(jnp.argmax(profit)) > 0, profit.max(), -derived.unit_prices)


def _cities(derived: DerivedFeatures) -> jax.Array:
    """float32[C]."""
    prices, cities = derived.build_prices, derived.num_cities
    powered = cities < derived.portfolio.powers
    # Idle money makes any city worth having, so that games end.
    worth = (
        jnp.where(powered, _POWERED_CITY, _UNPOWERED_CITY) + jnp.maximum(derived.money - 60, 0) / 3
    )
    room = expansion.room(derived.env, derived.house_prices > 0, radius=15)
    return worth + room - prices
