"""Results do not depend on JAX's global settings."""

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.games import spec_for
from agents.loading import built_in
from agents.run_setup import RunSetup
from agents.runs.update import Update
from powergrid_jax import ticket_to_ride
from tests.games import Nim, Points

QUICK = {"num_envs": 32, "total_steps": 2000, "eval_games": 8, "progress": False, "hidden": 8}


@pytest.mark.parametrize("generator", ["rbg", "unsafe_rbg"])
def test_a_match_is_the_same_under_any_generator(generator):
    usual = agents.match(Points(turns=20), ["random", "random"], games=64)
    with jax.default_prng_impl(generator):
        assert agents.match(Points(turns=20), ["random", "random"], games=64) == usual


@pytest.mark.slow
def test_a_run_goes_on_with_64_bits_and_another_generator_and_checks_for_nan(tmp_path):
    first = agents.train(Points(), out=tmp_path / "first", **QUICK | {"keep": 0.5})
    with jax.enable_x64(), jax.default_prng_impl("unsafe_rbg"), jax.debug_nans():
        run = agents.train(Points(), out=tmp_path / "second", **QUICK | {"keep": 0.5})
        assert agents.match(Points(), [run.policy, "random"], games=8).returns[0] == 9
    assert [row["steps"] for row in run.metrics] == [row["steps"] for row in first.metrics]
    assert {leaf.dtype for leaf in jax.tree.leaves(run.policy.params)} == {np.dtype("float32")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (pg.make(), {}),
        (
            pg.make("classic", "korea"),
            {"network": "general", "scheme": "league", "imitate": "random"},
        ),
        (ticket_to_ride.make(), {"opponents": "base", "num_seeds": 2}),
        (ticket_to_ride.make("printed", "usa"), {"network": "scoring"}),
        (Nim(), {"scheme": "generations", "max_wait": 0}),
    ],
    ids=range(5),
)
def test_an_update_keeps_its_types_with_64_bits(game, settings):
    with jax.enable_x64():
        trainer = RunSetup(game, settings | {"num_envs": 64}, None).trainer()
        *_, learn = Update(trainer).traces()
        state, (after, _) = trainer.shapes(), learn.out_info
    types = [[leaf.dtype for leaf in jax.tree.leaves(tree)] for tree in (state, after)]
    assert types[0] == types[1]
    assert isinstance(game, Nim) or max(dtype.itemsize for dtype in types[0]) == 4


@pytest.mark.slow
@pytest.mark.parametrize("env", [pg.make(), ticket_to_ride.make()], ids=["power", "trains"])
def test_every_agent_traces_with_64_bits(env):
    spec = spec_for(env)
    with jax.enable_x64():
        key = jax.random.key(0)
        state = jax.eval_shape(env.init, key)
        for name in [*built_in(spec).keys() - spec.other_champions.keys(), "search:simulations=4"]:
            action = jax.eval_shape(agents.load(name, env), key, state)
            assert (action.shape, action.dtype) == ((), np.int32), name
