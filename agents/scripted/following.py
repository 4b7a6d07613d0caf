"""The rule follower: a beginner's if-then rules, with no look at the rivals."""

import jax.numpy as jnp

from ..games.power_grid.action_encoding import NO_CITY, ActionTable, ChoicesByTask
from ..games.power_grid.derived_features import DerivedFeatures

_RAISES = 3  # the most that it pays above a plant's number
_RICH = 120  # with this much it builds cities that it cannot power, so that games end


def intend(derived: DerivedFeatures, table: ActionTable) -> ChoicesByTask:
    state, money, owned = derived.state, derived.money, derived.each_plant
    capacity = derived.portfolio.powers

    # A plant only when the cities have caught up, and then the biggest, the cheapest of those.
    powers = derived.cards[derived.market].powers
    wanted = (
        (capacity <= derived.num_cities + 1) & (powers > owned.powers.min()) & (derived.market > 0)
    )
    choices = wanted & table.may_auction(derived, derived.market)
    plant = derived.market[jnp.argmax(jnp.where(choices, powers, -1))]
    bids = (wanted & (derived.market == state.auction_plant)).any()

    # Fuel for the cities that it has and two more, as cheaply as possible.
    firings = derived.firings
    supplied = jnp.minimum(firings.powers, derived.num_cities + 2)
    firing = jnp.argmax(jnp.where(firings.cost <= money, 1000 * supplied - firings.cost, -1))

    builds = (derived.num_cities < capacity) | (money >= _RICH)
    return ChoicesByTask(
        plant=jnp.where(choices.any(), plant, 0),
        bid_limit=jnp.where(bids, state.auction_plant + _RAISES, 0),
        discard=jnp.argmin(100 * owned.powers + derived.numbers[: derived.slots]),
        fuel=derived.purchase(firing),
        city=jnp.where(builds, jnp.argmin(derived.build_prices), NO_CITY),
        run=derived.slots_to_run(thrift=0),
    )
