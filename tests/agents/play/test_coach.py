"""Hint and the review."""

import pytest

from agents.play.coach import Mistake, as_notes
from tests.agents.play.client import Page
from tests.helpers import Game
from tests.watching import game_against, session_with


def reviewed(state, *actions):
    env = Game("paper").env
    game = game_against(env, state, env.random_action, int(state.current_player))
    for action in actions:
        game.record(action)
    return session_with(game, None)._coach.mistakes(game.moves, game.seat)


def last_round():
    table = Game("paper").at("run", step=3, cities=[17, [], 9], plants=[[31], [], [24, 17]])
    return table.play("run_31", "pass_round", "pass_round").state


@pytest.mark.slow
def test_the_review_finds_the_move_that_threw_the_game_away_and_lists_a_turn_once():
    assert reviewed(last_round(), "run_24", "run_17", "pass_round") == []
    (mistake,) = reviewed(last_round(), "run_24", "pass_round")
    assert (mistake.number, mistake.better.split()[:3]) == (1, ["Run", "plant", "17"])
    assert (mistake.before > 0.95, mistake.after) == (True, 0)


@pytest.mark.slow
def test_a_sale_is_one_mistake():
    table, raises = Game("paper").at("choose", round=1), ["increase_bid"] * 44
    moves = ["auction_plant_3", "increase_bid", "pass_bid", *raises[:43], "pass_bid"]
    (mistake,) = reviewed(table.state, *moves)
    assert mistake.played == "Bid 47 for plant 3"


@pytest.mark.slow
def test_the_review_never_blames_a_move_that_hint_gave(tmp_path):
    page = Page(tmp_path / "game.json")
    for _ in range(2):
        before, hint = page.view, page.post("hint").json["hint"]
        chances = [choice["chance"] for choice in hint["choices"]]
        assert (page.view, chances) == (before, sorted(chances, reverse=True))
        page.post("move", action=hint["choices"][0]["action"])
        page.play_on(0)
    page.session._coach.forget()
    assert page.session._coach.mistakes(page.game.moves, page.game.seat) == []


def test_a_mistake_is_told_in_chances():
    (note,) = as_notes([Mistake(7, 3, "Bid 29 for plant 21", "Drop out", 0.31, 0.19)])["items"]
    assert note["title"] == "Round 3: Bidding 29 for plant 21 took you from 31% to 19%"
