"""`match`, `round_robin` and `load`, with a user's agents and game."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.loading import label
from tests import bots
from tests.games import Nim, perfect
from tests.helpers import deal
from tests.paths import FIXTURES


def test_a_match_follows_the_line_up_and_works_in_a_thread_without_changing_the_process():
    before = dict(jax.config.values), signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(agents.match, Nim(), ["random", perfect], games=64).result()
    assert (dict(jax.config.values), signal.getsignal(signal.SIGINT)) == before
    assert (result.names, sum(result.wins)) == (["random", "perfect"], 64)
    assert result.intervals[0][1] < 0.25 < 0.75 < result.intervals[1][0] < result.win_rates[1]
    assert 2 < result.mean_rounds < 11
    assert str(result).splitlines()[-1].startswith("perfect")


def test_the_searches_play_any_game_and_a_round_robin_ranks_by_name():
    entrants = {"chance": "random", "tree": "mcts:budget=300", "greedy": "osla"}
    ranking = agents.round_robin(Nim(), entrants, games=10)
    assert list(ranking.ratings) == ["tree", "greedy", "chance"]
    assert ranking.win_rates["tree", "chance"] > 0.7
    assert all(
        low < ranking.ratings[name] < high for name, (low, high) in ranking.intervals.items()
    )


@pytest.mark.slow
def test_a_host_agent_is_called_once_for_each_decision_and_sees_only_its_own_money(tmp_path):
    env, calls = pg.make(num_players=3, hidden_money=True, max_rounds=3), []

    @agents.host_agent
    def bot(position, seat, legal):
        calls.append((seat, position["money"], legal))
        return legal[-1]

    agents.match(env, [bot, "random", "random"], games=3, save=tmp_path)
    expected, forced = [], 0
    for game in map(pg.load_game, tmp_path.iterdir()):
        for state, _ in zip(game.states(), game.actions, strict=False):
            seat, mask = int(state.current_player), np.asarray(state.legal_action_mask)
            if game.players[seat] == "bot" and mask.sum() > 1:
                money = [int(state.money[seat]) if other == seat else None for other in range(3)]
                expected.append((seat, money, np.array(env.action_names)[mask].tolist()))
            forced += game.players[seat] == "bot" and mask.sum() == 1
    assert forced > 0
    assert sorted(map(str, calls)) == sorted(map(str, expected))


def test_a_host_agents_exception_reaches_the_caller_as_itself():
    error = KeyError("mine")

    @agents.host_agent
    def broken(position, seat, legal):
        assert position["observation"].sum() == 1, (
            "it stands for the position of a game without one"
        )
        raise error

    with pytest.raises(KeyError) as caught:
        agents.match(Nim(), [broken, "random"], games=2)
    assert caught.value is error


def test_a_host_agents_illegal_move_is_named():
    wrong = agents.host_agent(lambda position, seat, legal: "four")
    with pytest.raises(
        ValueError, match=r"<lambda> in seat . played an illegal move, 'four'\n.*one"
    ):
        agents.match(Nim(), [wrong, "random"], games=2)


def test_agents_are_named_by_their_module_and_take_its_options():
    env, key = pg.make(num_players=3), jax.random.key(0)
    state = env.init(key)
    assert agents.load(f"{bots.TIMID}:passes=1", env)(key, state) == 0
    assert agents.load("mcts", env, budget=1e2) == agents.load("mcts:budget=100", env)
    last = agents.load("tests.bots:last", env)
    assert last(key, state) == np.flatnonzero(state.legal_action_mask)[-1]
    with pytest.raises(ValueError, match="cannot run under jit"):
        jax.jit(last)(key, state)


@pytest.mark.parametrize("name", ["random", "expert", "mcts", str(FIXTURES / "run-v1")])
def test_a_batch_given_to_an_agent_says_to_use_vmap(name):
    env = pg.make(num_players=3)
    with pytest.raises(ValueError, match=r"not a batch of shape \(16,\); use jax.vmap"):
        agents.load(name, env)(jax.random.key(0), deal(env, 16))


@pytest.mark.parametrize("name", ["osla", "noisy:epsilon=0.5", str(FIXTURES / "run-v1")])
def test_an_agent_that_is_loaded_again_or_pickled_is_equal(name):
    first, again, other = (agents.load(name, pg.make(num_players=n)) for n in (3, 3, 4))
    assert len({first, again, pickle.loads(pickle.dumps(first))}) == 1
    assert first != other == agents.load(first, pg.make(num_players=4))


@pytest.mark.parametrize(
    ("lineup", "keywords", "message"),
    [
        (["random"], {}, "a list of 2 agents"),
        (["random", 7], {}, "a name, a path or a function, not 7"),
        (["random", "expert"], {}, "unknown agent 'expert'"),
        (["random", "champion"], {}, "no champion for tests.games:Nim"),
        (["random", FIXTURES / "scoring-v1"], {}, "does not fit Nim"),
        (["random", lambda key, state: 0.5], {}, "<lambda> must be one whole number, not float32"),
        (["random", lambda position, seat, legal: legal[0]], {}, "with agents.host_agent"),
        (["random", "random"], {"games": 0.5}, "`games` must be a whole number"),
        (["random", "random"], {"save": "games"}, "cannot be saved"),
    ],
)
def test_a_mistake_is_named(lineup, keywords, message):
    with pytest.raises(ValueError, match=message):
        agents.match(Nim(), lineup, **keywords)


def test_a_loaded_function_keeps_its_name():
    assert label(agents.load(perfect, Nim())) == "perfect"
