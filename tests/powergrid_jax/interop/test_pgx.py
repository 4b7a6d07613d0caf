"""The adapter with Pgx's interface."""

import functools

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pytest
from pgx.experimental import act_randomly, auto_reset

from powergrid_jax.interop import pgx as power_grid
from tests.helpers import Game

ENV = power_grid.env(num_players=3)


@functools.cache
def step():
    return jax.jit(ENV.step)


def about_to_end():
    game = Game("paper").at("run", step=2, cities=[17, 4], plants=[[11], [24]])
    return ENV.wrap(game.play("pass_round", "run_24", "pass_round").state)


@pytest.mark.parametrize(
    "env",
    [
        pytest.param(ENV, marks=pytest.mark.slow),
        pytest.param(power_grid.env(game="ticket-to-ride"), marks=pytest.mark.exhaustive),
    ],
)
def test_it_passes_pgxs_own_test_and_adds_no_game_to_pgx(monkeypatch, env):
    # In Pgx 2.6.0 the test draws a single game's action along an axis that only a batch has.
    draw = jax.jit(lambda key, mask: jax.random.categorical(key, jnp.log(1.0 * mask)))
    monkeypatch.setattr("pgx._src.api_test.act_randomly", draw)
    pgx.api_test(env, 1)
    assert isinstance(env, pgx.Env)
    assert env.id not in pgx.available_envs()


@pytest.mark.slow
@pytest.mark.parametrize("action", [1, -178, 1000])
def test_an_illegal_action_loses_the_game(action):
    state = ENV.init(jax.random.key(0))
    state = state.replace(legal_action_mask=state.legal_action_mask.at[-1].set(True))
    after = step()(state, jnp.int32(action), jax.random.PRNGKey(0))
    assert after.terminated
    assert after.legal_action_mask.all()
    assert after.rewards.tolist() == [
        -1 if seat == state.current_player else 2 for seat in range(3)
    ]


@pytest.mark.slow
def test_a_finished_game_pays_once():
    over = step()(about_to_end(), jnp.int32(0), jax.random.PRNGKey(0))
    later = step()(over, jnp.int32(5), jax.random.PRNGKey(0))
    assert (over.rewards.tolist(), later.rewards.tolist()) == ([-0.5, 1, -0.5], [0, 0, 0])
    assert later.terminated


@pytest.mark.exhaustive
def test_auto_reset_keeps_the_result_and_starts_a_new_game():
    play = jax.jit(jax.vmap(auto_reset(ENV.step, ENV.init)))
    keys = jax.random.split(jax.random.key(0), 1)
    state = play(jax.tree.map(lambda leaf: leaf[None], about_to_end()), jnp.zeros(1, int), keys)
    assert (state.terminated.item(), state.game.round.item()) == (True, 1)
    assert state.rewards.tolist() == [[-0.5, 1, -0.5]]
    state = play(state, act_randomly(keys[0], state.legal_action_mask), keys)
    assert (state.terminated.item(), state._step_count.item()) == (False, 1)


@pytest.mark.exhaustive
def test_mctx_searches_it_as_in_pgxs_examples():
    def logits(state):
        return jnp.where(state.legal_action_mask, 0, jnp.finfo(jnp.float32).min)

    def recurrent_fn(params, key, action, state):
        mover, state = state.current_player, jax.vmap(ENV.step)(state, action)
        reward = state.rewards[jnp.arange(len(mover)), mover]
        discount = jnp.where(state.terminated, 0.0, jnp.where(state.current_player == mover, 1, -1))
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits(state), value=0 * reward
        ), state

    game = Game("paper").at("run", step=2, cities=[17, 0, 4], plants=[[11], [], [24]])
    game.play("run_11", "pass_round", "pass_round")
    state = jax.tree.map(lambda leaf: leaf[None], ENV.wrap(game.state))
    root = mctx.RootFnOutput(prior_logits=logits(state), value=jnp.zeros(1), embedding=state)
    found = mctx.gumbel_muzero_policy(
        None, jax.random.key(0), root, recurrent_fn, 8, ~state.legal_action_mask, gumbel_scale=0
    )
    assert ENV.game.action_names[found.action.item()] == "run_24"


def test_a_state_has_the_fields_of_the_game(tmp_path):
    state = about_to_end()
    np.testing.assert_array_equal(state.observation, ENV.game.observe(state.game, 2))
    assert (state.current_player, state.env_id) == (2, ENV.id)
    assert (ENV.num_actions, ENV.observation_shape) == (178, state.observation.shape)
    assert ENV.wrap(ENV.game.step(state.game, 0)).legal_action_mask.all()
    jax.tree.map(lambda leaf: leaf[None], state).save_svg(tmp_path / "game.svg")
    assert (tmp_path / "game.svg").read_text(encoding="utf-8") == ENV.game.render(state.game)
