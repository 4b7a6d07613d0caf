"""The two games that the tests of pictures and pages share, since each is a compilation."""

import functools
import json
import tomllib

import jax
import numpy as np

import powergrid_jax as pg
from agents.advising import adviser_for
from agents.arena.charts import Chart
from agents.games.power_grid.spec import PowerGrid
from agents.play.coach import Coach
from agents.play.game import Game
from agents.play.session import Session
from tests.paths import FIXTURES

PAPER_GAME = FIXTURES / "game-v1.json"  # three players, like the policy
POLICY = FIXTURES / "run-v1"

NO_CHART = Chart({"svg": b""}, b"")  # for tests of reports, which have no time to draw

CITY, REGION, PLAYER = "<script>", '"><img src=x>', "</script><b>&amp;"
# A small board whose names look like markup, and nearly all of whose cities lack coordinates.
BOARD_FILE = (
    (FIXTURES / "board-v1.toml")
    .read_text(encoding="utf-8")
    .replace('"Dal"', json.dumps(CITY))
    .replace('"Middle"', json.dumps(REGION))
    .replace("Three Valleys", "</title><script>")
    .replace(", 300]", ", 9]")
    .replace("end_cities = 6", "end_cities = 5")
)
OPTIONS = {"rules": "recharged", "bids": "any", "regions": "draft", "hidden_money": True}


@functools.cache
def paper_game():
    return pg.load_game(PAPER_GAME)


@functools.cache
def marked_up_game():
    """An environment, a whole game's states, and the names of its actions."""
    env = pg.make(board=tomllib.loads(BOARD_FILE), num_players=3, **OPTIONS)
    states, actions, generator = [env.init(jax.random.key(0))], [], np.random.default_rng(0)
    while not states[-1].terminated:
        legal = states[-1]._legal.members()
        # Low bids leave money to build with.
        action = generator.choice(legal[:3] if states[-1].auction_plant else legal)
        actions.append(env.action_names[action])
        states.append(env.step(states[-1], action))
    return env, states, actions


def game_against(env, first_state, agent, seat=0):
    agents = [None if other == seat else agent for other in range(env.num_players)]
    names = ["You" if agent is None else PLAYER for agent in agents]
    return Game(env, first_state, agents, names, jax.random.key(0))


def session_with(game, file, policy="champion-v1"):
    """Its judge takes few playouts, and only compiles when it is asked."""
    session = Session(file, jax.random.key(1))
    session.begin(game, Coach(game.env, adviser_for(PowerGrid(game.env), policy), playouts=512))
    return session
