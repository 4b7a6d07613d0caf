"""The paper's heuristic, OSLA and MCTS."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import agents
from agents.games import spec_for
from agents.games.power_grid.heuristic import leader_heuristic
from agents.games.power_grid.spec import PowerGrid
from agents.search import mcts
from agents.search.mcts import Mcts
from agents.search.sparse import call_if, change_if
from agents.search.ties import noisy_best
from powergrid_jax._xla.kernels import one_kernel
from powergrid_jax._xla.loops import gpu_forms
from tests.games import Nim
from tests.helpers import Game, random_states


def copies(state, count):
    return jax.tree.map(lambda leaf: jnp.stack([leaf] * count), state)


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def last_turn():
    """Seat 2 ends the game, and wins only if it runs both its plants."""
    game = Game("paper").at("run", step=3, cities=[17, [], 9], plants=[[31], [], [24, 17]])
    return game.play("run_31", "pass_round", "pass_round")


def test_the_heuristic_weighs_leads_and_deficits():
    game = Game("paper").set(cities=[2], money=[49], plants=[[35]], fuel=[{"gas": 4}])
    leads = 0.4 * 1.2 * (1 - math.exp(-2)) + 0.15 * 1.2 * (1 - math.exp(-5))
    expected = (2 + leads - 0.1 * 2 * (1 - math.exp(-1))) / 3.2
    assert leader_heuristic(game.env, game.state)[0] == pytest.approx(expected)


def test_only_a_sole_winner_has_a_positive_value():
    won, tied = last_turn().finish_phase(), Game("paper").at("run", cities=[17]).finish_phase()
    assert leader_heuristic(won.env, won.state).tolist() == [1, -1, -1]
    assert leader_heuristic(tied.env, tied.state).tolist() == [-1, -1, -1]


def test_ties_break_evenly_and_real_differences_never():
    values = jnp.array([0.6, 0.6, 0.5999, 0.6, 0.9])
    counts = np.bincount(jax.vmap(noisy_best, (0, None, None))(keys(3000), values, 4), minlength=5)
    np.testing.assert_allclose(counts / 3000, [1 / 3, 1 / 3, 0, 1 / 3, 0], atol=0.03)
    assert counts[2] == counts[4] == 0


def test_work_on_some_games_is_the_same_one_by_one_as_all_at_once():
    def work(wanted, row, index):
        for how in ("add", "min", "set"):
            row = change_if(wanted, how, row, index, row[0] - 7)
            index = call_if(wanted, index, lambda index: (index + 1) % 4, index)
        return row, index

    games = np.array([1, 0, 0, 1, 1], bool), jnp.arange(20).reshape(5, 4), jnp.arange(5) % 4
    each = jax.tree.map(lambda *rows: np.stack(rows), *map(work, *games))
    unused = jnp.zeros(3)  # such an input must not stop XLA
    joined = jax.jit(one_kernel(lambda games, unused: (unused + 1, jax.vmap(work)(*games))))
    np.testing.assert_equal(jax.device_get(jax.jit(lambda *a: joined(*a)[1])(games, unused)), each)
    assert (each[0] != games[1]).any(axis=1).tolist() == games[0].tolist()


def test_osla_takes_the_best_immediate_value():
    game = Game("paper").at("buy", plants=[[], [], [20]], money=[0, 0, 400])
    action = agents.load("osla", game.env)(jax.random.key(0), game.state)
    assert game.env.action_names[action] == "buy_coal_6"


@pytest.mark.parametrize("rollouts", [True, False])
def test_a_search_keeps_to_its_budget_and_its_tree_adds_up(rollouts):
    env, states = random_states(num_players=3)
    states = jax.tree.map(lambda leaf: leaf[:512:8], states)
    wanted = (np.arange(64) % 4 > 0) & ~np.asarray(states.terminated)
    search = jax.device_get(
        jax.jit(Mcts(PowerGrid(env), 900, rollouts=rollouts).search)(keys(64), states, wanted)
    )
    assert not search.moves[~wanted].any()
    assert (900 < search.moves[wanted]).all()
    assert (search.moves <= 900 + (1000 if rollouts else 0) + 50).all()
    for game in np.flatnonzero(wanted):
        visits, children = search.tree.visits[game], search.tree.children[game]
        assert (visits > 0).sum() <= search.iterations[game], "one new node for each iteration"
        parents = np.flatnonzero(children < len(visits))
        parents = parents[np.argsort(children[parents])]
        ends = [*children[parents[1:]], search.tree.size[game]]
        below = [
            visits[children[node] : end].sum() for node, end in zip(parents, ends, strict=True)
        ]
        assert below == [search.iterations[game], *(visits[parents[1:]] - 1)]


def test_mcts_finds_a_win_two_moves_deep_and_searches_only_where_it_is_to_move(monkeypatch):
    monkeypatch.setattr(mcts, "GAMES_AT_ONCE", 4)
    game = last_turn()
    act, to_move = jax.vmap(agents.load("mcts:budget=200", game.env)), np.arange(10) % 3 > 0
    for _ in range(2):
        names = np.array(game.env.action_names)[act(keys(10), copies(game.state, 10), to_move)]
        assert set(names[~to_move]) == {"pass_round"}
        assert set(names[to_move]) <= {"run_17", "run_24"}
        game.play(names[1])
    assert game.env.winners(game.play("pass_round").state) == [2]


def test_a_search_in_the_forms_of_a_gpu_builds_the_same_trees():
    states = jax.vmap(spec_for(Nim()).wrapper.init)(keys(5))
    found = []
    for forms in (False, True):
        with gpu_forms(forms):
            search = jax.jit(Mcts(spec_for(Nim()), budget=70).search)
            found.append(search(keys(5), states, np.arange(5) > 0))
    for part in ("tree", "moves", "iterations"):
        jax.tree.map(np.testing.assert_array_equal, *(getattr(search, part) for search in found))
    assert found[0].iterations[1:].min() > 5
