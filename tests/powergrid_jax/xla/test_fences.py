"""Fences beside a user's code, and the switch that turns them off."""

import json
import os
import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from powergrid_jax._xla.fences import SWITCH, fence, fenced
from powergrid_jax._xla.kernels import one_kernel
from tests.helpers import Game
from tests.paths import FIXTURES, ROOT


def loss(weights, count, keep):
    weights, count, unused = keep((weights, count, jnp.ones(2)))
    return jax.nn.relu(weights * count).sum() ** 2 + unused.sum()


@pytest.mark.parametrize("wrap", [lambda function: function, fenced, one_kernel])
def test_a_fence_changes_no_derivative(wrap):
    weights = np.array([[-1.0, 2.0], [3.0, 0.5]], np.float32)

    def gradients(function):
        return jax.jit(jax.vmap(jax.grad(function)))(weights, np.array([2, 3], np.int32))

    expected = gradients(lambda *both: loss(*both, keep=lambda tree: tree))
    np.testing.assert_allclose(gradients(wrap(lambda *both: loss(*both, keep=fence))), expected)


def test_a_fence_can_be_transposed():
    transposed = jax.linear_transpose(lambda x: 3 * fence((x, jnp.ones(2)))[0], jnp.float32(1))
    assert transposed(jnp.float32(2)) == (6,)


def test_a_gradient_passes_beside_an_observation():
    game = Game("paper")
    seen = game.env.observe(game.state, 0)
    gradient = jax.grad(lambda weights: weights @ game.env.observe(game.state, 0))(seen * 0)
    np.testing.assert_array_equal(gradient, seen)


def test_keys_and_python_values_pass_a_fence():
    def step(key, count):
        state = fence({"key": key, "size": 3, "name": "nim", "count": count})
        assert (type(state["size"]), state["name"]) == (int, "nim")
        first, second = jax.random.split(state["key"])
        return first, jax.random.uniform(second, (state["size"],)) + state["count"]

    keys, counts = jax.random.split(jax.random.key(0), 2), np.arange(2)
    ours = jax.jit(jax.vmap(fenced(step)))(keys, counts)
    assert (ours[0][1] == step(keys[1], 1)[0]).all()
    chex.assert_trees_all_close(ours[1][1], step(keys[1], 1)[1])


def test_a_fenced_function_keeps_its_effects():
    noted = []

    def talks(x):
        for _ in range(2):
            jax.debug.callback(noted.append, x)
        return x + 1

    jax.jit(fenced(talks))(1)
    jax.effects_barrier()
    assert noted == [1, 1]


@pytest.mark.slow
def test_the_same_game_is_played_with_the_switch_off():
    code = """if True:
        import json, sys, jax, powergrid_jax as pg
        from powergrid_jax._xla.kernels import one_kernel
        sys.modules["jax.experimental.xla_metadata"] = None
        game = pg.load_game(sys.argv[1])
        program = jax.jit(one_kernel(game.env.step)).lower(game.last_state, 0).as_text()
        assert "optimization_barrier" not in program and "xla_cpu" not in program
        print(json.dumps(game.env.position(game.last_state)))
    """
    path = FIXTURES / "game-v1.json"
    command = [sys.executable, "-c", code, str(path)]
    output = subprocess.check_output(command, env=os.environ | {SWITCH: "0"}, cwd=ROOT)
    assert json.loads(output) == json.loads(path.read_text())["result"]["position"]
    assert f"`{SWITCH}=0`" in (ROOT / "docs" / "interface.md").read_text(encoding="utf-8")
