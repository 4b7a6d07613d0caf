"""The PettingZoo adapter."""

import warnings

import numpy as np
import pytest
from pettingzoo.test import api_test, render_test, seed_test

from tests.powergrid_jax.interop.adapters import choose, make_zoo


def test_pettingzoos_own_checks_pass():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # many of its checks only warn
        warnings.filterwarnings("ignore", ".*infinity")
        api_test(make_zoo(), num_cycles=1000)
        seed_test(make_zoo, num_cycles=200)


def test_every_seat_collects_its_rewards_and_learns_how_the_game_ended():
    env, generator, endings = make_zoo(), np.random.default_rng(0), set()
    for seed in range(4):
        env.reset(seed=seed)
        paid, collected, last = np.zeros(3), np.zeros(3), {}
        for agent in env.agent_iter():
            seen, reward, terminated, truncated, info = env.last()
            seat = env.possible_agents.index(agent)
            collected[seat] += reward
            if terminated or truncated:
                last[seat] = terminated, truncated, info["win"]
                env.step(None)
            else:
                env.step(choose(generator, seen["action_mask"]))
                paid += env.unwrapped.game_state.rewards
        state = env.unwrapped.game_state
        assert collected == pytest.approx(paid)
        assert last == {s: (state.terminated, state.truncated, state.winners[s]) for s in range(3)}
        endings.add(last[0][:2])
    assert endings == {(True, False), (False, True)}


def test_each_seat_sees_only_its_own_money_and_only_the_mover_may_act():
    env, generator = make_zoo(), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in env.agent_iter(60):
        env.step(choose(generator, env.last()[0]["action_mask"]))
    game, state = env.unwrapped.game, env.unwrapped.game_state
    money = [game.observation_names.index(f"seat_{place}.money") for place in range(3)]
    assert len(set(state.money.tolist())) == 3
    for seat, agent in enumerate(env.agents):
        seen = env.observe(agent)
        assert seen["observation"][money] * 100 == pytest.approx([int(state.money[seat]), 0, 0])
        assert seen["action_mask"].any() == (seat == state.current_player)


def test_after_an_illegal_action_the_same_agent_moves_again():
    env = make_zoo()
    env.reset(seed=0)
    agent, before = env.agent_selection, env.last()[0]
    with pytest.warns(UserWarning, match="is not legal now"):
        env.step(before["action_mask"].argmin())
    assert [other for other, info in env.infos.items() if info["illegal"]] == [agent]
    assert env.last()[0]["observation"].tolist() == before["observation"].tolist()
    with pytest.raises(ValueError, match="expected a whole number, not None"):
        env.step(None)


def test_pettingzoo_draws_the_table_as_the_mover_sees_it():
    env = make_zoo(render_mode="ansi")
    env.reset(seed=0)
    game, state = env.unwrapped.game, env.unwrapped.game_state
    assert env.render() == game.render(state, "text", seat=int(state.current_player))
    render_test(make_zoo, custom_tests={"svg": lambda picture: picture.startswith("<svg")})
