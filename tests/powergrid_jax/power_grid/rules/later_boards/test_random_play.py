"""What holds at every move of seeded random games. The accounts are kept apart from the rules."""

import itertools
import re
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

import powergrid_jax as pg
from powergrid_jax import render
from tests.helpers import LATER_BOARDS, deal, one
from tests.powergrid_jax.power_grid.rules.later_boards.combined import ON_ISLANDS, PLANNED
from tests.variants import only

GAMES, MOVES = 24, 2000
TABLE_OPTIONS = {"bids": "any", "regions": "draft", "hidden_money": True}
BOARDS = {name: name for name in LATER_BOARDS} | {"on-islands": ON_ISLANDS, "planned": PLANNED}
READ = (
    *("current_player", "num_legal_actions", "illegal", "terminated", "round", "step", "money"),
    *("plants", "market", "fuel", "fuel_market", "fuel_prices", "cities", "num_cities", "special"),
    *("build_prices", "routes"),
)


def played(env):
    """[move, game] of states and their properties, and of the actions that were then played."""

    def move(states, key):
        actions = jax.vmap(env.random_action)(jax.random.split(key, GAMES), states)
        seen = {name: getattr(states, name) for name in READ}
        return jax.vmap(env.step)(states, actions), (states, seen | {"action": actions})

    keys = jax.random.split(jax.random.key(1), MOVES)
    states, seen = jax.device_get(
        jax.jit(lambda s: jax.lax.scan(move, s, keys))(deal(env, GAMES))[1]
    )
    return states, SimpleNamespace(**seen)


def by_action(env, seen, value):
    return np.array([value(meaning) for meaning in env.action_meanings])[seen.action]


def of_mover(seen, by_seat):
    return by_seat[(*np.indices(seen.action.shape), seen.current_player)]


def check_fuel(env, seen):
    north = env.special_rules.get("north_market", {})
    room, north_room = (
        np.array([len(prices) for prices in figures.get("fuel_prices", [()] * 4)])
        for figures in (env.figures, north)
    )
    in_north = seen.special.get("north_market", 0 * seen.fuel_market)
    held = seen.fuel.sum(axis=2)
    reserve = room + north_room - seen.fuel_market - in_north - held
    assert (reserve >= 0).all()
    assert (seen.fuel_market <= room).all()
    assert (in_north <= north_room).all()

    def bought(kind):
        units = by_action(env, seen, lambda m: m.units if m.kind == kind else 0)
        return (
            units[..., None] * np.eye(4, dtype=int)[by_action(env, seen, lambda m: m.fuel or 0)]
        )[:-1]

    burnt = by_action(env, seen, lambda m: m.burns or (0,) * 4)[:-1]
    discards = by_action(env, seen, lambda m: m.kind == "discard")[:-1]
    gained = np.diff(held, axis=0) - bought("buy") - bought("buy_north")
    assert (gained + burnt + bought("return_fuel") == 0)[~discards].all()
    assert (gained[discards] <= 0).all()

    left, refills = reserve[:-1], (np.diff(seen.round, axis=0) > 0)[..., None]
    for kind, units, spaces, due in (
        ("buy_north", in_north, north_room, north.get("fuel_refill", np.zeros((3, 4), int))),
        ("buy", seen.fuel_market, room, env.figures["refill"]),
    ):
        added = refills * np.minimum(
            np.minimum(np.array(due)[seen.step[:-1] - 1], left), spaces - units[:-1]
        )
        fuels = slice(3 if "uranium_ends" in env.special_rules else 4)
        assert (np.diff(units, axis=0) == added - bought(kind))[..., fuels].all()
        left = left - added


def check_plants(env, states, seen):
    def count(numbers):
        flat = numbers.reshape(MOVES, GAMES, -1)
        return sum(np.eye(64, dtype=np.int8)[column] for column in np.moveaxis(flat, -1, 0))

    pile, mines = states._table.market.pile, env.special_rules.get("mines", {}).get("plants", ())
    ring = np.stack(pile.ring.words, axis=-1).view(np.uint8)
    in_ring = (np.arange(ring.shape[-1]) - pile.top[..., None]) % ring.shape[-1] < pile.size[
        ..., None
    ]
    under = np.unpackbits(np.stack(pile.under.words, axis=-1).view(np.uint8), -1, bitorder="little")
    owned = count(seen.plants) + (count(seen.special["mines"] * mines) if mines else 0)
    places = (owned + count(seen.market) + count(ring * in_ring) + under.astype(np.int8))[..., 1:]
    assert places.max() == 1
    late = env.special_rules.get("step2_plants", {}).get("plants", ())
    assert set(np.nonzero(np.diff(places, axis=0) > 0)[-1] + 1) <= set(late)
    # An owned plant leaves the game only by a discard, and a mine never.
    lost = (np.diff(owned[..., 1:], axis=0) < 0).sum(axis=-1)
    assert (lost == by_action(env, seen, lambda m: m.kind == "discard")[:-1]).all()
    assert (np.diff(owned[..., list(mines)], axis=0) >= 0).all()
    assert not np.isin(seen.plants, mines).any()


def check_numbers(env, states, seen):
    assert (seen.money >= 0).all()
    assert (seen.num_cities == seen.cities.sum(axis=-1)).all()
    houses = seen.cities.sum(axis=2)
    assert (houses == states._table.houses.cells[..., : len(env.cities)] & 3).all()
    most = np.array([own.houses_by_step for own in env._rules.spaces]).T
    assert (houses <= most[seen.step - 1]).all()

    paid = -of_mover(seen, np.diff(seen.money, axis=0, append=seen.money[-1:]))
    games, city = np.indices(paid.shape), by_action(env, seen, lambda m: m.city or 0)
    fuel, units = (
        by_action(env, seen, lambda m, f=f: getattr(m, f) or 0) for f in ("fuel", "units")
    )
    prices = {"build": of_mover(seen, seen.build_prices)[(*games, city)]}
    prices["buy"] = seen.fuel_prices[(*games, fuel, units - 1)]
    if "jump_prices" in seen.special:
        prices["jump"] = of_mover(seen, seen.special["jump_prices"])[(*games, city)]
    if "north_prices" in seen.special:
        prices["buy_north"] = seen.special["north_prices"][(*games, fuel, units - 1)]
    for kind, listed in prices.items():
        chosen = by_action(env, seen, lambda m, kind=kind: m.kind == kind)[:-1]
        assert chosen.any()
        assert (paid == listed)[:-1][chosen].all(), kind

    if "mines" in env.special_rules:
        assert set(np.unique(seen.special["export_market"])) <= set(range(13))
    if "outages" in env.special_rules:
        total = houses.sum(axis=-1)
        starts = np.diff(seen.round, axis=0, prepend=0) > 0
        assert (seen.special["new_houses"] == total - np.maximum.accumulate(total * starts)).all()


def check_routes(env, states, seen):
    rules = env.special_rules
    for move, game in itertools.product((MOVES // 8, MOVES // 4, -1), range(GAMES)):
        regions = env.position(one(states, move, game), full=True)["regions"]
        in_play = np.array([city["region"] in regions for city in env.cities])
        costs = np.full((len(in_play),) * 2, np.inf)
        for a, b, cost in env.connections:
            costs[a, b] = cost if in_play[a] and in_play[b] else np.inf
        routes = dijkstra(csgraph_from_dense(costs, null_value=np.inf), directed=False)
        for network, ours in zip(seen.cities[move, game], seen.routes[move, game], strict=True):
            cheapest = routes[network].min(axis=0) if network.any() else np.zeros(len(in_play))
            cheapest = np.minimum(cheapest, rules.get("max_path_cost", {}).get("cost", np.inf))
            cheapest[np.isinf(cheapest)] = rules.get("islands", {}).get("crossing_cost", -1)
            assert (ours == cheapest)[in_play].all()


def check_games(env):
    states, seen = played(env)
    assert seen.terminated.any()
    assert (seen.num_legal_actions > 0).all()
    assert not seen.illegal.any()
    check_fuel(env, seen)
    check_plants(env, states, seen)
    check_numbers(env, states, seen)
    check_routes(env, states, seen)
    return states, seen


CONFIGURATIONS = [
    f"{board} {rules} {players}"
    for board in LATER_BOARDS
    for rules in ("classic", "recharged")
    for players in range(2, 7)
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "configuration", only(["india classic 5", "korea recharged 3"], CONFIGURATIONS)
)
def test_fuel_and_plants_are_conserved_and_nothing_overflows(configuration):
    board, rules, players = configuration.split()
    check_games(pg.make(rules, board, int(players)))
    jax.clear_caches()


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", BOARDS)
def test_so_it_is_with_the_table_options_and_such_a_game_can_be_saved_and_watched(name, tmp_path):
    env = pg.make("recharged", BOARDS[name], 3, figures={"start_money": 70}, **TABLE_OPTIONS)
    states, seen = check_games(env)
    game = seen.terminated.sum(axis=0).argmax()
    actions = seen.action[: seen.terminated[:, game].argmax(), game]
    pg.save_game(tmp_path / "game.json", env, one(states, 0, game), actions)
    saved = pg.load_game(tmp_path / "game.json")
    assert env.position(saved.last_state) == env.position(one(states, -1, game))
    assert render.viewer(saved).startswith("<!doctype html>")
    for state in list(saved.states())[::9]:
        words = render.legal_moves(state)
        assert len(set(words.values())) == len(words)
        assert max(map(len, env.render(state, "text").splitlines())) <= 100
    jax.clear_caches()


@pytest.mark.slow
@pytest.mark.parametrize("board", only(["australia"], LATER_BOARDS))
def test_a_move_makes_a_gpu_wait_no_more_than_on_usa(board):
    def waits(env):
        states = jax.eval_shape(lambda: deal(env, 8))
        step = jax.export.export(jax.jit(jax.vmap(env.step)), platforms=["cuda"])
        program = step(states, np.zeros(8, np.int32)).mlir_module()
        assert "stablehlo.select" in program
        return re.findall(r"stablehlo\.(?:while|case|if|scatter|sort|custom_call)\b", program)

    assert waits(pg.make("classic", board)) == waits(pg.make("classic", "usa"))
