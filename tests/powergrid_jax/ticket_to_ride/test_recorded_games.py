"""The games recorded from an outside engine, replayed through the public names alone."""

import functools

import numpy as np
import pytest

from powergrid_jax import ticket_to_ride
from tests import recorded

pytestmark = recorded.needs_records

SMALL = ["small paper 2", "small engine 2", "small paper 2 with options"]
USA = [f"usa {rules} {seats}" for rules in ("engine", "paper") for seats in (2, 3, 4, 5)]


@functools.cache
def games_by_table():
    tables = {}
    for board in ("small", "usa"):
        for game in recorded.games_in(f"ticket-to-ride-{board}"):
            more = " with options" if game.get("options") else ""
            name = f"{board} {game['rules']} {game['num_players']}{more}"
            tables.setdefault(name, []).append(game)
    return tables


def test_the_lists_of_tables_leave_out_no_recorded_game():
    assert sorted(games_by_table()) == sorted(SMALL + USA)


@pytest.mark.parametrize("table", [*SMALL, *(pytest.param(t, marks=pytest.mark.slow) for t in USA)])
def test_recorded_games_replay_exactly(table):
    games = games_by_table()[table]
    arguments = [games[0][key] for key in ("rules", "board", "num_players")]
    env = ticket_to_ride.make(*arguments, **games[0].get("options", {}))
    names = np.array(env.action_names)
    for number, game in enumerate(games):
        first = state = env.from_setup(game["setup"])
        position, actions = {}, []
        for move in game["moves"]:
            where = f"game {number}, move {len(actions)}"
            position |= move["position"]
            assert env.position(state) == position, where
            assert int(state.current_player) == move["player"], where
            assert sorted(names[np.asarray(state.legal_action_mask)]) == move["legal"], where
            actions.append(env.action_names.index(move["action"]))
            state = env.step(state, actions[-1])
        assert env.position(state) == position | game["result"]["position"]
        assert env.winners(state) == game["result"]["winners"]
        assert env.setup(first) == env.setup(first, actions) == game["setup"]


@pytest.mark.parametrize("rules", ["engine", "paper", "printed"])
@pytest.mark.parametrize("board", ["small", "usa"])
def test_the_built_in_boards_have_the_collected_facts(board, rules):
    ours = ticket_to_ride.make(rules, board)
    theirs = ticket_to_ride.make(rules, recorded.facts(f"ticket-to-ride-{board}"))
    assert ours.board._replace(source="") == theirs.board._replace(source="")
    assert ours.options == theirs.options
