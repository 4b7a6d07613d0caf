"""`planner`: the report's algorithms playing the real game, planning afresh at every move."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.agent import Agent

from ..games.power_grid.action_encoding import NO_CITY, ActionTable, ChoicesByTask, as_agent
from ..games.power_grid.view import UNAVAILABLE, View
from .arrays import best
from .powering import best_run
from .prim import OUT_OF_REACH, grow, prim_order
from .turn import Outcomes, best_plan, outcomes

_FIRST_GOAL = 2  # cities for the first plant to power
_CITIES_AHEAD = 4  # later plants are bought for a network that is this much larger
_PREMIUM = 4  # the most to bid above a plant's number
_HORIZON = 8  # cities of Prim's order to look at
_START_TREE = 7  # cities in the tree around a start city
_BLOCKED = 25  # stands for the detour round a city of that tree that is closed
_USUAL_CITY = 15  # a low guess at what a rival pays for a house and its route


def planner(env: pg.Env) -> Agent:
    """The agent. It uses its key only to draft regions."""
    trees = _start_trees(env)

    def script(key: jax.Array, view: View, table: ActionTable) -> jax.Array:
        plant, discard = _purchase(view, table)
        fuel, city, run = _turn(view, trees)
        # Bids rise one at a time, so it is enough to say whether the next is worth making.
        wanted = plant == view.state.auction_plant
        limit = jnp.where(wanted, plant + _PREMIUM, 0)
        return table.action(key, view, ChoicesByTask(plant, limit, discard, fuel, city, run))

    return as_agent(env, View, script)


def _purchase(view: View, table: ActionTable) -> tuple[jax.Array, jax.Array]:
    """`choose_plant` at today's prices: the plant, or 0, and the slot that it would take."""
    state, owned, discarding = view.state, view.owned.numbers, view.task_is("discard")
    plants, prices, on_offer = _offer(view, table)
    empty = owned == 0
    replaceable = empty | ~empty.any()

    # Axes: the plant bought, with a pass as plant 0; the slot that it takes; the slots that run.
    takes = np.eye(view.slots, dtype=bool)[None] & (plants > 0)[:, None, None]

    def by_run(of_plant: Callable[[jax.Array], jax.Array]) -> jax.Array:
        by_slot = jnp.where(takes, of_plant(plants)[:, None, None], of_plant(owned)[None, None])
        return (by_slot[:, :, None, :] * view.subsets[None, None]).sum(axis=-1)

    powers = by_run(lambda numbers: view.plants(numbers).powers)
    costs = prices[:, None, None] + by_run(lambda numbers: _running_cost(view, numbers))
    allowed = on_offer[:, None, None] & replaceable[None, :, None] & (costs <= view.money)

    # Aiming at the end of the game from the start would spend on plants what houses need. A
    # discard costs nothing, so it does look that far.
    goal = jnp.where(discarding, view.end, jnp.minimum(view.num_cities + _CITIES_AHEAD, view.end))
    goal = jnp.where(state.round == 1, _FIRST_GOAL, goal)
    plant, slot, _ = jnp.unravel_index(best_run(powers, costs, allowed, goal), powers.shape)
    return plants[plant], slot


def _offer(view: View, table: ActionTable) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Plant 0 and the market, with the price of each and whether it is to be had."""
    state = view.state
    plants = jnp.pad(view.market, (1, 0))
    hammered = (plants == state.auction_plant) & (plants > 0)
    prices = jnp.where((plants == state.discount) & (plants > 0), 1, plants)
    prices = jnp.where(hammered, jnp.maximum(prices, state.auction_bid + 1), prices)

    # During a sale the legal moves do not show the offer, but it includes every lower plant.
    on_offer = jnp.where(
        view.task_is("bid"),
        plants <= state.auction_plant,
        (plants == 0) | table.may_auction(view, plants),
    )

    # Before a discard there is one choice: the plant just bought, and paid for.
    discarding, bought = view.task_is("discard"), view.own(view.everyones_plants)[view.slots]
    return jnp.where(discarding, bought, plants), prices * ~discarding, on_offer | discarding


def _running_cost(view: View, numbers: jax.Array) -> jax.Array:
    """The report's RunningCost at the market: one run's units of the plant's cheaper fuel."""
    plants = view.plants(numbers)
    prices = jnp.where(plants.fuels, view.fuel_prices.T[plants.needs], UNAVAILABLE)
    return jnp.where(plants.needs > 0, prices.min(axis=-1), 0)


def _turn(view: View, trees: np.ndarray) -> tuple[jax.Array, jax.Array, jax.Array]:
    """`plan_turn` for what is left of the round: the fuel to buy, the next city, the run."""
    runs, running = jnp.asarray(view.subsets), view.task_is("run")
    has_run = view.state.plants_run[None] & running
    to_buy, costs = view.fuel_to_buy(runs & ~has_run, view.fuel_prices)

    # After the fuel phase a run needs its fuel in store. That is paid for, but burning as little
    # as possible saves buying it again.
    possible = jnp.where(view.task_is("buy"), costs < UNAVAILABLE, to_buy.sum(axis=-1) == 0)
    possible &= (runs | ~has_run).all(axis=-1)
    burnt = (runs * _running_cost(view, view.owned.numbers)[None].clip(max=50)).sum(axis=-1)
    cities, prices = _prim_order(view, trees)
    table = outcomes(
        view.num_cities,
        view.money,
        jnp.where(running, OUT_OF_REACH, prices),
        (runs * view.owned.powers[None]).sum(axis=-1),
        jnp.where(possible, costs, OUT_OF_REACH),
        view.income,
    )
    table = table._replace(money=table.money - burnt[None] * running)

    # A real city never repays its price within the round, so the most money would mean never
    # building. The goal is the most cities that can be powered now.
    most = jnp.where(table.affordable, table.powered, 0).max()
    built, run = best_plan(table, most)
    builds = (built > 0) | _wins_by_building(view, table)
    return to_buy[run], jnp.where(builds, cities[0], NO_CITY), runs[run]


def _wins_by_building(view: View, table: Outcomes) -> jax.Array:
    """Whether it leads, and can pay for the houses that end the game, or for all in sight.

    The report builds only what it can power. A table of such players would never finish once the
    market has no better plants.
    """
    end = view.end
    row = jnp.clip(end - view.num_cities, 0, _HORIZON)
    powered = jnp.where(table.affordable[row], table.powered[row], -1).max()
    may_build = view.waiting * (view.everyones_money // _USUAL_CITY)
    rivals = jnp.minimum(view.everyones_fuelled_capacity, view.everyones_cities + may_build)
    return (view.everyones_cities.max() < end) & (powered >= jnp.where(view.is_me, 0, rivals).max())


def _prim_order(view: View, trees: np.ndarray) -> tuple[jax.Array, jax.Array]:
    """The next cities and their prices, with the house, passing through any that are closed."""
    env, state = view.env, view.state
    is_open = view.build_prices < UNAVAILABLE
    houses = jnp.where(is_open, view.house_prices, OUT_OF_REACH)
    start = _start_city(is_open, view.house_prices, trees)
    own = jnp.where(is_open, view.build_prices - view.house_prices, 0)  # nothing for a jump
    routes = jnp.where(view.num_cities == 0, env.routes_from(state, start), own)
    return grow(routes, houses, lambda city: env.routes_from(state, city), _HORIZON)


def _start_trees(env: pg.Env) -> np.ndarray:
    """int32[2, C, N]: from each city, the next ones in Prim's order, and their connections' costs.

    The exact tree depends on the regions and on the rivals' houses, and no solver runs under jit.
    """
    connections, count = env.connections, len(env.cities)
    trees = np.zeros((2, count, _START_TREE), np.int32)
    for start in range(count):
        trees[0, start] = start
        for i, (_, city, cost) in enumerate(prim_order(connections, [start])[: _START_TREE - 1], 1):
            trees[:, start, i] = city, cost
    return trees


def _start_city(is_open: jax.Array, house_prices: jax.Array, trees: np.ndarray) -> jax.Array:
    """The root of the cheapest tree; of equals, the one with the cheapest first connection."""
    cities, costs = trees
    prices = costs + jnp.where(house_prices > 0, house_prices, _BLOCKED)[cities]
    return jnp.asarray(best(is_open, -prices.sum(axis=1), -prices[:, 1]))
