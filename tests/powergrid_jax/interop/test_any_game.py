"""The adapters with other games than Power Grid."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import powergrid_jax as pg
from powergrid_jax.interop import pettingzoo
from tests.games import Nim, perfect
from tests.powergrid_jax.interop.adapters import ID, play


@pytest.mark.slow
def test_a_users_game_passes_gymnasiums_checks_and_is_paid_for_the_opponents_last_move():
    env = gymnasium.make(ID, game=Nim(), opponents=perfect)
    with warnings.catch_warnings(action="ignore"):
        check_env(env.unwrapped, skip_render_check=True)
    endings = set()
    for seed in range(30):
        *_, (observation, reward, terminated, _, info) = play(env, seed)
        assert (terminated, np.flatnonzero(observation).tolist()) == (True, [0])
        endings.add((reward, info["win"]))
    assert endings == {(0.5, 1), (-0.5, 0)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "chess"}, "unknown game 'chess'; valid choices: power-grid"),
        ({"game": 3}, "3 is no game"),
        ({"game": Nim(), "render_mode": "svg"}, "needs a game that has `render`"),
        ({"game": pg.make(), "num_players": 3}, "num_players cannot change a game that is given"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pettingzoo.env(**options)
