"""The corrections of revision 2, beside revision 1. test_trust.py has the fifth."""

import json

import pytest

import powergrid_jax as pg
from agents.commands.choosing import game_for
from agents.games import spec_for
from powergrid_jax import agents, render, ticket_to_ride
from tests.helpers import Game
from tests.paths import FIXTURES

SLOW = pytest.mark.slow


def test_the_default_is_the_newest_revision_of_the_rules():
    games = pg.make(), pg.make("classic"), pg.make("recharged", revision=1), ticket_to_ride.make()
    assert [env.settings["revision"] for env in games] == [1, 2, 1, 1]
    assert pg.make("classic") == pg.make("classic", revision=2) != pg.make("classic", revision=1)
    for rules, revision, valid in (
        ("paper", 2, "1$"),
        ("classic", 3, "1, 2"),
        ("classic", "2", "1"),
    ):
        with pytest.raises(ValueError, match=f"no revision .*; valid choices: {valid}"):
            pg.make(rules, revision=revision)


def test_other_rules_on_the_command_line_bring_their_newest_revision():
    assert spec_for(pg.make()).variant(rules="classic") == pg.make("classic")
    assert spec_for(pg.make("classic", revision=1)).variant(board="italy").settings["revision"] == 1
    trained_on_paper = [str(FIXTURES / "run-v1")]
    assert (
        game_for(trained_on_paper, {"rules": "classic", "board": "usa"}).settings["revision"] == 2
    )


@pytest.mark.parametrize(
    ("revision", "runs"),
    [(2, ["run_29_coal1"]), pytest.param(1, ["run_29_coal1", "run_29_oil1"], marks=SLOW)],
)
def test_a_hybrid_burns_only_fuel_that_can_lie_on_it(revision, runs):
    game = Game("recharged", "spain-portugal", revision=revision)
    game.at("run", plants=[[29, 35]], fuel=[{"coal": 2, "oil": 2}], cities=[9])
    assert sorted(game.legal("run_29")) == runs
    assert game.play("run_29_coal1", "run_35_oil1").state.powered[0] == 9
    game = Game("recharged", "spain-portugal", revision=revision)
    game.at("run", plants=[[29, 35]], fuel=[{"coal": 1, "oil": 2}])
    assert len(game.legal("run_29")) == 2


def iberia(revision, **position):
    env = pg.make("recharged", "spain-portugal", 3, revision=revision)
    market, deck = [20, 21, 23, 24, 25, 26, 28, 29], ["step3", 30, 31, 32]
    return env, env.from_position({"round": 9, "market": market, "deck": deck} | position)


@pytest.mark.parametrize(
    ("revision", "market", "pile"),
    [(2, [18, 23, 24, 25, 26, 28], 6), pytest.param(1, [21, 23, 24, 25, 26, 28], 4, marks=SLOW)],
)
def test_a_step_2_that_was_missed_is_made_up_as_step_3_begins(revision, market, pile):
    env, before = iberia(revision, phase="bureaucracy", mover=2)
    state = env.step(before, env.action_names.index("pass_round"))
    position = env.position(state, full=True)
    assert (position["step"], position["market"], position["pile"]["size"]) == (3, market, pile)
    assert position["pile"]["on_top"] == [22, 27][: pile - 4]
    assert env.position(env.from_position(position), full=True) == position
    told = render.narrate(before, "pass_round")
    assert ("its change came first. Step 3 began. For Step 2, the pile got" in told) == (pile == 6)


def test_after_an_auction_the_step_3_card_takes_its_plant_before_that_change():
    env, before = iberia(2, mover=2, buyers=[], discount=20)
    position = env.position(env.step(before, env.action_names.index("pass_round")))
    # 20 goes for its discount, 21 for the card and 23 for Step 2, and then 18 comes up.
    assert (position["step"], position["market"]) == (3, [18, 24, 25, 26, 28, 29])


@SLOW
def test_china_makes_that_change_before_it_brings_the_market_to_its_size():
    game = Game("classic", "china", market=[5, 6, 7], deck=["step3", 36, 37, 38, 39, 40])
    game.at("build", market=[]).finish_phase()
    assert (game["step"], game["market"]) == (3, [36, 37, 38, 39])
    game = Game("classic", "china", market=[5, 6, 7], deck=["step3", 36, 37, 38, 39, 40])
    assert game.at("build").finish_phase()["market"] == [7, 36, 37, 38]


@pytest.mark.parametrize("board", ["france", "brazil"])
def test_recharged_france_and_brazil_start_with_nine_garbage(board):
    def garbage(rules, revision):
        return pg.make(rules, board, revision=revision)._rules.figures.fuel_start[2]

    assert [garbage("recharged", 2), garbage("recharged", 1), garbage("classic", 2)] == [9, 6, 6]


@pytest.mark.parametrize(
    ("revision", "prices"), [(2, [1, 2, 3, 4, 5, 6, 8]), (1, [0, 0, 0, 1, 2, 3, 5])]
)
def test_wiens_discount_takes_no_unit_below_1(revision, prices):
    env = pg.make("classic", "central-europe", 3, revision=revision)
    position = {"phase": "fuel", "cities": [[], [], ["Wien"]], "fuel_market": {"garbage": 24}}
    assert env.from_position(position).fuel_prices[2, :7].tolist() == prices


def test_a_saved_game_keeps_its_revision(tmp_path):
    assert pg.load_game(FIXTURES / "game-v1.json").env.settings["revision"] == 1
    stored = pg.load_game(FIXTURES / "game-v3.json")
    assert "trust" in stored.env.special_rules
    pg.save_game(tmp_path / "a.json", stored.env, next(stored.states()), stored.actions[:3])
    saved = json.loads((tmp_path / "a.json").read_text())
    assert (saved["version"], saved["options"]["revision"]) == (3, 2)


def test_a_stored_policy_learned_the_first_revision():
    policy = agents.load("champion-v3", pg.make("classic", "germany"))
    assert {settings["revision"] for settings in policy.metadata.settings} == {1}
    assert policy.traits.away == ""
