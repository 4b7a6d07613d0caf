"""The six heuristic players, their plans and their threats."""

import functools
import itertools
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from agents.games.ticket_to_ride import plans, threats
from agents.games.ticket_to_ride.heuristics import HEURISTICS
from agents.games.ticket_to_ride.paths import atlas
from powergrid_jax import ticket_to_ride
from tests.powergrid_jax.ticket_to_ride.tables import Game

ENV = ticket_to_ride.make()
USA = ticket_to_ride.make("printed", "usa")
# Measured with the paper's engine, in 400 games each against a uniformly random player.
WIN_RATES = {
    "base": 0.95,
    "cf_random": 0.87,
    "action_eval": 0.86,
    "adversarial": 0.91,
    "combined": 0.85,
    "vote": 0.87,
}


@functools.cache
def agent(name):
    return HEURISTICS[name](ENV)


def move(name, game):
    return ENV.action_names[agent(name)(jax.random.key(0), game.state)]


def to_join_6_and_7(row, hand, more=""):
    """Seat 0's plan is routes 11 (grey) and 12 (red), each of one car."""
    return Game(ENV, f"{row} {hand} yygg {more}", [7, 1, 0, 2]).play("keep_0 keep_0")


def test_the_first_tickets_kept_are_those_with_the_shortest_plan():
    assert move("base", Game(ENV, "rbbbw wwww yygg", [1, 7])) == "keep_1"


def test_a_later_offer_gives_one_ticket():
    game = Game(ENV, "rbbbw wwww yygg", [0, 1, 3, 4, 7, 6]).play("keep_0 keep_0 draw_tickets")
    assert move("base", game) == "keep_0"


def test_base_spends_wilds_that_the_others_save():
    game = to_join_6_and_7("bbbyg", "wwww")
    assert move("base", game) == "claim_11_wild1"
    assert move("adversarial", game) == "draw_pile"


def test_a_card_that_the_plan_needs_is_taken_from_the_row():
    game = to_join_6_and_7("bbrby", "bbww", "w").play("draw_face_up_4")
    assert move("base", game) == "draw_face_up_2"
    game = to_join_6_and_7("bbbby", "bbww", "w").play("draw_face_up_4")
    assert move("base", game) == "draw_pile"


def test_without_a_plan_base_claims_the_longest_route():
    game = to_join_6_and_7("bbyyg", "rbbb", "ww ww bg ww").play("draw_pile " * 4)
    game.play("claim_11_wild1 claim_4_yellow1 claim_12_red1 claim_6_green1")
    assert move("base", game) == "claim_10_blue3"


def test_adversarial_claims_what_would_join_its_opponents_routes():
    game = to_join_6_and_7("bbbyg", "rrww", "bb bg").play("draw_pile draw_pile claim_6_green1")
    assert "wild" not in move("adversarial", game)
    game.play("draw_pile draw_pile claim_14_yellow2")
    assert np.flatnonzero(threats.threats(ENV.board, game.state)).tolist() == [9]
    assert move("adversarial", game) == "claim_9_red2wild1"


def test_combined_values_a_threat_between_long_chains():
    board, names = USA.board, [city.name for city in USA.board.cities]

    def route(*ends):
        return [{names[r.first], names[r.second]} for r in board.routes].index(set(ends))

    chains = ["Seattle", "Helena", "Duluth"], ["Omaha", "Denver", "Phoenix"]
    owners, networks = np.full(len(board.routes), -1), np.arange(len(names))
    for chain in chains:
        owners[[route(*ends) for ends in itertools.pairwise(chain)]] = 1
        networks[[names.index(city) for city in chain]] = names.index(chain[0])
    free = np.zeros(len(board.routes), bool)
    free[[route("Helena", "Denver"), route("Helena", "Omaha"), route("Boston", "Montreal")]] = True

    @jax.jit
    def bonus(owners, networks, free):
        seen = {"networks": jnp.stack([networks] * 2), "free_routes": jnp.stack([free] * 2)}
        state = SimpleNamespace(current_player=0, cars=jnp.array([45, 24]), owners=owners, **seen)
        return threats.blocking_bonus(board, state)

    free[route("Duluth", "Omaha")] = True  # a double route
    assert not bonus(owners, networks, free).any()  # the single ones' chains have 11 and 15 cars

    owners[route("Phoenix", "El Paso")] = 1
    networks[names.index("El Paso")] = names.index("Omaha")
    found = np.asarray(bonus(owners, networks, free))
    assert np.flatnonzero(found).tolist() == [route("Helena", "Omaha")]
    assert found.max() == pytest.approx(0.03 * (4 * 21 + 0.05 * (6 + 12) + 1**2 + 3**2))


def simple_paths(board, usable, city, goal, visited=()):
    if city == goal:
        yield frozenset()
        return
    for route in usable:
        first, second, _, _ = board.routes[route]
        if city in (first, second) and first + second - city not in visited:
            for rest in simple_paths(board, usable, first + second - city, goal, (*visited, city)):
                yield rest | {route}


def cost(board, routes, cards):
    need = dict.fromkeys([*board.colors, "grey"], 0)
    for route in routes:
        need[board.routes[route].color] += board.routes[route].length
    lacking = [max(need[color] - held, 0) for color, held in zip(board.colors, cards, strict=True)]
    return need["grey"] + sum(count**2 for count in lacking)


def test_the_plan_for_two_tickets_is_the_cheapest_of_all():
    board, rng, spaces = ENV.board, np.random.default_rng(0), atlas(ENV.board).routes
    best_plan, planned = jax.jit(functools.partial(plans.best_plan, board, plans.cheapest)), 0
    lengths = np.array([route.length for route in board.routes])
    for _ in range(40):
        order, cards = rng.permutation(16), rng.integers(0, 4, 4, dtype=np.int32)
        own, usable, held = order[:1], order[: rng.integers(7, 17)], rng.permutation(8)[:2]
        cars = np.int32(10 - lengths[own].sum())
        lists = [list(simple_paths(board, usable, *board.tickets[t][:2])) for t in held]
        unions = {(a | b) - set(own) for a, b in itertools.product(*lists)}
        costs = [cost(board, u, cards) for u in unions if lengths[list(u)].sum() <= cars]

        means = plans.Means(*(np.bitwise_or.reduce(spaces[r]) for r in (own, usable)), cars, cards)
        plan = best_plan(means, np.isin(np.arange(8), held))
        assert bool(plan.exists) == bool(costs)
        if costs:
            routes, planned = frozenset(np.flatnonzero(plan.routes)), planned + 1
            assert routes in unions
            assert cost(board, routes, cards) == min(costs)
            assert plan.length == lengths[list(routes)].sum()
    assert 10 < planned < 40


def test_they_refuse_power_grid():
    with pytest.raises(ValueError, match="the agent vote plays only Ticket to Ride"):
        HEURISTICS["vote"](pg.make())


def against_random(env, name, games):
    """The last states, and the agent's seats."""
    act, seats = HEURISTICS[name](env), np.arange(games) % env.num_players

    @jax.jit
    @jax.vmap
    def play(key, state, seat):
        ours, theirs = jax.random.split(key)
        is_ours = state.current_player == seat
        return env.step(
            state, jnp.where(is_ours, act(ours, state), env.random_action(theirs, state))
        )

    states = jax.vmap(env.init)(jax.random.split(jax.random.key(0), games))
    seeds = itertools.count(1)
    while not np.all(states.terminated):
        states = play(jax.random.split(jax.random.key(next(seeds)), games), states, seats)
        assert not np.any(states.illegal)
    return states, seats


@pytest.mark.slow
@pytest.mark.parametrize("name", WIN_RATES)
def test_the_win_rate_against_random_is_that_of_the_papers_engine(name):
    states, seats = against_random(ENV, name, 400)
    wins = np.asarray(states.winners) == np.eye(2, dtype=bool)[seats]
    assert wins.all(axis=1).mean() == pytest.approx(WIN_RATES[name], abs=0.06)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "seats"), [("base", 2), ("cf_random", 3), ("vote", 5)])
def test_on_usa_they_finish_most_tickets(name, seats):
    states, seats = against_random(ticket_to_ride.make("printed", "usa", seats), name, 16)
    done, left = (
        np.asarray(t)[np.arange(16), seats] for t in (states.done_tickets, states.open_tickets)
    )
    assert done.sum() > left.sum()
    assert np.asarray(states.winners)[np.arange(16), seats].mean() > 0.8
