"""The report's algorithms against brute force, its solitaire game, and the planner."""

import itertools
import json
import random
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from agents.planning import (
    Plant,
    Tree,
    cheapest_tree,
    choose_plant,
    max_pow,
    plan_turn,
    prim_order,
    solve,
    start_city,
)
from agents.planning.__main__ import main
from agents.planning.model import FUEL_PRICES
from agents.planning.planner import planner

COAL = Plant(20, ("coal",), 3, 5)
OIL = Plant(9, ("oil",), 1, 1)
WIND = Plant(13, (), 0, 1)
HYBRID = Plant(12, ("oil", "coal"), 2, 2)
LINE = [(0, 1, 4), (1, 2, 12), (2, 3, 0), (3, 4, 30)]


def some_connections(chance, cities):
    """A connected board with rings and free connections."""
    pairs = {(chance.randrange(city), city) for city in range(1, cities)}
    pairs |= {tuple(sorted(chance.sample(range(cities), 2))) for _ in range(cities - 2)}
    return [(a, b, chance.randrange(15)) for a, b in sorted(pairs)]


def some_plants(chance, count):
    kinds = [(), ("coal",), ("oil",), ("coal", "oil"), ("garbage",), ("uranium",)]
    return [
        Plant(number, fuels, chance.randint(1, 3) if fuels else 0, chance.randint(1, 6))
        for number in chance.sample(range(3, 40), count)
        for fuels in [chance.choice(kinds)]
    ]


def fuel_cost(plants):
    return sum(p.needs * min(FUEL_PRICES[fuel] for fuel in p.fuels) for p in plants if p.fuels)


def every_run(plants):
    """The cities and the cost of each subset."""
    for count in range(len(plants) + 1):
        for run in itertools.combinations(plants, count):
            yield sum(plant.powers for plant in run), fuel_cost(run)


def is_tree(connections):
    reached = set(connections[0][:2])
    for _ in connections:
        reached |= {city for a, b, _ in connections if {a, b} & reached for city in (a, b)}
    return len(reached) == len(connections) + 1


@pytest.mark.parametrize("seed", range(20))
def test_no_set_of_connections_beats_the_cheapest_tree(seed):
    chance = random.Random(seed)
    connections, size = some_connections(chance, 8), 2 + seed % 7
    tree = cheapest_tree(connections, size)
    trees = filter(is_tree, itertools.combinations(connections, size - 1))
    assert tree.cost == min(sum(cost for _, _, cost in other) for other in trees)
    assert is_tree(tree.connections)
    assert set(tree.connections) <= set(connections)
    assert tree.cities == tuple(sorted({city for c in tree.connections for city in c[:2]}))
    assert len(tree.cities) == size


def test_a_free_ring_far_away_is_no_part_of_the_tree():
    ring = [(0, 1, 0), (1, 2, 0), (0, 2, 0)]
    assert cheapest_tree([*ring, (2, 3, 50), (3, 4, 1)], 5).cost == 51


def test_the_tree_lies_in_a_part_of_the_board_that_is_large_enough():
    parts = [(0, 1, 0), (5, 7, 9), (7, 9, 9)]
    assert cheapest_tree(parts, 3).cities == (5, 7, 9)
    assert cheapest_tree(parts, 1).connections == ()
    with pytest.raises(ValueError, match="do not join 4 cities"):
        cheapest_tree(parts, 4)


def test_the_start_city_has_the_cheapest_connections_in_the_tree():
    assert start_city(Tree((0, 1, 2, 3), ((0, 1, 5), (1, 2, 1), (2, 3, 2)))) == 3
    assert start_city(Tree((7,), ())) == 7


def test_max_pow_equals_the_best_subset():
    chance = random.Random(0)
    for _ in range(300):
        plants = some_plants(chance, chance.randrange(7))
        money, goal = chance.randrange(50), chance.randint(1, 18)
        run = max_pow(plants, money, goal)
        merits = [(min(n, goal), -cost, n) for n, cost in every_run(plants) if cost <= money]
        assert (min(run.powers, goal), -run.cost, run.powers) == max(merits)
        assert run[:2] == (sum(plant.powers for plant in run.plants), fuel_cost(run.plants))


def test_max_pow_may_spend_its_last_money_and_runs_wind_with_none():
    assert max_pow([COAL], 6, 15).powers == 5
    assert max_pow([COAL], 5, 15).powers == 0
    assert max_pow([COAL, WIND], 0, 15).plants == (WIND,)


def test_the_purchase_equals_the_best_of_all_purchases_and_discards():
    chance = random.Random(1)
    for _ in range(300):
        plants, held = some_plants(chance, 7), chance.randrange(4)
        market, owned = plants[3:], plants[:held]
        money, goal = chance.randrange(70), chance.randint(1, 15)
        kept = itertools.combinations(owned, min(held, 2))
        options = [(0, owned)] + [(new.number, [*old, new]) for old in kept for new in market]
        merits = [
            (min(cities, goal), -price - cost)
            for price, after in options
            for cities, cost in every_run(after)
            if price + cost <= money
        ]
        purchase = choose_plant(market, owned, money, goal)
        assert (min(purchase.run.powers, goal), -purchase.price - purchase.run.cost) == max(merits)
        assert (purchase.discard is not None) == (purchase.plant is not None and held == 3)
        assert set(purchase.owned) == {*owned, purchase.plant} - {purchase.discard, None}
        assert purchase.run == max_pow(purchase.owned, money - purchase.price, goal)


def test_a_plant_is_bought_only_if_the_money_covers_it_and_its_fuel():
    assert choose_plant([COAL], [], 26, 15).plant == COAL
    assert choose_plant([COAL], [], 25, 15).plant is None
    assert choose_plant([COAL], [WIND], 99, 1).plant is None


def test_prims_order_always_takes_the_cheapest_connection_out_of_the_network():
    chance = random.Random(2)
    for _ in range(50):
        connections, network = some_connections(chance, 8), set(chance.sample(range(8), 2))
        for old, new, cost in prim_order(connections, network):
            assert cost == min(c for a, b, c in connections if len({a, b} & network) == 1)
            assert (*sorted((old, new)), cost) in connections
            assert {old, new} & network == {old}
            network.add(new)
        assert len(network) == 8


@pytest.mark.parametrize("objective", ["money", "cities"])
def test_the_turn_equals_the_best_of_all_plans_along_prims_order(objective):
    chance = random.Random(3)
    for _ in range(200):
        connections, network = some_connections(chance, 8), chance.sample(range(8), 2)
        plants, money, goal = some_plants(chance, 3), chance.randrange(60), chance.randint(1, 9)
        order, merits = prim_order(connections, network), []
        for built, (cities, cost) in itertools.product(range(7), every_run(plants)):
            left, powered = money - cost - sum(c[2] for c in order[:built]), min(cities, 2 + built)
            progress = powered >= goal if objective == "money" else min(powered, goal)
            if left >= 0:
                merits.append((progress, left + (10 * powered or 1), built, powered))
        plan = plan_turn(connections, network, plants, money, goal, objective=objective)
        assert (plan.money, len(plan.connections), plan.powered) == max(merits)[1:]
        spent = sum(FUEL_PRICES[fuel] * units for fuel, units in plan.fuel.items())
        spent += sum(cost for _, _, cost in plan.connections)
        assert spent <= money
        assert plan.money == money - spent + plan.income


def test_a_dear_connection_is_built_for_the_city_behind_it_or_for_the_goal():
    assert plan_turn(LINE, [0], [COAL], 51, 5).connections == tuple(LINE[:3])
    assert plan_turn(LINE, [0], [COAL], 52, 5).connections == tuple(LINE)


def test_a_hybrid_burns_the_cheaper_fuel():
    assert plan_turn(LINE, [0, 1], [HYBRID], 10, 2).fuel == {"coal": 2}


def test_a_small_solitaire_game_round_by_round():
    solution = solve(LINE, [OIL, COAL], 5, money=26)
    assert (solution.start, solution.tree.cost) == (0, 46)
    rounds = [(r.purchase.plant, r.num_cities, r.plan.money) for r in solution.rounds]
    assert rounds == [(COAL, 1, 10), (None, 2, 20), (None, 4, 42), (None, 5, 56)]


def test_the_seed_decides_a_limited_offer():
    plants = some_plants(random.Random(4), 12)
    first, again, other = (solve(LINE, plants, 5, offer=1, seed=seed) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cheapest_tree(LINE, 6), "size must be a whole number from 1 to 5, not 6"),
        (lambda: cheapest_tree([], 1), "at least one connection"),
        (lambda: cheapest_tree([(0, 1, -2)], 2), "not -2"),
        (lambda: cheapest_tree([(0, 1)], 2), "not (0, 1)"),
        (lambda: cheapest_tree([(1, 1, 3)], 1), "(1, 1, 3) joins a city to itself"),
        (lambda: start_city(LINE), "must be a Tree"),
        (lambda: prim_order(LINE, []), "at least the start city"),
        (lambda: max_pow([COAL], -1, 3), "money must be a whole number of at least 0, not -1"),
        (lambda: max_pow([COAL], 2.5, 3), "not 2.5"),
        (lambda: max_pow([COAL], 5, True), "not True"),
        (lambda: max_pow([20], 5, 3), "not 20"),
        (lambda: max_pow([COAL], 5, 3, prices={}), "burns 'coal', which has no price"),
        (lambda: max_pow([COAL], 5, 3, prices={"coal": -1}), "price of coal"),
        (lambda: choose_plant([], [COAL, OIL], 5, 3, max_plants=1), "holds 2 plants"),
        (lambda: plan_turn(LINE, [0], [], 5, 3, objective="fame"), "'fame'; valid choices"),
        (lambda: solve(LINE, [OIL, WIND], 3), "power 2 cities, not 3"),
        (lambda: solve(LINE, [COAL], 3, money=0, basic_income=0), "in 1,000 rounds"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


def test_the_command_powers_fifteen_cities_on_a_printed_board(capfd):
    assert main(["--rules", "classic", "--board", "usa", "--json"]) == 0
    report = json.loads(capfd.readouterr().out)
    assert (report["tree"]["cost"], len(report["tree"]["cities"])) == (54, 15)
    assert report["rounds_needed"] == len(report["rounds"]) == 4
    money = report["start_money"]
    for played in report["rounds"]:
        money -= (played["buy"] or 0) + played["fuel_cost"]
        money -= sum(step["cost"] for step in played["build"])
        assert money >= 0
        money += played["income"]
        assert money == played["money"]
    assert played["powered"] == 15


def test_the_command_keeps_to_the_regions_given(capsys):
    flags = "--rules classic --num-players 3 --regions northwest,south,southwest -k 2"
    assert main([*flags.split(), "--prices", "coal=9"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith("cost 0: Cheyenne, Denver")  # the only free connection there
    assert lines[-1] == "Rounds needed for K = 2: 1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--board atlantis", "atlantis"),
        ("--rules classic -k 43", "--cities must be from 1 to 42, not 43"),
        ("--rules classic -k 30", "not 30"),
        ("--offer 0", "--offer must be from 1"),
        ("--prices peat=3", "'peat=3'; valid fuels: coal"),
        ("--regions draft", "not 'draft'"),
    ],
)
def test_the_command_explains_bad_flags(capsys, flags, message):
    assert main(flags.split()) == 2
    assert message in capsys.readouterr().err


def test_the_planner_is_imported_without_the_solver():
    code = "import sys, agents.planning.planner; sys.exit('scipy.optimize' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_planners_finish_in_good_time_and_beat_random_players():
    """In the first half of the games every seat is a planner, and in the rest only seat 0."""
    env = pg.make("recharged", "germany", 4, hidden_money=True, bids="any", max_rounds=20)
    keys, all_plan = jax.random.split(jax.random.key(0), 32), np.arange(32) < 16
    act, step = jax.jit(jax.vmap(planner(env))), jax.jit(jax.vmap(env.step))
    states, chance = jax.jit(jax.vmap(env.init))(keys), np.random.default_rng(0)
    while not np.all(states.terminated | states.truncated):
        legal, seats = np.asarray(states.legal_action_mask), np.asarray(states.current_player)
        at_random = (chance.random(legal.shape) * legal).argmax(axis=1)
        states = step(states, np.where(all_plan | (seats == 0), act(keys, states), at_random))
        assert not np.any(states.illegal)
    assert np.all(states.terminated)
    assert 9 <= np.asarray(states.round)[all_plan].mean() <= 14
    assert np.asarray(states.winners)[~all_plan, 0].all()
