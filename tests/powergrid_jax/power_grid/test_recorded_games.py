import copy

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from agents.games.power_grid.heuristic import leader_heuristic
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS
from tests.recorded import check_games, facts, games_in, needs_records

pytestmark = needs_records
BOARDS = PRINTED_BOARDS + LATER_BOARDS
PAPER_PLAYERS = [4, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 5, 6))]


@pytest.mark.parametrize("players", PAPER_PLAYERS)
def test_the_papers_games_replay(players):
    games = games_in("paper")
    assert len(games) == 225
    check_games([game for game in games if game["num_players"] == players])


@pytest.mark.parametrize("players", PAPER_PLAYERS)
def test_the_papers_observations_and_heuristic_agree(players):
    compared, heuristic = [], jax.jit(leader_heuristic, static_argnums=0)

    def compare(env, state, move):
        ours = env.observe(state, move["player"])
        np.testing.assert_allclose(ours, move["observation"], atol=1e-6)
        np.testing.assert_allclose(heuristic(env, state), move["heuristic"], atol=1e-6)
        compared.append(move)

    games = [game for game in games_in("paper-vectors") if game["num_players"] == players]
    check_games(games, compare, observation="paper")
    assert len(compared) == sum(-(-len(game["moves"]) // 10) for game in games)


def printed_cases():
    """Each case compiles a game of its own, so CI replays one for each board. They vary."""
    for i, board in enumerate(BOARDS):
        for rules in ("classic", "recharged"):
            for players in range(2, 7):
                marks = pytest.mark.exhaustive
                if (5 * (rules == "classic") + players + 3 * i) % 10 == 0:
                    marks = () if board in ("usa", "germany", "china") else pytest.mark.slow
                yield pytest.param(board, rules, players, marks=marks)


@pytest.mark.parametrize(("board", "rules", "players"), list(printed_cases()))
def test_the_printed_games_replay(board, rules, players):
    games = [g for g in games_in(board) if (g["rules"], g["num_players"]) == (rules, players)]
    check_games(games)
    jax.clear_caches()  # hundreds of programs would exhaust a process's memory maps


@pytest.mark.slow
def test_those_cases_cover_all_the_printed_games():
    cases = {case.values for case in printed_cases()}
    kinds = [(g["board"], g["rules"], g["num_players"]) for b in BOARDS for g in games_in(b)]
    assert len(kinds) == 750
    assert set(kinds) == cases


@pytest.mark.parametrize("number", [0, 1])
def test_the_games_of_people_replay(number):
    check_games([games_in("people")[number]])


def test_the_checker_notices_a_wrong_record():
    game = copy.deepcopy(games_in("people")[0])
    game["moves"][200]["position"]["money"] = [1, 2, 3]
    with pytest.raises(AssertionError, match="200"):
        check_games([game])


def test_the_actions_and_their_tree_are_the_papers():
    env, recorded = pg.make(), facts("paper-actions")
    assert list(env.action_names) == recorded["actions"]
    assert env.action_tree == recorded["tree"]
