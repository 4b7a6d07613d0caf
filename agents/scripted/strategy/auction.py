"""Which plant the expert wants, how much it pays, and which one it gives up."""

import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

from ...games.power_grid.action_encoding import ActionTable
from ...games.power_grid.cards import Load
from ...games.power_grid.derived_features import NEVER, DerivedFeatures
from ..expert_params import Weights

_EXPORTS_PER_CITY = 0.7  # the rounds of exports that count, for each city still to be built


def decide(
    derived: DerivedFeatures, table: ActionTable, w: Weights, last_round: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The plant to auction or 0, the most to bid, and the slot to discard."""
    state, market = derived.state, fence(derived.market)
    places = np.arange(len(market))
    hammered = (market == state.auction_plant) & (market > 0)

    # At a discard the plant is bought and paid for, and stands in for the whole market.
    discarding = derived.task_is("discard")
    offered = derived.cards[jnp.where(discarding, derived.numbers[derived.slots], market)]
    prices = jnp.maximum(derived.minimum_bids, hammered * (state.auction_bid + 1)) * ~discarding

    # [S, M]: each plant of the market in place of each of the mover's, or in an empty slot.
    dropped = derived.each_plant.map(lambda column: column[:, None])
    added = offered.map(lambda column: column[None])
    portfolios = fence(derived.portfolio - dropped + added)
    gains = fence(
        _worth(derived, w, portfolios, fence(derived.money - prices)[None], last_round)
        - fence(_worth(derived, w, derived.portfolio, derived.money, last_round))
        + _size(w, added)
        - _size(w, dropped)
        - w["replacement"] * (dropped.powers > 0)
    )
    gain = functools.reduce(jnp.maximum, gains)
    if "mines" in derived.special_rules:
        gain = jnp.where(derived.is_mine(market), _mine(derived, w, prices, last_round), gain)

    upkeep = fence(derived.running_cost(derived.portfolio))
    two_houses = jnp.minimum(derived.expansion.costs[1], 50)
    pinch = jnp.clip(upkeep + two_houses - (derived.money - prices), 0, prices)
    surplus = gain - w["plant_price"] * prices - w["cash_after_plant"] * pinch - w["purchase"]
    powerable = derived.expansion.cost_of(derived.portfolio.powers + 1 - derived.num_cities)
    surplus += w["plant_from_spare"] * jnp.clip(
        fence(derived.money - upkeep - powerable), 0, prices
    )
    surplus = fence(jnp.where((market > 0) & (prices <= derived.money), surplus, NEVER))

    # The size of the offer is not public during a sale. On most boards it is half the market.
    on_offer = jnp.where(state.step == 3, len(market), len(market) // 2)
    upcoming = jnp.where(places == on_offer, surplus, 0).max()
    alternative = jnp.where((places < on_offer) & ~hammered, surplus, 0).max()
    rivals = derived.rivals_total(derived.waiting.astype(jnp.int32))
    without_plant = derived.portfolio.powers == 0

    choices = jnp.where(table.may_auction(derived, market), surplus, NEVER)
    enough = w["wait_for_next"] * upcoming - w["last_chooser"] * (rivals == 0)
    chooses = (choices.max() > enough) | without_plant
    plant = jnp.where(chooses, market[jnp.argmax(choices)], 0)

    # The margin is that of the next bid, so the bidding stops where it runs out.
    at_stake = jnp.where(hammered, surplus, NEVER).max()
    fallback = jnp.maximum(w["bid_alternative"] * alternative, w["bid_next"] * upcoming)
    powers = jnp.where(hammered, offered.powers, 0).max()
    capacity = derived.portfolio.powers - derived.each_plant.powers.min() + powers
    houses = derived.expansion.cost_of(capacity - derived.num_cities)
    spare = jnp.maximum(derived.money - state.auction_bid - upkeep - houses, 0)
    premium = state.auction_bid + 1 - jnp.where(hammered, derived.minimum_bids, 0).max()
    denial = w["bid_denial"] * jnp.maximum(powers - derived.high_bidders_weakest, 0)
    allowed = (
        w["bid_share"] * (at_stake + premium - fallback)
        + w["bid_extra"]
        + denial
        + w["bid_per_rival"] * rivals
        + w["bid_spare_money"] * spare
    )
    raises = (premium <= allowed) & ((at_stake + denial > 0) | without_plant)
    return plant, state.auction_bid + raises, jnp.argmax(gains[:, 0])


def _worth(
    derived: DerivedFeatures, w: Weights, portfolio: Load, money: jax.Array, last_round: jax.Array
) -> jax.Array:
    """What a portfolio is worth to the mover, if it has this much left for fuel and houses."""
    capacity, cities = portfolio.powers, derived.num_cities
    upkeep = derived.running_cost(portfolio)
    now = jnp.minimum(capacity, cities + derived.expansion.houses_for(money - upkeep))
    lead = jnp.clip(capacity - derived.rivals_most(derived.portfolios.powers), -2, 2)

    needs = derived.by_fuel(portfolio, 0.5)
    rivalry = sum(map(operator.mul, needs, derived.rivals_demand))
    kept = sum(
        jnp.minimum(2 * units, held) * price
        for units, held, price in zip(
            derived.by_fuel(portfolio, 1), derived.fuel, derived.unit_prices, strict=True
        )
    )
    unavailable = sum(
        jnp.clip(units - held - jnp.maximum(on_sale - others / 2, 0), 0)
        for units, held, on_sale, others in zip(
            portfolio.needs,
            derived.fuel,
            derived.on_sale,
            derived.rivals_demand,
            strict=True,
        )
    )
    return (
        (w["supplied_now"] + w["supplied_in_last_round"] * last_round) * now
        + w["supplied_soon"] * jnp.minimum(capacity, cities + w["cities_ahead"])
        + w["supplied_at_end"] * jnp.minimum(capacity, derived.end + w["beyond_end"])
        + w["capacity_lead"] * lead
        - w["running_cost"] * upkeep
        - w["fuel_units"] * portfolio.units
        - sum(w[f"fuel_{fuel + 1}"] * portfolio.needs[fuel] for fuel in (1, 2, 3))
        - w["fuel_hybrid"] * portfolio.either
        + w["fuel_kept"] * kept
        - w["fuel_rivalry"] * rivalry
        - w["fuel_unavailable"] * unavailable
    )


def _mine(
    derived: DerivedFeatures, w: Weights, prices: jax.Array, last_round: jax.Array
) -> jax.Array:
    """float32[M]: the exports to come, less the cities that its price keeps from being powered."""
    rounds = _EXPORTS_PER_CITY * jnp.maximum(derived.end - derived.most_cities - 2, 0)
    with_less, as_now = (
        _worth(derived, w, derived.portfolio, money, last_round)
        for money in (derived.money - prices, derived.money)
    )
    # It is the round's one purchase, and a player without any plant needs that for power.
    rounds *= derived.portfolio.powers > 0
    return rounds * derived.exports(derived.market) + with_less - as_now


def _size(w: Weights, plant: Load) -> jax.Array:
    """A big plant never has to be replaced, which saves a purchase."""
    middling, big = jnp.maximum(plant.powers - 2, 0), jnp.maximum(plant.powers - 4, 0)
    return (
        w["middling_plant"] * middling
        + w["big_plant"] * big
        + w["huge_plant"] * jnp.maximum(plant.powers - 5, 0)
        + w["ecological_plant"] * ((plant.powers > 0) & (plant.units == 0))
    )
