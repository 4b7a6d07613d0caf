"""The adapters with other games than Power Grid."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride
from powergrid_jax.interop import pettingzoo
from powergrid_jax.interop.frames import frame
from tests.games import Nim, Points, Waiting, always, perfect
from tests.powergrid_jax.interop.adapters import ID, choose, play


@pytest.mark.slow
def test_ticket_to_ride_passes_both_libraries_checks_and_pays_each_seat_its_score():
    game = ticket_to_ride.make(reward="paper")
    env = gymnasium.make(ID.replace("PowerGrid", "TicketToRide"), seat=1, reward="paper")
    zoo = pettingzoo.env(game="ticket-to-ride", reward="paper")
    assert env.unwrapped.game == zoo.unwrapped.game == gymnasium.make(ID, game=game).unwrapped.game
    assert zoo.metadata["name"] == "ticket_to_ride_v0"
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # many of their checks only warn
        warnings.filterwarnings("ignore", ".*(infinity|is not legal now)")
        check_env(env.unwrapped)
        api_test(zoo, num_cycles=100)

    generator = np.random.default_rng(0)
    for seed in range(5):
        paid = sum(step[1] for step in play(env, seed))
        assert paid == game.position(env.unwrapped.game_state)["scores"][1]
        zoo.reset(seed=seed)
        collected = dict.fromkeys(zoo.agents, 0)
        for agent in zoo.agent_iter():
            seen, reward, terminated, _, _ = zoo.last()
            collected[agent] += reward
            zoo.step(None if terminated else choose(generator, seen["action_mask"]))
        assert list(collected.values()) == game.position(zoo.unwrapped.game_state)["scores"]


@pytest.mark.exhaustive
def test_ticket_to_ride_plays_in_a_vector_environment_against_a_given_agent():
    game = ticket_to_ride.make("printed", "usa", 3)

    def hoards_tickets(key, state):
        return game.nth_legal_action(state, 9999)

    envs = gymnasium.make_vec(ID, 40, game=game, opponents=hoards_tickets)
    generator, wins = np.random.default_rng(0), []
    envs.reset(seed=0)
    for _ in range(150):
        observations, _, ended, _, info = envs.step(choose(generator, envs.action_masks()))
        assert envs.observation_space.contains(observations)
        assert not info["illegal"].any()
        wins += info["win"][ended].tolist()
    assert len(wins) >= 40
    assert np.mean(wins) > 0.9, "against random players it would win a third"


def test_a_picture_that_has_grown_is_fitted_into_the_size_of_the_first_frame():
    def black(height):
        box = f'width="41" height="{height}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {box}><rect {box}/></svg>'

    assert frame(black(20)).shape == (20, 42, 3)
    taller = frame(black(40), (42, 20))
    assert (taller.shape, taller[:, :20].max(), taller[:, 22:].min()) == ((20, 42, 3), 0, 255)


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


def test_each_environment_plays_its_opponent_as_that_is_by_then():
    class Bot:
        action = 0

        def __call__(self, key, state):
            return self.action

    bot, wins = Bot(), []
    for bot.action in (0, 1):
        env = gymnasium.make(ID, game=Points(), opponents=bot)
        env.reset(seed=0)
        wins.append([env.step(action)[-1]["win"] for action in (1, 1, 0, 0)][-1])
    assert wins == [1, 0]  # 7 points against 3, and against 9


def test_an_agent_that_keeps_choosing_masked_actions_is_truncated():
    class Masked(Nim):
        def init(self, key):
            return self.at(2, key=key)

    env = gymnasium.make(ID, game=Masked())
    for _ in range(2):
        env.reset(seed=0)
        with warnings.catch_warnings(action="ignore"):
            truncations = [env.step(2)[3] for _ in range(1000)]
        assert truncations == [False] * 999 + [True]


def test_so_is_a_game_in_which_an_opponent_keeps_the_turn():
    class Handing(Waiting):
        def step(self, state, action):
            return super().step(state, action)._replace(current_player=1)

    env = gymnasium.make(ID, game=Handing(), opponents=always(1))
    env.reset(seed=0)
    assert env.step(1)[1:4] == (1, False, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "chess"}, "unknown game 'chess'; valid choices: power-grid, ticket-to-ride"),
        ({"game": 3}, "3 is no game"),
        ({"game": Nim(), "render_mode": "svg"}, "needs a game that has `render`"),
        ({"game": pg.make(), "num_players": 3}, "num_players cannot change a game that is given"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pettingzoo.env(**options)
