"""The forms for a GPU, run here, give what the CPU's give."""

import functools
import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax._xla.columns import as_float16_rows
from powergrid_jax._xla.loops import gpu_forms, least, repeat, smallest
from powergrid_jax.core import batch
from powergrid_jax.core.wrapper import EnvWrapper
from tests.games import Nim
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS
from tests.variants import only

MOST_DRAWS = [("classic", "china"), ("recharged", "benelux"), ("classic", "spain-portugal")]
OTHER_GAMES = [
    pytest.param(game, marks=pytest.mark.exhaustive)
    for game in itertools.product(["classic", "recharged"], PRINTED_BOARDS + LATER_BOARDS)
    if game not in MOST_DRAWS
]


def in_both_forms(function, *arguments):
    found = []
    for forms in (False, True):
        with gpu_forms(forms):
            found.append(jax.jit(function)(*arguments))
    return found


def play_twice(games, act, moves):
    """The second rollout shows that the first leaves the batch fit to go on."""

    def rollout(batch, key):
        return games.rollout(key, batch, act, moves)

    def play(key):
        last, records = jax.lax.scan(rollout, games.init(key), jax.random.split(key))
        last = games.restart(last, jnp.ones(games.num_envs, bool))
        return [leaf for leaf in jax.tree.leaves(last.states) if leaf.dtype != key.dtype], records

    on_cpu, on_gpu = in_both_forms(play, jax.random.key(0))
    chex.assert_trees_all_equal(on_cpu, on_gpu)
    chex.assert_trees_all_equal_dtypes(on_cpu, on_gpu)
    return on_gpu[1]


@pytest.mark.parametrize("start", [None, lambda key: Nim().at(jax.random.randint(key, (), 1, 3))])
def test_a_users_games_are_the_same_though_a_slot_ends_many_in_a_block(start, monkeypatch):
    monkeypatch.setattr(batch, "_LONGEST_BLOCK", 10)
    wrapper = EnvWrapper(Nim(), start)

    def act(key, state):
        return wrapper.random_action(key, state), (state.stones, jnp.full((2, 20), 0.1))

    records = play_twice(pg.BatchEnv(wrapper, 5), act, 23)  # a prime, so a short block is left
    assert records["terminated"][0, :10].sum(axis=0).max() >= 2


@pytest.mark.slow
def test_so_are_the_shortest_games_of_power_grid():
    games = pg.BatchEnv(pg.make(num_players=3, max_rounds=1), 8)
    records = play_twice(games, lambda key, state: jnp.int32(0), 40)
    assert records["truncated"].sum() == 8 * (80 // 12)


@pytest.mark.slow
@pytest.mark.parametrize("game", [*only(MOST_DRAWS[:1], MOST_DRAWS), *OTHER_GAMES], ids=" ".join)
def test_and_whole_games_on_each_board(game):
    env = pg.make(*game, 3)

    def eager_builder(key, state):  # so that plants become obsolete
        action, last = env.random_action(key, state), env.nth_legal_action(state, 1)
        return jnp.where(state.task == pg.TASKS.index("build"), last, action)

    records = play_twice(pg.BatchEnv(env, 64), eager_builder, 640)
    ends = np.argwhere((records["terminated"] | records["truncated"]).reshape(-1, 64))
    assert ends[:, 0].min() >= EnvWrapper(env).shortest_game
    jax.clear_caches()


def test_a_rollout_traces_the_users_functions_once():
    games, traces = pg.BatchEnv(Nim(), 4), []

    def act(key, state):
        traces.append(state)
        return jnp.int32(0)

    jax.eval_shape(lambda key: games.rollout(key, games.init(key), act, 67), jax.random.key(0))
    assert len(traces) == 1


def test_repeating_keeps_every_type():
    first = jnp.arange(4, dtype=jnp.uint32) - 9, jnp.ones((4, 2), jnp.int8), jnp.full(4, 0.3)

    def doubled(tree):
        return jax.tree.map(lambda leaf: leaf + leaf, tree)

    for found in in_both_forms(lambda tree: repeat(5, doubled, tree, 4), first):
        chex.assert_trees_all_equal(found, jax.tree.map(lambda leaf: leaf * 32, first), strict=True)


def test_the_smallest_come_in_order_and_then_the_filler():
    for found in in_both_forms(lambda values: smallest(values, 4, 99), jnp.array([5, -3, 2])):
        assert found.tolist() == [-3, 2, 5, 99]


@pytest.mark.parametrize("size", [1, 32, 33, 47, 49, 100])
def test_the_least_is_found_wherever_it_stands(size):
    np.testing.assert_array_equal(least(5 - 2 * jnp.eye(size, dtype=int)), [3] * size)


@pytest.mark.parametrize(("count", "shape"), [(1, ()), (4, (3,)), (5, (8,))])
def test_columns_become_the_rows_that_a_plain_stack_gives(count, shape):
    values = np.random.default_rng(0).standard_normal((2, 12, count, *shape), np.float32)

    def rows(join, own):
        return join([*own, jnp.full(shape, 0.1)]).astype(jnp.float16)

    found, expected = (
        jax.jit(jax.vmap(jax.vmap(functools.partial(rows, join))))(values)
        for join in (as_float16_rows, functools.partial(jnp.stack, axis=-1))
    )
    np.testing.assert_array_equal(found, expected)
