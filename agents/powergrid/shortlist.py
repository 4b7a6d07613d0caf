"""The moves that the scoring network chooses among: a pass and eight others, with their features.

Saved policies depend on every number here, so a change needs a new policy format.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.fences import fence
from powergrid_jax.core.loops import smallest

from . import network
from .cards import Load
from .features import Columns, fuel_bill
from .intentions import ActionTable
from .survey import Survey
from .view import UNAVAILABLE, UNDECIDED

SIZE = 8  # the plant market, and one vector of a CPU
_PLACES = np.arange(SIZE, dtype=np.int32)
_RAISES = np.array([0, 1, 2, 4, 6, 9, 14, 19], np.int32)  # beyond the least bid, with bids="any"
_NEAR, _FAR = 10, 24  # connection costs
_NONE = -1


class Shortlist(NamedTuple):
    actions: jax.Array  # int32[1 + SIZE]: the pass first
    allowed: jax.Array  # bool[1 + SIZE]: the legal ones; at least one
    features: Columns  # [SIZE] each, and 0 for the moves of other tasks


class _Moves(NamedTuple):
    actions: jax.Array  # int32[SIZE], or _NONE
    price: jax.Array
    features: Columns


def draw_up(survey: Survey) -> Shortlist:
    env, state, table = survey.env, survey.state, ActionTable(survey.env)
    is_task = survey.task_is
    passing = jnp.where(is_task("bid"), table.index["pass_bid"], table.index["pass_round"])
    may_pass = survey.legal[passing]
    in_order = may_pass + _PLACES
    first_legal = jax.vmap(env.nth_legal_action, in_axes=(None, 0))(state, in_order)
    first_legal = fence(jnp.where(in_order < state.num_legal_actions, first_legal, _NONE))

    kinds = {
        "plant": (is_task("choose") | is_task("bid") | is_task("discard"), _plants(survey, table)),
        "fuel": (is_task("buy"), _purchases(survey, table)),
        "city": (is_task("build"), _cities(survey, table)),
        "run": (is_task("run"), _runs(survey, table, first_legal)),
    }
    actions, price = first_legal, jnp.zeros(SIZE, jnp.int32)
    features: Columns = {}
    for kind, (now, moves) in kinds.items():
        actions, price = jnp.where(now, moves.actions, actions), jnp.where(now, moves.price, price)
        features |= {f"{kind}_{name}": now * column for name, column in moves.features.items()}
    actions, price = fence((actions, price))
    allowed = (actions != _NONE) & survey.legal[actions.clip(0)]

    # Under a special rule, none of the above may be legal while a move is still due.
    stuck = ~may_pass & ~allowed.any()
    actions, allowed = jnp.where(stuck, first_legal, actions), allowed | stuck & (first_legal >= 0)

    left = survey.money - price - fuel_bill(survey) * ~is_task("buy")
    houses = fence(survey.expansion.houses_for(left))
    common: Columns = {
        "place": _PLACES / 4,
        "price": price / 25,
        "money_left": left / 50,
        "houses_affordable": houses / 3,
        "money_after_houses": (left - survey.expansion.cost_of(houses)).clip(-30, 45) / 15,
    }
    return Shortlist(
        jnp.concatenate([passing[None], actions.clip(0)]).astype(jnp.int32),
        jnp.concatenate([may_pass[None], allowed]),
        common | features,
    )


def _plants(survey: Survey, table: ActionTable) -> _Moves:
    """The market, the bids on the plant under the hammer, or the plants to discard."""
    state, market, owned = survey.state, fence(survey.market), survey.numbers[: survey.slots]
    bidding, discarding = survey.task_is("bid"), survey.task_is("discard")
    least = jnp.where(market == state.auction_plant, survey.minimum_bids, 0).max()
    bids = jnp.maximum(state.auction_bid + 1, least) + _RAISES
    if "bid_1" in table.index:
        raises = jnp.where(bids <= 200, table.index["bid_1"] + bids - 1, _NONE)
    else:
        raises = jnp.where(_PLACES == 0, table.index["increase_bid"], _NONE)
    discards = np.where(_PLACES < survey.slots, table.index["discard_0"] + _PLACES, _NONE)

    def by_task(choose: jax.Array, bid: jax.Array, discard: jax.Array | np.ndarray) -> jax.Array:
        return fence(jnp.where(bidding, bid, jnp.where(discarding, discard, choose)))

    actions = by_task(jnp.asarray(table.auction)[market], raises, discards)
    price = by_task(survey.minimum_bids, bids, 0 * _PLACES)
    number = by_task(market, state.auction_plant, survey.numbers[survey.slots])
    weakest = owned[jnp.argmin(survey.each_plant.powers * 64 + owned)]
    new = survey.cards[number]
    old = survey.cards[by_task(weakest, weakest, jnp.pad(owned, (0, SIZE - len(owned))))]
    running_cost = survey.running_cost(new)
    if has_mines := "mines" in survey.special_rules:
        old = old.only_if(~survey.is_mine(number))
    portfolio: Load = fence(survey.portfolio - old + new)

    burns = survey.by_fuel(new, 0.5)
    kept = zip(survey.by_fuel(portfolio, 1), survey.fuel, survey.unit_prices, strict=True)
    supply = zip(portfolio.needs, survey.fuel, survey.on_sale, survey.rivals_demand, strict=True)
    upkeep = survey.running_cost(portfolio) - fence(survey.running_cost(survey.portfolio))
    if has_mines:  # which look like plants that cost less than nothing to run
        running_cost, upkeep = (cost - survey.exports(number) for cost in (running_cost, upkeep))
    features: Columns = {
        "powers": new.powers / 3,
        "big": (new.powers - 4).clip(0),
        "gain": (new.powers - old.powers) / 2,
        "spare_capacity": (portfolio.powers - survey.num_cities) / 3,
        "capacity_for_end": (portfolio.powers - survey.end).clip(-6) / 3,
        "capacity_lead": (portfolio.powers - survey.rivals_most(survey.portfolios.powers)) / 3,
        "premium": (price - number) * ~discarding / 6,
        "needs": new.units / 2,
        "hybrid": new.either > 0,
        "uranium": new.needs[-1] > 0,
        "running_cost": running_cost / 8,
        "extra_running_cost": upkeep / 8,
        "rivalry": sum(map(jnp.multiply, burns, survey.rivals_demand)) / 12,
        "fuel_kept": sum(jnp.minimum(2 * room, held) * unit for room, held, unit in kept) / 15,
        "fuel_lacking": sum(
            (needs - held - (on_sale - rivals / 2).clip(0)).clip(0)
            for needs, held, on_sale, rivals in supply
        ),
    }
    return _Moves(actions, price, features)


def _purchases(survey: Survey, table: ActionTable) -> _Moves:
    """For each fuel: one unit, and all that the plants of that fuel alone still lack.

    While there are two markets to choose from, it is one unit from each, the better one's first.
    """
    fuel, firings = _PLACES % 4, survey.firings

    def by_place(values: list[jax.Array] | jax.Array) -> jax.Array:
        parts = (jnp.where(fuel == kind, value, 0) for kind, value in enumerate(values))
        return functools.reduce(jnp.add, parts)

    lacking = fence(by_place([needs[-1] for needs in firings.short.needs]))
    units = fence(jnp.where(_PLACES < 4, 1, lacking.clip(1, 9)))
    actions = jnp.where((_PLACES < 4) | (units > 1), jnp.asarray(table.buy)[fuel, units - 1], _NONE)
    actions, price = table.best_way(survey, actions), survey.fuel_prices[fuel, units]
    if "north_market" in survey.special_rules:
        elsewhere = (_PLACES >= 4) & (survey.special["fuel_side"] == UNDECIDED)
        single = table.buy[fuel, 0]
        other = jnp.where(survey.buys_north, single, table.stand_in[single])
        prices = jnp.where(survey.buys_north, *survey.both_markets)[fuel, 1]
        actions, price = jnp.where(elsewhere, other, actions), jnp.where(elsewhere, prices, price)
        units = jnp.where(elsewhere, 1, units)
    price = price.clip(max=100)

    # [SIZE, 2**S]: a purchase completes a choice of plants if it is all that the choice lacks.
    hybrid = np.isin(fuel, survey.figures["hybrid_fuels"])
    short = firings.short
    helps = fence(jnp.stack(short.needs * 2)) + hybrid[:, None] * short.either[None]
    completes = (helps == short.units[None]) & (helps <= units[:, None])
    fuelled = fence(jnp.where(completes, firings.powers[None], 0).max(axis=1))

    room = by_place(survey.by_fuel(survey.portfolio, 1))
    held, on_sale = by_place(survey.fuel) + units, by_place(survey.on_sale) - units
    rivals_short = by_place(survey.rivals_shortage)
    features: Columns = {
        "units": units / 2,
        "unit_price": price / units / 3,
        "powers_gained": (fuelled - survey.own(survey.everyones_fuelled_capacity)) / 3,
        "needed": lacking > 0,
        "still_lacking": (lacking - units).clip(0) / 2,
        "for_hybrids": hybrid * (short.either[-1] > 0),
        "cheaper_for_hybrids": fuel == survey.hybrids_buy,
        "stock": (held - room).clip(0) / 2,
        "rivals_demand": by_place(survey.rivals_demand) / 5,
        "rivals_short": rivals_short / 4,
        "could_corner": (rivals_short > 0) & (on_sale - (2 * room - held) < rivals_short),
        "left_on_sale": on_sale / 10,
    }
    return _Moves(actions, price, features)


def _cities(survey: Survey, table: ActionTable) -> _Moves:
    """The cheapest cities. For a first house, those with most room around them.

    The crossing with most room around it is always among them.
    """
    env, prices, free = survey.env, survey.build_prices, survey.open_cities
    if "islands" in survey.special_rules:
        prices = survey.own(survey.everyones_build_prices)
    near, far = fence((network.room(env, free, _NEAR), network.room(env, free, _FAR)))
    apart = survey.rivals_routes.clip(max=_FAR)
    roomy = (8 * near + 2 * far + apart).astype(jnp.int32)
    appeal, ids = (survey.num_cities == 0) * roomy, np.arange(len(prices), dtype=np.int32)
    if "islands" in survey.special_rules:
        best = ids == jnp.argmax(jnp.where(survey.crossings, roomy, -1))
        appeal = jnp.where(best & survey.crossings, prices - prices.min() + 1, appeal)

    bits = len(ids).bit_length()
    listed = smallest(fence((prices - appeal) << bits | ids), SIZE, filler=1 << 30)
    city = fence((listed & (1 << bits) - 1).clip(max=len(ids) - 1))
    repeated = listed == 1 << 30  # on a board with fewer than SIZE cities

    price = fence(prices[city].clip(max=100))
    houses = jnp.where(free, survey.house_prices, UNAVAILABLE)
    onward = jax.vmap(env.routes_from, in_axes=(None, 0))(survey.state, city) + houses[None]
    onward = jnp.where(ids[None] == city[:, None], UNAVAILABLE, onward).min(axis=1)
    rivals_prices = survey.everyones_build_prices - survey.cheapest_houses[:, None]
    rivals_detour = functools.reduce(
        jnp.minimum,
        (jnp.where(survey.seat == seat, 20, row) for seat, row in enumerate(rivals_prices)),
    )
    features: Columns = {
        "extra_price": (price - prices.min()).clip(0, 20) / 4,
        "house_price": survey.house_prices[city] / 10,
        "room_near": near[city],
        "room_far": far[city] / 3,
        "rivals_route": apart[city] / 10,
        "rivals_detour": fence(rivals_detour)[city] / 8,
        "next_city": onward.clip(max=40) / 10 - 1,
    }
    actions = jnp.where(repeated, _NONE, table.index["build_city_0"] + city)
    return _Moves(table.best_way(survey, actions), price, features)


def _runs(survey: Survey, table: ActionTable, actions: jax.Array) -> _Moves:
    """The first legal ways to run a plant. The others are listed once those plants have run."""
    run = (actions - table.runs.start).clip(0, len(table.run_plants) - 1)
    number = fence(jnp.asarray(table.run_plants)[run])
    burns = [jnp.asarray(units)[run] for units in table.run_burns.T]
    plant, powered = survey.cards[number], survey.own(survey.state.powered)
    after = jnp.minimum(powered + plant.powers, survey.num_cities)
    best = fence(survey.slots_to_run(0.5))
    features: Columns = {
        "cities": (after - powered) / 3,
        "fuel_worth": sum(map(jnp.multiply, burns, survey.unit_prices)) / 6,
        "hybrid": plant.either > 0,
        "in_best_choice": sum(
            best[slot] * (number == survey.numbers[slot]) for slot in range(survey.slots)
        ),
    }
    return _Moves(actions, jnp.zeros(SIZE, jnp.int32), features)
