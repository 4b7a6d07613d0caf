"""The table and the seats as the scoring network sees them: sums that any player could work out.

Saved policies depend on every number here, so a change needs a new policy format.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.fences import fence

from .survey import Survey, how_many

Columns = dict[str, jax.Array | np.ndarray | float]

_CHEAP, _FAIR, _DEAR = 17, 23, 30  # prices of a city


def table(survey: Survey) -> Columns:
    """One number for each name."""
    return _progress(survey) | _fuel(survey) | _building(survey) | _auction(survey)


def _progress(survey: Survey) -> Columns:
    state, most = survey.state, survey.most_cities
    tasks: Columns = {f"task_{task}": survey.task_is(task) for task in pg.TASKS if task != "none"}
    return tasks | {
        "players": survey.env.num_players / 4,
        "round": state.round / 8,
        "first_round": state.round == 1,
        "step_2": state.step == 2,
        "step_3": state.step == 3,
        "cities_to_step_2": (survey.figures["step2_cities"] - most).clip(0, 4) / 3,
        "cities_to_end": (survey.end - most) / 8,
        "ending": most >= survey.end,
        "pile": state.pile_size / 20,
        "unseen_plants": state.num_unseen_cards.clip(max=20) / 6,
        "rivals_waiting": survey.rivals_total(survey.waiting.astype(jnp.int32)) / 2,
    }


def _fuel(survey: Survey) -> Columns:
    short = survey.shortage(survey.portfolio, survey.fuel)
    columns: Columns = {"hybrids_short": short.either / 3}
    for name, fuel in survey.fuels.items():
        columns |= {
            f"{name}_on_sale": survey.on_sale[fuel] / 12,
            f"{name}_price": survey.unit_prices[fuel] / 5,
            f"{name}_held": survey.fuel[fuel] / 4,
            f"{name}_short": short.needs[fuel] / 3,
            f"{name}_rivals_demand": survey.rivals_demand[fuel] / 6,
            f"{name}_rivals_short": survey.rivals_shortage[fuel] / 6,
        }
    return columns


def _building(survey: Survey) -> Columns:
    expansion, cities, capacity = survey.expansion, survey.num_cities, survey.portfolio.powers
    to_spend = survey.money - fuel_bill(survey)
    houses = fence(expansion.houses_for(to_spend))
    columns: Columns = {
        "money": survey.money / 40,
        "houses_affordable": houses / 3,
        "money_after_houses": (to_spend - expansion.cost_of(houses)).clip(-30, 90) / 15,
        "money_after_filling": (to_spend - expansion.cost_of(capacity - cities)).clip(-90) / 40,
        "could_power": jnp.minimum(cities + houses, capacity) / 8,
        "could_outgrow_plants": (cities + houses - capacity) / 3,
        "could_end": cities + houses >= survey.end,
        "next_house_ends": cities + 1 == survey.end,
        "next_house_starts_step_2": (cities + 1 == survey.figures["step2_cities"])
        & (survey.most_cities == cities),
        "next_house_unfuelled": cities >= survey.own(survey.everyones_fuelled_capacity),
        "next_house_unpowered": cities >= capacity,
        "unpowered_so_far": (cities - survey.own(survey.state.powered)) * survey.task_is("run") / 5,
    }
    for i, cost in enumerate(expansion.costs[:4]):
        columns[f"cost_of_{i + 1}_houses"] = cost.clip(max=50 * (i + 1)) / (20 * (i + 1))
    return columns


def fuel_bill(survey: Survey) -> jax.Array:
    """What running all the plants still costs in this round. Later, fuel cannot be bought."""
    too_late = survey.task_is("build") | survey.task_is("run")
    return jnp.where(too_late, 0, survey.firings.cost[-1].clip(max=80))


def _auction(survey: Survey) -> Columns:
    state, market = survey.state, fence(survey.market)
    plants = survey.cards[market]
    weakest = survey.each_plant.powers.min()
    parts = {
        "price": survey.minimum_bids / 25,
        "gain": (plants.powers - weakest).clip(0) / 3,
        "running_cost": survey.running_cost(plants) / 10,
    }
    if "mines" in survey.special_rules:  # which look like plants that cost less than nothing to run
        parts["running_cost"] -= survey.exports(market) / 10
    parts = fence(parts)
    columns: Columns = {
        f"market_{place}_{name}": part[place] for name, part in parts.items() for place in range(7)
    }
    bidders = survey.rivals_total(state.bidders.astype(jnp.int32))
    return columns | {
        "bid": state.auction_bid / 30,
        "premium": (state.auction_bid - state.auction_plant) * (state.auction_bid > 0) / 6,
        "rival_bidders": bidders / 2,
    }


def seats(survey: Survey) -> Columns:
    """[P] for each name, by seat. The first is 1."""
    state, players = survey.state, survey.env.num_players
    money, cities = fence((survey.everyones_money, survey.everyones_cities))
    plants, fuelled = survey.portfolios, fence(survey.everyones_fuelled_capacity)
    numbers = fence(survey.everyones_plants)
    weakest = functools.reduce(
        jnp.minimum, (survey.cards[numbers[:, slot]].powers for slot in range(survey.slots))
    )
    order = fence(state.turn_order)
    place = sum(i * (order[i] == np.arange(players)) for i in range(players))
    rank = fence(64 * cities + survey.highest_plants)
    next_place = sum((rank[seat] > rank).astype(jnp.int32) for seat in range(players))

    prices = survey.everyones_build_prices
    tally = (prices <= _CHEAP) + ((prices <= _FAIR) << 8) + ((prices <= _DEAR) << 16)
    tally = fence(tally.sum(axis=1))  # one pass over the map for all three counts
    cheapest = fence(survey.cheapest_houses).clip(max=60)

    # What each seat could reach in this round, if its houses cost a little more than its first.
    building, running = survey.task_is("build"), survey.task_is("run")
    held = fence(state.fuel).T
    bill = fence(survey.price(fence(survey.shortage(plants, held)))).clip(max=80)
    buys = ~building & ~running & (survey.waiting | ~survey.task_is("buy"))
    builds = ~running & (survey.waiting | ~building)
    to_spend, price = builds * (money - buys * bill).clip(0), cheapest + 3
    houses = fence(to_spend / price)
    supply = jnp.where(buys, plants.powers, fuelled)
    reach = fence(jnp.minimum(cities + how_many(to_spend, price), supply))
    powered = jnp.minimum(cities, fuelled)

    def lead(values: jax.Array) -> jax.Array:
        """Over the best other seat."""
        others = (jnp.where(np.arange(players) == seat, 0, values[seat]) for seat in range(players))
        return values - functools.reduce(jnp.maximum, others)

    upkeep = survey.running_cost(plants)
    if "mines" in survey.special_rules:
        upkeep -= survey.special["export_income"]

    columns: Columns = {
        "present": np.ones(players),
        "observer": survey.is_me,
        "to_move": state.current_player == np.arange(players),
        "waiting": survey.waiting,
        "bidding": state.bidders,
        "high_bidder": state.high_bidder == np.arange(players),
        "place": place / (players - 1),
        "next_place": next_place / (players - 1),
        "money": money / 60,
        "money_lead": lead(money) / 40,
        "income_due": survey.income(powered) * (survey.waiting | ~running) / 60,
        "cities": cities / 8,
        "cities_lead": lead(cities) / 2,
        "cities_to_end": (survey.end - cities).clip(0, 6) / 3,
        "capacity": plants.powers / 8,
        "capacity_lead": lead(plants.powers) / 3,
        "spare_capacity": (plants.powers - cities) / 3,
        "unfuelled_capacity": (plants.powers - fuelled) / 5,
        "weakest_plant": weakest / 3,
        "running_cost": upkeep / 20,
        "fuel_bill": bill / 20,
        "fuel_worth": sum(map(jnp.multiply, held, survey.unit_prices)) / 25,
        "cheapest_city": cheapest / 20,
        "cheap_cities": (tally & 255).clip(max=8) / 4,
        "fair_cities": (tally >> 8 & 255).clip(max=10) / 5,
        "dear_cities": (tally >> 16).clip(max=12) / 6,
        "houses_affordable": houses / 3,
        "could_end": (cities + houses - survey.end + 1).clip(-1, 2) + 1,
        "reach": reach / 8,
        "reach_lead": lead(reach).clip(-4, 4) / 1.5,
        "powered_lead": lead(powered).clip(-4, 4) / 2,
        "hybrids": plants.either / 3,
    }
    return columns | {f"{name}_needs": plants.needs[i] / 3 for name, i in survey.fuels.items()}
