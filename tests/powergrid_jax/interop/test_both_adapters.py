"""What the Gymnasium and PettingZoo adapters have in common."""

import copy
import pickle
import subprocess
import sys

import jax
import numpy as np
import pytest

from powergrid_jax.interop import words
from tests.helpers import LATER_BOARDS
from tests.powergrid_jax.interop.adapters import (
    choose,
    in_mid_game,
    make,
    make_two,
    make_zoo,
    next_steps,
    play,
)


@pytest.mark.parametrize(
    "maker", [make, make_zoo, pytest.param(make_two, marks=pytest.mark.exhaustive)]
)
def test_a_copy_made_in_mid_game_plays_on_like_the_original_and_deals_alike(maker):
    env = in_mid_game(maker())
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for _ in range(2):
        assert list(map(next_steps, copies)) == [next_steps(env)] * 2
        for each in (env, *copies):
            each.reset()


def test_words_hold_every_type_that_a_state_can_have():
    tree = [np.array([True, False]), np.int32(-5), np.arange(250, 254, dtype=np.uint8)]
    tree += [np.array([[1, 65535], [300, 4]], np.uint16), np.uint32(2**32 - 1)]
    tree += [np.int8(-3), np.array([0.5, -2, 7], np.float16), np.float32(0.1)]
    packed = jax.jit(words.to_words)(tree)
    for unpacked in (words.from_words(np.array(packed), tree), words.from_words(packed, tree)):
        jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), unpacked, tree)


def test_the_game_needs_no_extra_and_an_adapter_names_the_one_that_is_missing():
    code = """if True:
        import sys, pytest
        sys.modules.update(gymnasium=None, pettingzoo=None, agents=None)
        import powergrid_jax
        for extra in ("gymnasium", "pettingzoo"):
            with pytest.raises(ModuleNotFoundError, match=rf'pip install ".\\[{extra}\\]"'):
                __import__(f"powergrid_jax.interop.{extra}")
        del sys.modules["gymnasium"], sys.modules["pettingzoo"]
        import powergrid_jax.interop.gymnasium, powergrid_jax.interop.pettingzoo
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("board", LATER_BOARDS)
def test_both_adapters_play_a_later_board_to_its_end(board):
    options = {"rules": "recharged", "board": board, "max_rounds": 8}
    env = make(**options)
    for observation, _, _, _, info in play(env, seed=0):
        state = env.unwrapped.game_state
        assert env.observation_space.contains(observation)
        assert info["action_mask"].tolist() == state.legal_action_mask.tolist()
        assert not info["illegal"]
    assert state.round == 9

    zoo, generator, moves = make_zoo(**options), np.random.default_rng(0), 0
    zoo.reset(seed=0)
    for _ in zoo.agent_iter():
        seen, _, terminated, truncated, _ = zoo.last()
        zoo.step(None if terminated or truncated else choose(generator, seen["action_mask"]))
        moves += 1
    assert moves > 8 * 4 * 3
