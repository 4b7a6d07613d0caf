"""The table and the seats as the scoring network sees them: sums that any player could work out.

Saved policies depend on every number here, so a change needs a new policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence

from .derived_features import DerivedFeatures, how_many

Columns = dict[str, jax.Array | np.ndarray | float]

_CHEAP, _FAIR, _DEAR = 17, 23, 30  # prices of a city


def table(derived: DerivedFeatures) -> Columns:
    """One number for each name."""
    return _progress(derived) | _fuel(derived) | _building(derived) | _auction(derived)


def _progress(derived: DerivedFeatures) -> Columns:
    state, most = derived.state, derived.most_cities
    tasks: Columns = {f"task_{task}": derived.task_is(task) for task in pg.TASKS if task != "none"}
    return tasks | {
        "players": derived.env.num_players / 4,
        "round": state.round / 8,
        "first_round": state.round == 1,
        "step_2": state.step == 2,
        "step_3": state.step == 3,
        "cities_to_step_2": (derived.figures["step2_cities"] - most).clip(0, 4) / 3,
        "cities_to_end": (derived.end - most) / 8,
        "ending": most >= derived.end,
        "pile": state.pile_size / 20,
        "unseen_plants": state.num_unseen_cards.clip(max=20) / 6,
        "rivals_waiting": derived.rivals_total(derived.waiting.astype(jnp.int32)) / 2,
    }


def _fuel(derived: DerivedFeatures) -> Columns:
    short = derived.shortage(derived.portfolio, derived.fuel)
    columns: Columns = {"hybrids_short": short.either / 3}
    for name, fuel in derived.fuels.items():
        columns |= {
            f"{name}_on_sale": derived.on_sale[fuel] / 12,
            f"{name}_price": derived.unit_prices[fuel] / 5,
            f"{name}_held": derived.fuel[fuel] / 4,
            f"{name}_short": short.needs[fuel] / 3,
            f"{name}_rivals_demand": derived.rivals_demand[fuel] / 6,
            f"{name}_rivals_short": derived.rivals_shortage[fuel] / 6,
        }
    return columns


def _building(derived: DerivedFeatures) -> Columns:
    expansion, cities, capacity = derived.expansion, derived.num_cities, derived.portfolio.powers
    to_spend = derived.money - fuel_bill(derived)
    houses = fence(expansion.houses_for(to_spend))
    columns: Columns = {
        "money": derived.money / 40,
        "houses_affordable": houses / 3,
        "money_after_houses": (to_spend - expansion.cost_of(houses)).clip(-30, 90) / 15,
        "money_after_filling": (to_spend - expansion.cost_of(capacity - cities)).clip(-90) / 40,
        "could_power": jnp.minimum(cities + houses, capacity) / 8,
        "could_outgrow_plants": (cities + houses - capacity) / 3,
        "could_end": cities + houses >= derived.end,
        "next_house_ends": cities + 1 == derived.end,
        "next_house_starts_step_2": (cities + 1 == derived.figures["step2_cities"])
        & (derived.most_cities == cities),
        "next_house_unfuelled": cities >= derived.own(derived.everyones_fuelled_capacity),
        "next_house_unpowered": cities >= capacity,
        "unpowered_so_far": (cities - derived.own(derived.state.powered))
        * derived.task_is("run")
        / 5,
    }
    for i, cost in enumerate(expansion.costs[:4]):
        columns[f"cost_of_{i + 1}_houses"] = cost.clip(max=50 * (i + 1)) / (20 * (i + 1))
    return columns


def fuel_bill(derived: DerivedFeatures) -> jax.Array:
    """What running all the plants still costs in this round. Later, fuel cannot be bought."""
    too_late = derived.task_is("build") | derived.task_is("run")
    return jnp.where(too_late, 0, derived.firings.cost[-1].clip(max=80))


def _auction(derived: DerivedFeatures) -> Columns:
    state, market = derived.state, fence(derived.market)
    plants = derived.cards[market]
    weakest = derived.each_plant.powers.min()
    parts = {
        "price": derived.minimum_bids / 25,
        "gain": (plants.powers - weakest).clip(0) / 3,
        "running_cost": derived.running_cost(plants) / 10,
    }
    if (
        "mines" in derived.special_rules
    ):  # which look like plants that cost less than nothing to run
        parts["running_cost"] -= derived.exports(market) / 10
    parts = fence(parts)
    columns: Columns = {
        f"market_{place}_{name}": part[place] for name, part in parts.items() for place in range(7)
    }
    bidders = derived.rivals_total(state.bidders.astype(jnp.int32))
    return columns | {
        "bid": state.auction_bid / 30,
        "premium": (state.auction_bid - state.auction_plant) * (state.auction_bid > 0) / 6,
        "rival_bidders": bidders / 2,
    }


def seats(derived: DerivedFeatures) -> Columns:
    """[P] for each name, by seat. The first is 1."""
    state, players = derived.state, derived.env.num_players
    money, cities = fence((derived.everyones_money, derived.everyones_cities))
    plants, fuelled = derived.portfolios, fence(derived.everyones_fuelled_capacity)
    numbers = fence(derived.everyones_plants)
    weakest = functools.reduce(
        jnp.minimum, (derived.cards[numbers[:, slot]].powers for slot in range(derived.slots))
    )
    order = fence(state.turn_order)
    place = sum(i * (order[i] == np.arange(players)) for i in range(players))
    rank = fence(64 * cities + derived.highest_plants)
    next_place = sum((rank[seat] > rank).astype(jnp.int32) for seat in range(players))

    prices = derived.everyones_build_prices
    tally = (prices <= _CHEAP) + ((prices <= _FAIR) << 8) + ((prices <= _DEAR) << 16)
    tally = fence(tally.sum(axis=1))  # one pass over the map for all three counts
    cheapest = fence(derived.cheapest_houses).clip(max=60)

    # What each seat could reach in this round, if its houses cost a little more than its first.
    building, running = derived.task_is("build"), derived.task_is("run")
    held = fence(state.fuel).T
    bill = fence(derived.price(fence(derived.shortage(plants, held)))).clip(max=80)
    buys = ~building & ~running & (derived.waiting | ~derived.task_is("buy"))
    builds = ~running & (derived.waiting | ~building)
    to_spend, price = builds * (money - buys * bill).clip(0), cheapest + 3
    houses = fence(to_spend / price)
    supply = jnp.where(buys, plants.powers, fuelled)
    reach = fence(jnp.minimum(cities + how_many(to_spend, price), supply))
    powered = jnp.minimum(cities, fuelled)

    def lead(values: jax.Array) -> jax.Array:
        """Over the best other seat."""
        others = (jnp.where(np.arange(players) == seat, 0, values[seat]) for seat in range(players))
        return values - functools.reduce(jnp.maximum, others)

    upkeep = derived.running_cost(plants)
    if "mines" in derived.special_rules:
        upkeep -= derived.special["export_income"]

    columns: Columns = {
        "present": np.ones(players),
        "observer": derived.is_me,
        "to_move": state.current_player == np.arange(players),
        "waiting": derived.waiting,
        "bidding": state.bidders,
        "high_bidder": state.high_bidder == np.arange(players),
        "place": place / (players - 1),
        "next_place": next_place / (players - 1),
        "money": money / 60,
        "money_lead": lead(money) / 40,
        "income_due": derived.income(powered) * (derived.waiting | ~running) / 60,
        "cities": cities / 8,
        "cities_lead": lead(cities) / 2,
        "cities_to_end": (derived.end - cities).clip(0, 6) / 3,
        "capacity": plants.powers / 8,
        "capacity_lead": lead(plants.powers) / 3,
        "spare_capacity": (plants.powers - cities) / 3,
        "unfuelled_capacity": (plants.powers - fuelled) / 5,
        "weakest_plant": weakest / 3,
        "running_cost": upkeep / 20,
        "fuel_bill": bill / 20,
        "fuel_worth": sum(map(jnp.multiply, held, derived.unit_prices)) / 25,
        "cheapest_city": cheapest / 20,
        "cheap_cities": (tally & 255).clip(max=8) / 4,
        "fair_cities": (tally >> 8 & 255).clip(max=10) / 5,
        "dear_cities": (tally >> 16).clip(max=12) / 6,
        "houses_affordable": houses / 3,
        "could_end": (cities + houses - derived.end + 1).clip(-1, 2) + 1,
        "reach": reach / 8,
        "reach_lead": lead(reach).clip(-4, 4) / 1.5,
        "powered_lead": lead(powered).clip(-4, 4) / 2,
        "hybrids": plants.either / 3,
    }
    return columns | {f"{name}_needs": plants.needs[i] / 3 for name, i in derived.fuels.items()}
