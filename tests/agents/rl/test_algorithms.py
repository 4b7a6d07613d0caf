"""A user's algorithm, optimizer and records, and the baselines."""

import functools
import types

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import agents
from agents import rl
from agents.baselines.pqn import PQN
from agents.core.network import Output
from agents.runs import devices
from agents.runs.loop import Loop
from tests.games import Nim, Points, always

QUICK = {"num_envs": 64, "total_steps": 4000, "evaluations": 0, "stagger": False, "progress": False}
QUICK |= {"hidden": 8, "epochs": 1, "minibatch_size": 256, "precision": "float32"}


class Magnet(rl.PPO):
    def init_extra(self, params):
        return {"magnet": params, "updates": 0}

    def update_extra(self, extra, params):
        magnet = optax.incremental_update(params, extra["magnet"], 0.1)
        return {"magnet": magnet, "updates": extra["updates"] + 1}

    def loss(self, params, extra, batch):
        loss, metrics = super().loss(params, extra, batch)
        apply = functools.partial(self.network.apply, observation=batch.observation)
        kl = (
            batch.weight * apply(params).policy.kl_divergence(apply(extra["magnet"]).policy)
        ).mean()
        own = {"updates": extra["updates"], "stones": (batch.weight * batch.recorded).mean()}
        return loss + kl, metrics | own


class Reinforce:
    """It has no base class, and knows nothing of devices."""

    def __init__(self, network, rate=1.0):
        self.network, self.rate = network, rate

    def init(self, params):
        return ()

    def update(self, key, params, state, trajectories):
        (trajectory,) = trajectories

        def gain(params):
            policy = self.network.apply(params, trajectory.observation).policy
            paid = trajectory.rewards.sum(axis=-1) - 2
            return (trajectory.decided * paid * policy.log_prob(trajectory.action)).mean()

        value, slope = jax.value_and_grad(gain)(params)
        return jax.tree.map(lambda p, s: p + self.rate * s, params, slope), state, {"gain": value}


@pytest.mark.slow
def test_a_subclass_that_changes_nothing_gives_the_weights_of_ppo():
    runs = [agents.train(Nim(), algorithm=a, **QUICK) for a in (None, type("Same", (rl.PPO,), {}))]
    chex.assert_trees_all_equal(*(run.policy.params for run in runs))


@pytest.mark.slow
def test_an_algorithm_with_a_state_an_optimizer_and_a_record_resumes_exactly(tmp_path):
    own = {"algorithm": Magnet, "optimizer": optax.adamw(0.01), "record": lambda s, _: s.stones}
    settings = QUICK | own | {"num_seeds": 2, "scheme": "league", "turn_length": 2}

    def stop(row):
        if row["update"] == 2:
            raise KeyError

    with pytest.raises(KeyError):
        agents.train(Nim(), out=tmp_path, on_update=stop, **settings)
    for part in own:
        with pytest.raises(ValueError, match=f"has your own {part}"):
            agents.train(Nim(), out=tmp_path, resume=True, **own | {part: None})
    with pytest.raises(ValueError, match="cannot change `algorithm`"):
        agents.train(Nim(), out=tmp_path, resume=True, **own | {"algorithm": ppo_with()})
    resumed = agents.train(Nim(), out=tmp_path, resume=True, **own)
    whole = agents.train(Nim(), **settings)
    chex.assert_trees_all_equal(*([p.params for p in run.policies] for run in (resumed, whole)))
    assert [row["updates"] + 1 for row in resumed.metrics] == [r["update"] for r in whole.metrics]
    assert 4 < resumed.metrics[-1]["stones"] < 8
    assert agents.load(tmp_path, Nim()).params.keys() == {"params"}


@pytest.mark.slow
def test_any_class_learns_and_does_the_same_on_one_device_and_on_two(monkeypatch):
    settings = QUICK | {"algorithm": functools.partial(Reinforce, rate=2.0)}
    two = agents.train(Points(), **settings)
    monkeypatch.setattr(devices, "_FEWEST_SAMPLES", 10**6)
    one = agents.train(Points(), **settings)
    chex.assert_trees_all_close(one.policy.params, two.policy.params, atol=1e-5)
    assert two.metrics[0]["mean_return"] < 6.5 < 8 < two.metrics[-1]["mean_return"]


@pytest.mark.slow
def test_devices_that_disagree_stop_the_run():
    with pytest.raises(ValueError, match="devices reached different weights"):
        agents.train(
            Points(), algorithm=type("Split", (Reinforce,), {"splits_games": True}), **QUICK
        )


def ppo_with(**methods):
    return type("Mine", (rl.PPO,), methods)


def updating(update):
    return type("Mine", (Reinforce,), {"update": update})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"algorithm": "sac"}, "unknown algorithm 'sac'.*ppo, recurrent-ppo, mmd, pqn"),
        ({"algorithm": Reinforce(None)}, "must be a name or a class"),
        ({"algorithm": Nim}, "Nim lacks the methods update"),
        ({"algorithm": rl.RecurrentPPO}, "needs a network with a method initial_memory"),
        ({"algorithm": ppo_with(loss=lambda self, p, e, b: 0.0)}, r"must return \(loss, a dict"),
        ({"algorithm": ppo_with(loss=lambda self, p, e, b: (b.weight, {}))}, "loss must be one"),
        ({"algorithm": ppo_with(init_extra=lambda self, p: "text")}, "must be arrays, not 'text'"),
        ({"algorithm": ppo_with(update_extra=lambda self, e, p: p)}, "keep the structure of its"),
        ({"algorithm": ppo_with(init_params=lambda self, key, p: [p])}, r"return params \|"),
        ({"algorithm": updating(lambda self, params: 0)}, r"must take \(key, params, state, traj"),
        ({"algorithm": updating(lambda self, k, p, s, t: (p, s))}, "not a tuple of 2"),
        ({"algorithm": updating(lambda self, k, p, s, t: (p, s, {"seed": 1}))}, "metric 'seed'"),
        ({"optimizer": optax.adam}, "must be an Optax transformation"),
        ({"optimizer": "sgd"}, "muon, adam"),
        ({"algorithm": "pqn", "imitate": "random"}, "part of PPO's loss"),
        ({"optimizer": optax.sgd(1), "learning_rate": 0.1}, "put it in your `optimizer`"),
        ({"record": lambda state, seat: None}, "`record` must return arrays"),
    ],
)
def test_a_mistake_is_named_before_anything_compiles(keywords, message, monkeypatch):
    monkeypatch.delattr(Loop, "compile")
    with pytest.raises(ValueError, match=message):
        agents.train(Points(), num_envs=8, hidden=2, stagger=False, **keywords)


@functools.cache
def collected():
    """Games of five moves, of which the last pays nothing, against a rival that takes 3 points."""
    game = Points(turns=2)
    network = rl.network(game, hidden=4)
    own = {"stagger": False, "record": lambda state, seat: 10 * state.moves + seat}
    collector = rl.Collector(game, network, 2, opponents=always(1), **own)
    key = jax.random.key(0)
    params, collect = network.init(key), jax.jit(collector.collect, static_argnums=3)
    return network, params, jax.device_get(collect(key, params, collector.init(key), 6)[1])


def test_the_collector_asks_only_the_learner_and_notes_who_was_paid():
    *_, trajectory = collected()
    # In game 0 the learner has seat 0, and decides at the moves 0, 2 and 4.
    assert trajectory.recorded[:, 0].tolist() == [0, 20, 40, 50, 0, 20, 40]
    assert trajectory.decided[:, 0].tolist() == [1, 1, 1, 0, 1, 1, 0]
    assert trajectory.terminated[:, 0].tolist() == [0, 0, 0, 1, 0, 0, 0]
    own = 1 + 2 * trajectory.action[:2, 0]
    assert trajectory.rewards[:3, 0].tolist() == [[own[0], 3], [own[1], 3], [0, 0]]
    _, targets = rl.gae(trajectory, gamma=1.0, gae_lambda=1.0)
    np.testing.assert_allclose(targets[0, 0], [own.sum(), 6], atol=1e-5)


def test_a_game_that_ends_with_the_rollout_says_so():
    game = Points(turns=2)
    network, key = rl.network(game, hidden=4), jax.random.key(0)
    collector = rl.Collector(game, network, 32, opponents=always(1), stagger=False)
    _, trajectory = collector.collect(key, network.init(key), collector.init(key), 3)
    assert trajectory.terminated[-1].any()
    np.testing.assert_array_equal(trajectory.finished, trajectory.terminated)


def test_the_stagger_spreads_games_of_one_length_over_all_stages_and_cuts_each_at_most_once():
    game, key = Points(turns=7), jax.random.key(0)
    network = rl.network(game, hidden=4)
    collector = rl.Collector(game, network, 256, record=lambda state, _: state.moves)
    _, rows = collector.collect(key, network.init(key), collector.init(key), 300)
    cuts = (rows.finished & ~rows.terminated).sum(axis=0)
    assert set(cuts.tolist()) == {0, 1}  # a cut that falls on a game's end changes nothing
    assert len(set(rows.recorded[0].tolist())) == 1
    assert len(set(rows.recorded[-1].tolist())) >= 14


def test_a_game_that_the_stagger_cuts_is_no_result():
    settings = QUICK | {"stagger": True, "hidden": 4, "total_steps": 10_000}
    rows = agents.train(Points(turns=7), **settings).metrics
    assert sum(row["games"] for row in rows) > 500
    assert sum(row["truncated"] for row in rows) == 0


def test_the_importance_of_a_sample_weighs_its_error_but_leaves_its_q_value_alone():
    output = Output(jnp.array([[0.0, 20.0]]), jnp.array([[3.0]]))
    pqn = PQN(types.SimpleNamespace(apply=lambda *_: output), None, None)
    twice, action, target = jnp.array([2.0]), jnp.array([0]), jnp.array([[0.0]])
    batch = rl.Batch(None, action, None, None, target, weight=twice, value_weight=twice)
    assert pqn.loss(None, batch)[0] == pytest.approx(2 * (3 - 1) ** 2)


@pytest.mark.parametrize(
    ("own_values", "expected"), [(False, [0, 0.5, 0, 0.25]), (True, [0, 0, 0.5, 0])]
)
def test_a_target_bootstraps_from_the_next_row_or_from_the_seats_own(own_values, expected):
    *_, trajectory = collected()
    yes = np.ones_like(trajectory.decided)
    in_turn = trajectory._replace(
        seat=yes * np.arange(7)[:, None] % 2, decided=yes, self_play=yes, finished=~yes
    )

    def first_target(values):
        return rl.gae(in_turn._replace(values=values), 1.0, 0.5, own_values)[1][0, 0, 0]

    slopes = jax.grad(first_target)(trajectory.values)
    assert slopes[:4, 0, 0].tolist() == expected


def test_a_return_is_bootstrapped_where_the_game_outlasts_the_rollout():
    *_, trajectory = collected()
    guesses = 100.0 * np.arange(7)[:, None] + np.zeros(2)
    final = trajectory.recorded_by_seat
    found = rl.returns(trajectory, guesses, rewards=1, final=final, gae_lambda=0.5)[:, 0]
    second = 1 + (200 + 51) / 2
    assert found[:3].tolist() == [1 + (100 + second) / 2, second, 1 + 50]
    assert found[4:6].tolist() == [1 + 500, 500]


def test_the_policy_of_a_loop_is_saved_and_plays(tmp_path):
    network, params, trajectory = collected()
    policy, game = rl.policy(network, params | {"head": jnp.ones(2)}), network.specs[0].game
    policy.save(tmp_path / "mine")
    with pytest.raises(FileExistsError):
        policy.save(tmp_path / "mine")
    odds, _ = agents.load(tmp_path / "mine", game).judge(game.init(None))
    expected = network.apply(params, trajectory.observation).policy.probs[0, 0]
    np.testing.assert_allclose(odds, expected, atol=1e-3)
    with pytest.raises(ValueError, match="not of this network"):
        rl.policy(network, {})
