"""Random games, against a plain model of the rules, and in batches."""

import functools

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride
from powergrid_jax._xla.loops import gpu_forms
from powergrid_jax._xla.packed import Bits, PerSeat
from powergrid_jax.ticket_to_ride import lines
from tests.powergrid_jax.ticket_to_ride.model import Model, longest_line
from tests.powergrid_jax.ticket_to_ride.tables import BARE, YARD, random_game
from tests.variants import only

# Players who hoard cards or tickets empty the piles.
STYLES = [None, {"claim": 1e-4}, {"claim": 0.02, "draw_tickets": 20}, {"draw_tickets": 0.01}]
TABLES = {
    "small": ("printed", "small", 2, {}),
    "usa": ("printed", "usa", 2, {}),
    "usa for three": ("printed", "usa", 3, {}),
    "usa for five": ("printed", "usa", 5, {}),
    "bare": ("printed", BARE | {"cars": 4, "wild_cards": 4, "cards_per_color": 5}, 2, {}),
    "endless": ("printed", "small", 2, {"endless_piles": True, "max_turns": 40}),
    "few turns": ("paper", "small", 2, {"max_turns": 17, "longest_bonus": 3}),
    "wide offers": ("engine", "usa", 4, {"tickets_dealt": 5, "longest_bonus": 10, "max_turns": 60}),
}


def check_against_the_model(env, games):
    for seed in range(games):
        states, actions = random_game(env, seed, STYLES[seed % len(STYLES)])
        model = Model(env, env.setup(states[0], actions))
        for state, action in zip(states, actions, strict=False):
            assert env.position(state) == model.position(), seed
            assert int(state.current_player) == model.mover
            legal = np.flatnonzero(state.legal_action_mask)
            assert {env.action_names[a] for a in legal} == set(model.moves()), seed
            model.play(env.action_names[action])
        assert env.position(states[-1]) == model.position(), seed
        assert env.winners(states[-1]) == model.winners()
        assert len(actions) >= env._shortest_game


@pytest.mark.slow
@pytest.mark.parametrize("table", only(["usa for five", "endless", "wide offers"], TABLES))
def test_random_games_agree_with_a_plain_model(table):
    rules, board, seats, options = TABLES[table]
    env = ticket_to_ride.make(rules, board, seats, **options)
    check_against_the_model(env, 3 if board == "usa" else 16)


def networks(env, count, most_routes):
    """Each grows from a route, mostly by neighbours, so that it has forks and loops."""
    rng, routes = np.random.default_rng(0), env.board.routes
    for _ in range(count):
        owned, cars = [], env.board.cars
        for _ in range(rng.integers(0, 20)):
            cities = {city for route in owned for city in routes[route][:2]}
            odds = np.array([20.0 ** len(cities & set(r[:2])) / r.length**2 for r in routes])
            odds[owned] = 0
            route = int(rng.choice(len(routes), p=odds / odds.sum()))
            if routes[route].length <= cars and len(owned) < most_routes:
                owned, cars = [*owned, route], cars - routes[route].length
        yield owned


@pytest.mark.parametrize("on_gpu", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_the_longest_line_agrees_with_brute_force_and_only_wanted_games_get_one(on_gpu):
    env = ticket_to_ride.make("printed", "usa")
    # In the form for a GPU, a CPU is slow.
    owned, size = list(networks(env, 60, 7 if on_gpu else 13)), len(env.board.routes)
    expected = np.array([longest_line([env.board.routes[r] for r in own]) for own in owned])
    sums = np.array([sum(env.board.routes[r].length for r in own) for own in owned])
    assert (expected < sums).sum() > 10
    words = np.array([Bits.of(own, size).words for own in owned]).reshape(5, 6, 2, -1)
    routes = PerSeat(tuple(Bits(tuple(np.moveaxis(words[:, :, s], -1, 0)), size) for s in (0, 1)))
    wanted = np.arange(30).reshape(5, 6) % 7 > 0
    with gpu_forms(on_gpu):
        search = jax.vmap(jax.vmap(functools.partial(lines.longest_lines, env._rules)))
        found = jax.jit(search)(routes, wanted)
    np.testing.assert_array_equal(found, expected.reshape(5, 6, 2) * wanted[..., None])


@pytest.mark.slow
def test_a_batch_plays_the_same_games_in_the_forms_for_a_gpu():
    env = ticket_to_ride.make("printed", YARD | {"cards_per_color": 4, "wild_cards": 7})
    games, key = pg.BatchEnv(env, 16), jax.random.key(0)

    def play():
        return games.rollout(key, games.init(key), env.random_action, 60)[1]

    on_cpu = jax.jit(play)()
    with gpu_forms(True):
        jax.tree.map(np.testing.assert_array_equal, jax.jit(lambda: play())(), on_cpu)
    assert on_cpu["terminated"].sum() > 16
    assert not on_cpu["illegal"].any()
    np.testing.assert_array_equal(on_cpu["rewards"].sum(axis=-1), 0)
    assert not on_cpu["rewards"][~on_cpu["terminated"]].any()
