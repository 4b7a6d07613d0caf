"""The defaults that follow from the game and from other settings."""

import numpy as np
import pytest

import powergrid_jax as pg
from agents.rl.config import Config
from agents.run_setup import RunSetup
from powergrid_jax._xla.loops import gpu_forms

SIZES = "num_envs", "rollout_length", "minibatch_size", "total_steps"
STEPS = Config().total_steps


def config(env=None, **given):
    return RunSetup(env, given, None).config


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ({}, (4096, 128, 2048, STEPS)),
        ({"num_envs": 256}, (256, 128, 512, STEPS)),
        ({"num_envs": 16_384}, (16_384, 128, 4096, 64 * 128 * 16_384)),
        ({"num_envs": 65_536}, (65_536, 64, 16_384, 64 * 64 * 65_536)),
        ({"num_seeds": 16}, (4096, 64, 2048, STEPS)),
        ({"total_steps": 2e6}, (256, 128, 512, 2e6)),
        ({"total_steps": 2e6, "num_envs": 4096}, (4096, 32, 2048, 2e6)),
        (dict(zip(SIZES, (9, 999, 99, 9), strict=True)), (9, 999, 99, 9)),
    ],
)
def test_sizes_that_are_not_given_follow_from_those_that_are(given, sizes):
    assert tuple(getattr(config(**given), name) for name in SIZES) == sizes


def test_a_large_observation_gets_a_shorter_rollout():
    assert config(observe="observe_parts").rollout_length == 32


def test_a_gpu_gets_more_steps_and_larger_minibatches_and_otherwise_the_same_run():
    with gpu_forms(True):
        on_a_gpu = config()
        assert config(total_steps=10**8).total_steps == 10**8
    assert on_a_gpu == config().replace(total_steps=10 * STEPS, minibatch_size=4096)


def test_the_default_run_can_play_every_move_and_seeks_only_to_win():
    assert (config(pg.make()).network, config().margin) == ("general", 0)


def test_settings_are_read_as_people_write_them():
    read = Config(
        num_envs=np.int64(8), total_steps=1e7, hidden=64, also_players=range(3, 5), keep=1
    )
    assert (read.num_envs, read.total_steps, read.keep) == (8, 10**7, 1.0)
    assert (read.hidden, read.also_players) == ((64,), (3, 4))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epochs": True}, "`epochs` must be a whole number, not True"),
        ({"epochs": 1.5}, "`epochs` must be a whole number, not 1.5"),
        ({"stagger": "no"}, "`stagger` must be True or False, not 'no'"),
        ({"hidden": [64, 0]}, "`hidden` must be from 1 to 65,536, not 0"),
        ({"gamma": float("nan")}, "`gamma` must be from 0 to 1, not nan"),
        ({"activation": "gelu"}, "unknown `activation` 'gelu'; valid choices: relu, tanh"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        Config(**given)


@pytest.mark.parametrize(
    ("given", "rate"),
    [
        ({}, 5e-3),
        ({"optimiser": "adam"}, 1e-3),
        ({"init_from": "champion"}, 1e-3),
        ({"init_from": "champion", "learning_rate": 1}, 1),
    ],
)
def test_only_muon_from_random_weights_gets_the_high_learning_rate(given, rate):
    assert config(**given).learning_rate == rate
