import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from tests.helpers import each, one

ROUND = 12  # moves in a round of three players who only pass


@pytest.fixture(scope="module")
def games():
    return pg.BatchEnv(pg.make(num_players=3, max_rounds=1), 8)


def test_a_finished_game_is_handed_back_and_replaced_by_an_independent_clean_one(games):
    env, step = games.env, jax.jit(games.step)
    batch, setups = games.init(jax.random.key(0)), []
    for _ in range(3):
        for state in each(batch.states):
            setups.append(env.setup(state))
            chex.assert_trees_all_equal(state, env.from_setup(setups[-1]))
        for _ in range(ROUND):
            batch, reached = step(batch, jnp.zeros(8, jnp.int32))
        assert reached.truncated.all()
        assert (reached.money == 60).all()
    assert len({str(setup) for setup in setups}) == 24


def test_a_slots_next_game_does_not_depend_on_when_others_end(games):
    restart, first = jax.jit(games.restart), games.init(jax.random.key(0))
    early = restart(restart(first, jnp.arange(8) == 0), jnp.arange(8) <= 1)
    late = restart(first, jnp.arange(8) == 1)
    chex.assert_trees_all_equal(one(early.states, 1), one(late.states, 1))
    chex.assert_trees_all_equal(one(early.states, 2), one(first.states, 2))


def test_a_rollout_records_every_move_and_each_games_result():
    games = pg.BatchEnv(pg.make(num_players=3), 16)

    def act(key, state):
        return games.env.random_action(key, state), state.round

    rollout = jax.jit(lambda key: games.rollout(key, games.init(key), act, 1500))
    _, moves = jax.device_get(rollout(jax.random.key(0)))
    chex.assert_shape([moves["action"], moves["extra"]], (1500, 16))
    ended = moves["terminated"]
    assert ended.sum(axis=0).min() >= 2
    assert not moves["illegal"].any()
    assert not moves["rewards"][~ended].any()
    assert (moves["rewards"][ended].max(axis=1) > 0).all()
    np.testing.assert_allclose(moves["rewards"].sum(axis=2), 0, atol=1e-6)
    assert (moves["extra"][1:][ended[:-1]] == 1).all()


def test_bad_sizes_are_refused(games):
    with pytest.raises(ValueError, match=r"num_envs.*not 0"):
        pg.BatchEnv(games.env, 0)
    with pytest.raises(ValueError, match="shape"):
        games.step(jax.eval_shape(games.init, jax.random.key(0)), jnp.zeros(3, jnp.int32))
