"""The trainer's parts."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import powergrid_jax as pg
from agents.network import Network, sample_action
from agents.policy import initial_params
from agents.ppo.advantages import advantages
from agents.ppo.config import PRESETS, Config
from agents.ppo.loss import Samples, ppo_loss
from agents.ppo.rollout import Rollout, rotate
from agents.ppo.trainer import Trainer, shuffled_rows


def estimate(rewards, values, movers, finished=(), **settings):
    rewards, values = jnp.array(rewards, jnp.float32), jnp.array(values, jnp.float32)
    decided = jnp.array(movers)[:, None] == jnp.arange(rewards.shape[1])
    return np.asarray(
        advantages(rewards, values, decided, np.isin(range(len(movers)), finished), **settings)
    )


def test_with_one_seat_the_advantages_are_the_usual_ones():
    found = estimate([[1], [2]], [[0.5], [1], [4]], [0, 0], gamma=0.5, gae_lambda=0.5)
    assert found[:, 0].tolist() == [(1 + 0.5 - 0.5) + 0.25 * 3, 2 + 2 - 1]


def test_a_seat_is_credited_up_to_its_own_next_decision_whatever_lies_between():
    def first(between):
        values = [[1, 0], [between, 0], [3, 0], [3, 0]]
        return estimate([[0, 0], [10, 0], [0, 0]], values, [0, 1, 0], gamma=1, gae_lambda=1)[0, 0]

    assert first(-50) == first(50) == 10 + 3 - 1


def test_a_seat_gets_its_result_when_another_ends_the_game_and_nothing_from_the_next():
    rewards, values = [[0, 0], [-1, 1], [0, 0], [9, 9]], [[0.5, 0], [0, 0], [0, 0], [7, 7], [7, 7]]
    found = estimate(rewards, values, [0, 1, -1, 0], finished=[2], gamma=1, gae_lambda=1)
    assert (found[0, 0], found[1, 1]) == (-1.5, 1)


def test_advantages_bootstrap_through_a_truncation():
    found = estimate(
        [[0], [0], [9]], [[1], [4], [7], [7]], [0, -1, 0], finished=[1], gamma=0.5, gae_lambda=1
    )
    assert found[:2, 0].tolist() == [0.5 * 4 - 1, 0]


def test_the_loss_clips_the_ratio_and_ignores_games_that_sat_out():
    def loss(logits, weight):
        samples = Samples(
            observation=None,
            legal=jnp.array([[True, True, False]]),
            action=jnp.array([0]),
            log_prob=jnp.log(jnp.array([0.25])),
            advantage=jnp.array([2.0]),
            targets=jnp.array([[1.0]]),
            weight=jnp.array([weight]),
        )
        return ppo_loss(Config(), logits, jnp.array([[3.0, 99.0]]), samples)

    logits = jnp.array([[0.0, 0.0, -1e8]])
    total, terms = loss(logits, 1.0)
    assert total == pytest.approx(-1.2 * 2 + 0.5 * 4 - 0.01 * np.log(2))
    assert terms["clip_fraction"] == 1
    assert loss(logits, 0.0)[0] == 0
    assert np.isfinite(jax.grad(lambda logits: loss(logits, 1.0)[0])(logits)).all()


def test_sampling_follows_the_softmax_and_never_picks_an_illegal_action():
    chances = {0: 0.1, 15: 0.2, 16: 0.3, 100: 0.15, 177: 0.25}
    logits = jnp.full(178, -1e8).at[np.array(list(chances))].set(np.log(list(chances.values())))
    drawn = np.bincount(sample_action(jax.random.key(0), jnp.tile(logits, (20_000, 1))))
    assert np.flatnonzero(drawn).tolist() == list(chances)
    assert (
        stats.chisquare(drawn[list(chances)], 20_000 * np.array(list(chances.values()))).pvalue
        > 1e-4
    )


def test_an_epoch_visits_every_sample_once():
    rows = shuffled_rows(jax.random.key(0), 5, 12).tolist()
    assert sorted(rows) == list(range(60)) != rows


def test_values_are_turned_between_seats_and_the_observers_view():
    by_seat, seat = jnp.array([[10, 11, 12]]), jnp.array([2])
    assert rotate(by_seat, seat).tolist() == [[12, 10, 11]]
    assert rotate(rotate(by_seat, seat), -seat).tolist() == by_seat.tolist()


@pytest.mark.slow
def test_against_opponents_only_the_learner_decides_and_every_game_is_settled():
    env, config = pg.make(num_players=3), Config(rollout_length=400, stagger=False, max_wait=0)
    network = Network(env.num_actions, (4,), "relu", True)
    rollout = Rollout(config, pg.BatchEnv(env, 3), network, [env.random_action] * 2)

    @jax.jit
    def collect(key):
        return rollout.collect(
            key, initial_params(network, env, key), rollout.start(key, jnp.arange(3))
        )

    _, ticks, _, counts = jax.device_get(collect(jax.random.key(0)))
    assert (ticks.seat == np.arange(3)).all()
    assert (ticks.legal.sum(axis=-1) > 1)[ticks.decided].all()
    assert (ticks.observation[..., env.observation_names.index("seat_0.to_move")] == 1)[
        ticks.decided
    ].all()
    assert (counts.illegal, counts.games) == (0, ticks.finished.sum())
    assert counts.games >= 6
    assert 0.25 < counts.steps / counts.moves < 0.42
    np.testing.assert_array_equal(ticks.rewards[:-1].any(axis=-1), ticks.finished[1:])
    assert not ticks.values[ticks.finished].any()


def test_the_papers_preset_has_the_papers_network():
    trainer = Trainer(Config(**PRESETS["paper"]))
    weights = {
        name: layer["kernel"].shape for name, layer in trainer.shapes().params["params"].items()
    }
    assert weights["trunk_0"] == weights["value_trunk_0"] == (671, 256)
    assert (weights["trunk_1"], weights["logits"]) == ((256, 256), (256, 178))
    assert trainer.config.num_envs * trainer.config.rollout_length == 4096
