"""What a GPU would run. Lowering needs no GPU."""

import re

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.run_setup import RunSetup
from agents.runs.update import Update
from powergrid_jax._xla.loops import gpu_forms
from tests.games import Nim


def lowered(function, *arguments, platform="cuda"):
    return jax.export.export(function, platforms=[platform])(*arguments).mlir_module()


def assert_fit_for_a_gpu(program):
    assert "optimization_barrier" not in program, "a fence meant for the CPU"
    assert not re.search(
        r"callback|infeed|outfeed|stablehlo\.(send|recv)", re.sub(r'loc\(".*', "", program)
    )


@pytest.mark.parametrize("rules", ["paper", "classic"])
def test_the_step_has_no_callback_fence_loop_or_scatter(rules):
    env = pg.make(rules)
    states = jax.eval_shape(jax.vmap(env.init), jax.random.split(jax.random.key(0), 8))
    arguments = jax.jit(jax.vmap(env.step)), states, np.zeros(8, np.int32)
    program = lowered(*arguments)
    assert_fit_for_a_gpu(program)
    assert not re.search(r"stablehlo\.(if|scatter|sort|while)\b", program)
    with pytest.raises(AssertionError, match="fence"):
        assert_fit_for_a_gpu(lowered(*arguments, platform="cpu"))


def test_nor_has_an_update_of_the_trainer():
    trainer = RunSetup(Nim(), {"num_envs": 64}, None).trainer()
    with gpu_forms(True):
        for traced in Update(trainer).traces():
            assert_fit_for_a_gpu(traced.lower(lowering_platforms=("cuda",)).as_text())


def test_nor_has_a_search_anything_meant_for_the_cpu():
    env, keys = pg.make(), jax.random.split(jax.random.key(0), 8)
    search = jax.jit(jax.vmap(agents.load("mcts", env)))
    program = lowered(search, keys, jax.eval_shape(jax.vmap(env.init), keys))
    assert_fit_for_a_gpu(program)
    assert "xla_cpu" not in program


def test_the_check_would_notice_a_callback():
    def talks_to_the_host(x):
        jax.debug.callback(print, x)

    with pytest.raises(AssertionError):
        assert_fit_for_a_gpu(jax.jit(talks_to_the_host).lower(0).as_text())
