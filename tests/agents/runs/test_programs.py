"""Games that differ only in their tables share a compiled program, and play as without that."""

from concurrent.futures import Future, ThreadPoolExecutor
from unittest import mock

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from agents.games.power_grid.mixture import generated_board
from agents.run_setup import RunSetup
from agents.runs import programs
from agents.runs.programs import Program, compile_all
from agents.runs.update import Update

TABLES = np.arange(6, dtype=np.int32).reshape(2, 3)
ONE_DEVICE = jax.sharding.SingleDeviceSharding(jax.devices()[0])


def compiled(*functions):
    made = [Program(f, np.int32(0), out_shardings=ONE_DEVICE) for f in functions]
    done = mock.Mock()
    with ThreadPoolExecutor() as pool:
        compile_all(made, pool, done)
    assert done.call_count == len(made)
    return made, len({program.compiled for program in made})


def reading(table, factor=1):
    return lambda place: {"found": factor * jnp.asarray(table)[place]}


def test_each_keeps_its_own_table_and_other_code_is_not_shared():
    made, count = compiled(*map(reading, TABLES), reading(TABLES[1], 2), reading(TABLES.ravel()))
    assert [program(np.int32(1))["found"] for program in made] == [1, 4, 8, 1]
    assert count == 3


def test_programs_with_callbacks_are_not_shared():
    def calling(table, amount):
        def add(value):
            return np.int32(value + amount)

        return lambda place: jax.pure_callback(add, place, jnp.asarray(table)[place])

    made, _ = compiled(calling(TABLES[0], 10), calling(TABLES[1], 20))
    assert [program(np.int32(0)) for program in made] == [10, 23]


def two_boards(**settings):
    games = [pg.make("classic", generated_board(seed), 2) for seed in (0, 1)]
    return RunSetup(games, {"num_envs": 128, "rollout_length": 32, **settings}, None).trainer()


@pytest.mark.slow
@pytest.mark.parametrize(
    "opponents", [(), pytest.param(("expert", "champion"), marks=pytest.mark.exhaustive)]
)
def test_two_generated_boards_need_one_rollout_program(opponents):
    pool = mock.Mock(submit=lambda *_: Future())
    update = Update(two_boards(opponents=opponents, scheme="league" if opponents else "self"))
    update.compile(pool)
    assert update.programs[0].compiled is update.programs[1].compiled


@pytest.mark.exhaustive
def test_a_shared_program_gives_the_same_update(monkeypatch):
    trainer, found = two_boards(), []
    for count in (2, 3):
        update = Update(trainer)
        update.compile(ThreadPoolExecutor())
        update.wait()
        assert len({program.compiled for program in update.programs}) == count
        found.append(update(trainer.init(), trainer.config.hyperparameters([0])))
        monkeypatch.setattr(programs, "_differ", lambda _: False)
    chex.assert_trees_all_close(*found, atol=1e-5)
