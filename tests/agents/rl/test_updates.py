"""The quick forms of an update give what the plain ones give."""

from concurrent.futures import ThreadPoolExecutor

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import powergrid_jax as pg
from agents.networks.products import product
from agents.rl import optimizers
from agents.run_setup import RunSetup
from agents.runs.update import Update
from powergrid_jax._xla.loops import gpu_forms
from tests.games import Nim

BY_OPTAX = {
    "muon": lambda decay: optax.contrib.muon(
        0.01, beta=0.9, consistent_rms=0.2, weight_decay=decay, adam_weight_decay=decay
    ),
    "adam": lambda decay: optax.adamw(0.01, eps=1e-5, weight_decay=decay),
}


def normal(seed, *shapes):
    random = np.random.default_rng(seed)
    return [jnp.asarray(random.standard_normal(shape, np.float32)) for shape in shapes]


@pytest.mark.parametrize(("name", "decay"), [("muon", 0), ("muon", 0.5), ("adam", 0.5)])
def test_the_optimisers_take_the_steps_of_optax(name, decay):
    shapes = (70, 60), (60,), (3, 7), (7, 7), (7, 1), (2, 3, 4), ()
    theirs = optax.chain(optax.clip_by_global_norm(0.5), BY_OPTAX[name](decay))
    found = []
    for optimizer in (getattr(optimizers, name)(0.01, weight_decay=decay), theirs):
        params, update = normal(0, *shapes), jax.jit(optimizer.update)
        state = optimizer.init(params)
        for seed, scale in enumerate([1, 1e-3, 1], start=1):  # the second is not clipped
            changes, state = update([scale * part for part in normal(seed, *shapes)], state, params)
            params = optax.apply_updates(params, changes)
        found.append(params)
    chex.assert_trees_all_close(*found, atol=1e-4, rtol=0)


def test_muon_bears_a_gradient_of_rank_one():
    left, right = normal(0, (128, 1), (1, 229))
    muon, gradient = optimizers.muon(1.0), [left @ right]
    (change,), _ = muon.update(gradient, muon.init(gradient))
    lengths = np.linalg.svd(change / (0.2 * 229**0.5), compute_uv=False)
    assert 0.6 < lengths[0] < 1.2
    assert lengths[1] < 0.05


@pytest.mark.parametrize("width", [3, 9])
@pytest.mark.parametrize(("dtype", "error"), [(jnp.float32, 1e-5), (jnp.bfloat16, 0.05)])
def test_the_product_and_its_slopes_are_the_plain_ones(dtype, error, width):
    inputs, weights, slope = normal(0, (4, 2, 5), (5, width), (4, 2, width))

    def both(multiply):
        result, backward = jax.vjp(multiply, inputs, weights)
        return result, backward(slope)

    found = jax.jit(lambda: both(lambda *factors: product(dtype, *factors)))()
    with jax.default_matmul_precision("highest"):
        chex.assert_trees_all_close(found, both(jnp.matmul), atol=error, rtol=0)


SHORT_GAMES = {"network": "flat", "hidden": 8, "stagger": False, "rollout_length": 40}


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        pytest.param(Nim(), {"stagger": False, "epochs": 1}, id="nim"),
        pytest.param(Nim(), {"opponents": "random"}, marks=pytest.mark.exhaustive),
        pytest.param(pg.make(max_rounds=1), SHORT_GAMES, marks=pytest.mark.exhaustive),
    ],
)
def test_an_update_in_the_forms_of_a_gpu_is_the_same(game, settings):
    trainer = RunSetup(game, settings | {"num_envs": 16, "precision": "float32"}, None).trainer()
    found = []
    for forms in (False, True):
        state = trainer.init()
        with gpu_forms(forms):
            update = Update(trainer)
            update.compile(ThreadPoolExecutor())
        update.wait()
        state, metrics = update(state, trainer.config.hyperparameters([0]))
        found.append((state.params, state.games[0].batch.states.legal_action_mask, metrics))
    chex.assert_trees_all_close(*found, atol=1e-4)
    assert metrics["games"].sum() > 16
