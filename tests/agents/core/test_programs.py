"""Traces that are kept on disk."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from agents.core import programs
from agents.ppo.compiled import _is_built_in
from agents.ppo.config import Config
from agents.recipe import Recipe
from tests.games import Nim


def times(folder, factor, identity="", size=2):
    """The program multiplies by the `factor` with which it was traced."""
    given = jax.ShapeDtypeStruct((size,), jnp.float32)
    program = programs.exported(folder, identity, jax.jit(lambda x: x * factor), given)
    return program.call(np.ones(size, np.float32))[0]


def test_a_trace_serves_again_only_for_the_same_identity_shapes_settings_and_code(
    tmp_path, monkeypatch
):
    assert times(tmp_path, 2) == times(tmp_path, 3) == 2
    assert times(tmp_path, 4, "another") == 4
    assert times(tmp_path, 5, size=3) == 5
    with jax.default_matmul_precision("highest"):
        assert times(tmp_path, 6) == 6
    monkeypatch.setattr(programs, "_code", lambda: "edited")
    assert times(tmp_path, 7) == 7


def test_a_damaged_one_is_replaced_and_few_are_kept(tmp_path, monkeypatch):
    times(tmp_path, 2)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    assert times(tmp_path, 3) == times(tmp_path, 4) == 3
    monkeypatch.setattr(programs, "MOST_KEPT", 2)
    for identity in "abc":
        times(tmp_path, 2, identity)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_folder_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert times(tmp_path / "file" / "traces", 2) == 2


@pytest.mark.parametrize(
    ("game", "settings", "kept"),
    [
        (pg.make(), {"opponents": "random"}, True),
        (pg.make(), {"opponents": "expert"}, False),
        (pg.make(), {"imitate": "expert"}, False),
        (pg.make(), {"reward": lambda state, action, after: after.rewards}, False),
        (Nim(), {}, False),
    ],
)
def test_none_is_kept_of_an_update_with_a_users_code_or_with_weights(game, settings, kept):
    assert _is_built_in(Recipe(game, settings | {"network": "flat"}, None).trainer()) == kept


def test_a_new_seed_or_learning_rate_needs_no_new_trace_and_a_new_width_does():
    assert Config(seed=1, learning_rate=0.1).of_an_update == Config().of_an_update
    assert Config(hidden=(8,)).of_an_update != Config().of_an_update
