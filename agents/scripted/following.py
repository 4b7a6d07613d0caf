"""The rule follower: a beginner's if-then rules, with no look at the rivals."""

import jax.numpy as jnp

from ..powergrid.intentions import NO_CITY, ActionTable, Intentions
from ..powergrid.survey import Survey

_RAISES = 3  # the most that it pays above a plant's number
_RICH = 120  # with this much it builds cities that it cannot power, so that games end


def intend(survey: Survey, table: ActionTable) -> Intentions:
    state, money, owned = survey.state, survey.money, survey.each_plant
    capacity = survey.portfolio.powers

    # A plant only when the cities have caught up, and then the biggest, the cheapest of those.
    powers = survey.cards[survey.market].powers
    wanted = (
        (capacity <= survey.num_cities + 1) & (powers > owned.powers.min()) & (survey.market > 0)
    )
    choices = wanted & table.may_auction(survey, survey.market)
    plant = survey.market[jnp.argmax(jnp.where(choices, powers, -1))]
    bids = (wanted & (survey.market == state.auction_plant)).any()

    # Fuel for the cities that it has and two more, as cheaply as possible.
    firings = survey.firings
    supplied = jnp.minimum(firings.powers, survey.num_cities + 2)
    firing = jnp.argmax(jnp.where(firings.cost <= money, 1000 * supplied - firings.cost, -1))

    builds = (survey.num_cities < capacity) | (money >= _RICH)
    return Intentions(
        plant=jnp.where(choices.any(), plant, 0),
        bid_limit=jnp.where(bids, state.auction_plant + _RAISES, 0),
        discard=jnp.argmin(100 * owned.powers + survey.numbers[: survey.slots]),
        fuel=survey.purchase(firing),
        city=jnp.where(builds, jnp.argmin(survey.build_prices), NO_CITY),
        run=survey.slots_to_run(thrift=0),
    )
