"""The trainer's parts."""

import types

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

from agents import rl
from agents.core.network import Observation, Output
from agents.networks.sampling import sample
from agents.rl import minibatches
from agents.rl.advantages import advantages, filled_values
from agents.rl.config import Config
from agents.rl.imitation import NO_CHOICE
from agents.rl.in_progress import Players
from agents.rl.trajectory import rotate
from agents.run_setup import RunSetup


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


def test_a_network_that_values_only_the_mover_gives_each_seat_the_usual_advantages():
    movers, rewards = [0, 1, 1, 0], jnp.array([[1, 0], [2, 0], [0, 0], [0, 0]], jnp.float32)
    values = jnp.array([[0.5, 99], [99, 0], [99, 0], [4, 99], [8, 0]])
    filled = filled_values(rewards, values, jnp.array(movers)[:, None] == jnp.arange(2))
    found = estimate(rewards, filled, movers, gamma=1, gae_lambda=0.5)
    assert found[[0, 3], 0].tolist() == [(3 + 4 - 0.5) + 0.5 * (8 - 4), 8 - 4]


def loss(logits, weight=1.0, teacher_choice=NO_CHOICE, steps=0, **settings):
    batch = rl.Batch(
        observation=Observation({}, jnp.array([[True, True, False]])),
        action=jnp.array([0]),
        log_prob=jnp.log(jnp.array([0.25])),
        advantage=jnp.array([2.0]),
        targets=jnp.array([[1.0]]),
        weight=jnp.array([weight]),
        value_weight=jnp.ones(1),
        teacher_action=jnp.array([teacher_choice]),
    )
    config = Config(**{"value_coef": 0.5, "entropy_coef": 0.01, "imitate": ""} | settings)
    hyper = jax.tree.map(lambda x: x[0], config.hyperparameters([steps]))
    output = Output(jnp.array([logits]), jnp.array([[3.0, 99.0]]))
    return rl.PPO(types.SimpleNamespace(apply=lambda *_: output), None, hyper).loss({}, None, batch)


@pytest.mark.parametrize(("anneal", "expected"), [(False, [0.5] * 3), (True, [0.5, 0.125, 0])])
def test_the_entropy_bonus_falls_with_the_steps_only_if_asked(anneal, expected):
    config = Config(entropy_coef=0.5, anneal_entropy=anneal, total_steps=100)
    assert config.hyperparameters([0, 75, 120]).entropy_coef.tolist() == expected


def test_the_loss_clips_the_ratio_and_a_game_that_sat_out_teaches_only_values():
    logits = [0.0, 0.0, -1e8]
    total, terms = loss(logits)
    assert total == pytest.approx(-1.2 * 2 + 0.5 * 4 - 0.01 * np.log(2))
    assert terms["clip_fraction"] == 1
    assert loss(logits, weight=0.0)[0] == 0.5 * 4
    assert np.isfinite(jax.grad(lambda logits: loss(logits)[0])(logits)).all()


def test_the_teacher_takes_the_place_of_the_advantages_until_its_steps_are_over():
    def total(steps):
        settings = {"imitate": "expert", "imitation_steps": 10, "entropy_coef": 0, "value_coef": 0}
        return loss([0.0, np.log(3), -1e8], teacher_choice=1, steps=steps, **settings)[0]

    assert (total(9), total(10)) == pytest.approx((-np.log(0.75), -2))


def test_rewards_have_the_rest_of_the_loss_and_all_of_it_where_no_teacher_chose():
    def total(choice):
        settings = {"imitate": "expert", "imitation_weight": 0.25, "entropy_coef": 0}
        return loss([0.0, np.log(3), -1e8], teacher_choice=choice, value_coef=0, **settings)[0]

    assert (total(1), total(NO_CHOICE)) == pytest.approx((-0.25 * np.log(0.75) - 0.75 * 2, -2))


@pytest.mark.parametrize("places", [[0, 15, 16, 100, 177], [0, 1, 3, 7, 8]])
def test_sampling_follows_the_softmax_and_never_picks_an_illegal_action(places):
    chances = np.array([0.1, 0.2, 0.3, 0.15, 0.25])
    logits = jnp.full(places[-1] + 1, -1e8).at[np.array(places)].set(np.log(chances))
    keys = jax.random.split(jax.random.key(0), 20_000)
    drawn = np.bincount(jax.jit(jax.vmap(sample, (0, None)))(keys, logits))
    assert np.flatnonzero(drawn).tolist() == places
    assert stats.chisquare(drawn[places], 20_000 * chances).pvalue > 1e-4


@pytest.mark.parametrize("size", [4, 36])
def test_an_epoch_visits_every_sample_once_in_the_same_minibatches_on_any_devices(size):
    plan = minibatches.lay_out(
        Config(num_envs=12, rollout_length=6, minibatch_size=size, keep=1), [1]
    )

    def samples(numbers):
        priority = np.zeros((6, len(numbers)))
        rows = np.array(minibatches.draw_rows(jax.random.key(0), plan, priority, numbers)[0])
        return rows // len(numbers) * 12 + numbers[rows % len(numbers)]

    whole = samples(np.arange(12))
    assert whole.shape[1] == size
    assert sorted(whole.flat) == list(range(72)) != list(whole.flat)
    halves = np.hstack([samples(np.arange(6)), samples(np.arange(6, 12))])
    np.testing.assert_array_equal(np.sort(halves), np.sort(whole))


def test_decisions_are_drawn_in_proportion_to_their_odds():
    plan = minibatches.lay_out(Config(num_envs=512, rollout_length=4, keep=0.5), [1])
    priority = np.tile([[0.0], [1.0], [0.0], [1.0]], 512)
    rows = np.ravel(minibatches.draw_rows(jax.random.key(0), plan, priority, np.arange(512))[0])
    assert np.bincount(rows % 512).tolist() == [2] * 512
    assert (rows // 512 % 2).mean() == pytest.approx(2.25 / 2.5, abs=0.03)


def test_a_weighted_mean_over_the_kept_decisions_is_that_of_all():
    config, random = Config(num_envs=4096, rollout_length=32, keep=0.25), np.random.default_rng(0)
    advantage, chance = random.exponential(size=(33, 4096)), random.uniform(size=(33, 4096))
    ones = jnp.ones((33, 4096))
    batch = rl.Batch(None, ones, jnp.log(chance), jnp.array(advantage), ones, ones, ones)
    settings = types.SimpleNamespace(epochs=1, layout=minibatches.lay_out(config, [1]))
    algorithm = rl.Algorithm(None, optax.sgd(0.0), settings)

    def loss(params, batch):
        return 0 * params["w"], {
            "drawn": batch.advantage.mean(),
            "weighted": (batch.weight * batch.advantage).mean(),
            "values": (batch.value_weight * batch.advantage).mean(),
        }

    params, games = {"w": jnp.zeros(())}, [types.SimpleNamespace(game=np.arange(4096)[None])]
    *_, means = algorithm.sgd_epochs(
        jax.random.key(0), loss, params, algorithm.init(params), games, [batch]
    )
    assert means["drawn"] > 1.5
    assert [means["weighted"], means["values"]] == pytest.approx([1, 1], abs=0.02)


def test_the_numbers_of_players_share_the_games():
    assert minibatches.lay_out(Config(), [2, 1, 1]).games == [2048, 1024, 1024]
    assert minibatches.lay_out(Config(), [1, 1, 1]).games == [1344] * 3


def test_values_are_turned_between_seats_and_the_observers_view():
    by_seat, seat = jnp.array([[10, 11, 12]]), jnp.array([2])
    assert rotate(by_seat, seat).tolist() == [[12, 10, 11]]
    assert rotate(rotate(by_seat, seat), -seat).tolist() == by_seat.tolist()


@pytest.mark.slow
def test_against_opponents_only_the_learner_decides_and_every_game_is_settled():
    settings = {"opponents": ["random"], "network": "flat", "hidden": [4], "imitate": ""}
    settings |= {"rollout_length": 400, "stagger": False, "max_wait": 0, "margin": 0}
    trainer = RunSetup(None, settings | {"num_players": 3, "num_envs": 3}, None).trainer()
    rollout, env, chances = trainer._rollouts[0], trainer.games[0].spec.game, jnp.array([0.0, 1.0])
    hyper = jax.tree.map(lambda x: x[0], trainer.config.hyperparameters([0]))

    @jax.jit
    def collect(key):
        players = Players(trainer.network.init(key), None, chances)
        return rollout.collect(key, players, hyper, rollout.start(key, 3, chances), 400)

    _, ticks, counts = jax.device_get(collect(jax.random.key(0)))
    to_move = ticks.observation.inputs[..., env.observation_names.index("seat_0.to_move")]
    assert (ticks.seat == np.arange(3)).all()
    assert (ticks.observation.allowed.sum(axis=-1) > 1)[ticks.decided].all()
    assert (to_move == 1)[ticks.decided].all()
    assert (counts.illegal, counts.games.tolist()) == (0, [0, ticks.finished.sum()])
    assert counts.games[1] >= 6
    assert counts.wins[1] == pytest.approx(
        (2 * ticks.rewards.trace(0, 1, 2).sum() + counts.games[1]) / 3
    )
    assert 0.25 < counts.steps / counts.moves < 0.42
    np.testing.assert_array_equal(ticks.rewards[:-2].any(axis=-1), ticks.finished[1:-1])
    assert not ticks.values[ticks.finished].any()


def test_the_papers_preset_has_the_papers_network():
    trainer = RunSetup(None, {"preset": "paper"}, None).trainer()
    layers = trainer.network.param_shapes["params"]
    weights = {name: layer["kernel"].shape for name, layer in layers.items()}
    assert weights["trunk_0"] == weights["value_trunk_0"] == (671, 256)
    assert (weights["trunk_1"], weights["logits"]) == ((256, 256), (256, 178))
    assert trainer.config.num_envs * trainer.config.rollout_length == 4096
