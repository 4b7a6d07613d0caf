"""A user's module either works, or is refused by name."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import agents
from agents.run_setup import RunSetup
from tests.games import Nim


class Seeded(nnx.Module):
    def __init__(self, num_actions, rngs, middle=lambda rngs: jnp.tanh):
        self.middle, self.layer = middle(rngs), nnx.Linear(12, num_actions + 1, rngs=rngs)

    def __call__(self, observation):
        outputs = self.layer(self.middle(observation))
        return outputs[1:], outputs[0]


class Unseeded(Seeded):
    def __init__(self, num_actions):
        super().__init__(num_actions, nnx.Rngs(0))


class Scaling(nnx.Module):
    def __init__(self, changes):
        self.scale, self.changes = nnx.Variable(jnp.ones(())), changes

    def __call__(self, observation):
        if self.changes:
            self.scale[...] += 1
        return self.scale[...] * observation


def with_nnx(middle):
    return functools.partial(Seeded, middle=middle)


def with_linen(middle):
    class Net(nn.Module):
        @nn.compact
        def __call__(self, observation):
            outputs = nn.Dense(4)(middle()(observation))
            return outputs[1:], outputs[0]

    return Net()


class Training(nn.Module):
    def __call__(self, observation, train):
        return observation[:3], observation[0]


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (with_nnx(lambda rngs: nnx.BatchNorm(12, rngs=rngs)), "keeps middle/mean, middle/var"),
        (with_nnx(lambda rngs: nnx.Dropout(0.5, rngs=rngs)), r"random numbers \(middle/rngs"),
        (with_nnx(lambda _: Scaling(changes=True)), "changes middle/scale"),
        (with_linen(lambda: nn.BatchNorm(use_running_average=False)), "keeps batch_stats"),
        (with_linen(lambda: nn.Dropout(0.5, deterministic=False)), r"random numbers \(Dropout_0"),
        (Training, "needs train too"),
    ],
)
def test_state_and_randomness_are_refused_by_name(network, message):
    with pytest.raises(ValueError, match=message):
        agents.train(Nim(), network=network)


@pytest.mark.parametrize(
    "network",
    [
        Unseeded,
        with_nnx(lambda _: Scaling(changes=False)),
        with_nnx(lambda rngs: nnx.Dropout(0.5, deterministic=True, rngs=rngs)),
    ],
)
def test_a_class_gets_the_games_sizes_and_may_hold_constants(network):
    trainer = RunSetup(Nim(), {"network": network}, None).trainer()
    assert trainer.network.param_shapes["layer"]["kernel"].shape == (12, 4)


@pytest.mark.parametrize("network", [Unseeded, Unseeded(3)])
def test_several_seeds_are_refused_where_all_would_start_alike(network):
    with pytest.raises(ValueError, match="all of `num_seeds` would start alike"):
        agents.train(Nim(), network=network, num_seeds=2)


def first_weights(network, **settings):
    given = {"network": network, "num_envs": 4, "stagger": False} | settings
    return jax.tree.leaves(RunSetup(Nim(), given, None).trainer().init().params)[-1]


def test_each_seed_has_its_own_first_weights():
    first, second = first_weights(Seeded, num_seeds=2)
    assert (first != second).all()
    np.testing.assert_allclose(first_weights(Seeded, seed=1)[0], second, atol=1e-6)


def test_several_seeds_need_no_batched_decomposition():
    """Several of those at once can wait for each other's threads for ever."""
    trainer = RunSetup(Nim(), {"num_seeds": 3}, None).trainer()
    program = trainer._init.lower(*trainer._init_arguments(None)).as_text()
    calls = [line for line in program.splitlines() if "geqrf" in line or "orgqr" in line]
    assert calls
    assert all('num_batch_dims = "0"' in call for call in calls)
