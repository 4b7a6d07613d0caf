"""Any game that has the protocol: its check, its wrapper and its batches."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax.core.wrapper import EnvWrapper
from tests.games import Nim


def changed(**members):
    return type("Changed", (Nim,), members)()


def after_step(**fields):
    return changed(step=lambda self, state, action: state._replace(**fields))


@dataclasses.dataclass
class NoPytree:
    current_player = legal_action_mask = rewards = terminated = truncated = 0


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (Nim, "not the class Nim"),
        ("paper", "lacks num_players, num_actions, init, step, observe"),
        (changed(num_actions=None), "num_actions must be a whole number"),
        (changed(action_names=("one", "one", "two")), "3 different action_names"),
        (changed(init=lambda *_: {"stones": 1}), "init returns a dict that lacks .* truncated"),
        (changed(init=lambda *_: NoPytree()), "no pytree"),
        (after_step(rewards=1.0), r"after step, state.rewards must be numbers of .*\(2,\)"),
        (after_step(legal_action_mask=np.ones(4, bool)), r"mask must be bools of the shape \(3,\)"),
        (after_step(stones=np.ones(2)), r"state.stones has the shape \(\) after init, and \(2,\)"),
    ],
)
def test_a_game_that_lacks_something_is_refused_by_name(game, message):
    with pytest.raises(ValueError, match=message):
        pg.BatchEnv(game, 2)


def test_the_game_gets_only_legal_actions_and_a_finished_one_stays_as_it_is():
    asked = []

    def step(self, state, action):
        jax.debug.callback(lambda action: asked.append(int(action)), action)
        return Nim.step(self, state, action)

    wrapper = EnvWrapper(changed(step=step), start=lambda key: Nim().at(2))
    play, first = jax.jit(wrapper.play), wrapper.init(jax.random.key(0))
    for action in (2, -1, 3):
        state, rewards, illegal = play(first, action)
        assert (state.stones, rewards.tolist(), illegal) == (2, [0, 0], True)
    won, rewards, illegal = play(first, 1)
    assert (rewards.tolist(), illegal, wrapper.wins(won, rewards).tolist()) == (
        [0.5, -0.5],
        False,
        [1, 0],
    )
    again, rewards, _ = play(won, 0)
    assert (again.stones, rewards.tolist(), again.terminated) == (0, [0, 0], True)
    assert set(asked) == {0, 1}


def test_those_with_the_highest_return_share_the_win():
    wrapper, last = EnvWrapper(Nim(3)), Nim(3).at(0)._replace(terminated=True)
    returns = jnp.array([0.1, 0, 0]) + jnp.array([0.6, -1, 0.7])  # equal but for rounding
    assert wrapper.places(last, returns).tolist() == [0, 2, 0]
    assert wrapper.wins(last, returns).tolist() == [0.5, 0, 0.5]
    assert not wrapper.wins(last._replace(terminated=False), returns).any()


def test_a_batch_of_any_game_hands_back_each_result_and_deals_anew():
    games, wrapper = pg.BatchEnv(Nim(), 16), EnvWrapper(Nim())

    def act(key, state):
        return wrapper.random_action(key, state), state.stones

    rollout = jax.jit(lambda key: games.rollout(key, games.init(key), act, 60))
    moves = jax.device_get(rollout(jax.random.key(0))[1])
    ended = moves["terminated"]
    np.testing.assert_array_equal(ended, moves["extra"] == moves["action"] + 1)
    np.testing.assert_array_equal(moves["rewards"].any(axis=-1), ended)
    assert set(moves["extra"][1:][ended[:-1]]) == set(range(5, 12))
    assert set(moves["action"].flat) == {0, 1, 2}
    assert not moves["illegal"].any()


def test_in_a_batch_an_illegal_action_pays_nothing():
    games = pg.BatchEnv(after_step(rewards=np.ones(2)), 2)
    step = jax.jit(games.step)
    batch, _ = step(jax.jit(games.init)(jax.random.key(0)), np.array([0, 0]))
    assert step(batch, np.array([0, 7]))[1].rewards.tolist() == [[1, 1], [0, 0]]
