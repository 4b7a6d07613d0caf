import pytest

from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid

CITIES = [*range(7), *range(28, 35), *range(36, 42)]  # all in play but Goa
MARKET = [25, 26, 27, 28, 29, 30, 31, 32]


def india(**position):
    position = {"market": MARKET} | position
    return Laid(("classic", "india", 3, {}), ["east", "south", "west"], position)


def test_buying_goes_round_one_unit_at_a_time_and_skips_those_who_passed():
    game, movers = india(phase="fuel", plants=[[4], [8], [10]]), []
    assert game.legal("buy") == ["buy_coal_1"]
    for action in ("buy_coal_1", "pass_round", "buy_coal_1", "pass_round", *["buy_coal_1"] * 2):
        movers.append(game.mover)
        game.play(action)
    assert (movers, game.mover, game["phase"]) == ([2, 1, 0, 2, 0, 0], 0, "fuel")
    assert (game.play("pass_round")["phase"], game.mover) == ("build", 2)


def test_a_unit_above_the_steps_limit_cannot_be_bought():
    def may_buy(step, on_sale):
        game = india(phase="fuel", step=step, plants=[[], [], [4]], fuel_market={"coal": on_sale})
        return bool(game.legal("buy"))

    assert [may_buy(1, 14), may_buy(1, 13)] == [True, False]
    assert [may_buy(2, 8), may_buy(2, 7)] == [True, False]


def test_a_garbage_plant_burns_one_more_and_stores_no_more():
    game = india(phase="fuel", plants=[[], [], [14]], fuel=[{}, {}, {"garbage": 3}])
    assert game.play("buy_garbage_1", "pass_round", "pass_round").legal() == ["pass_round"]
    game.finish_phase().finish_phase().play("pass_round", "pass_round")
    assert game.legal("run") == ["run_14_garbage3"]


def running(**position):
    mine = {"plants": [[5, 10], [], []], "fuel": [{"coal": 2}, {}, {}]}
    return india(phase="bureaucracy", **{"cities": [CITIES[:3], [], []]} | mine | position)


def test_a_player_may_pass_when_the_target_is_out_of_reach():
    game = running()
    assert game.legal() == ["run_5_coal2", "run_10_coal2"]
    assert game.play("run_5_coal2").legal() == ["pass_round"]
    assert game.play("pass_round")["money"][0] == 50 + 22


def test_the_target_is_fixed_as_the_turn_starts_and_may_be_exceeded():
    game = running(plants=[[5, 10, 13], [], []]).play("run_5_coal2")
    assert (game.legal(), game.env.position(game.state, full=True)["target"]) == (["run_13"], 3)
    few = running(plants=[[5, 10, 13], [], []], cities=[CITIES[:2], [], []])
    assert few.play("run_10_coal2").legal() == ["pass_round", "run_13"]
    assert "pass_round" in running(cities=[[], [], []]).legal()


def building(new_houses, **position):
    mine = {"cities": [CITIES[:4], CITIES[4:7], []], "plants": [[22], [], []], "money": [0, 0, 10]}
    return india(phase="build", new_houses=new_houses, **mine | position).build("Goa")


def test_an_outage_cuts_the_income_for_every_city_but_not_below_zero():
    def money(new_houses, **position):
        game = building(new_houses, **position).finish_phase().play("run_22").finish_round()
        assert game["new_houses"] == 0
        return game["money"]

    assert money(5) == [33, 10, 10]
    assert money(6) == [33 - 12, 10 - 9, 10 - 3]
    assert money(6, cities=[CITIES[:2], CITIES[2:7], []]) == [33 - 6, 0, 7]


def test_the_last_round_pays_only_after_an_outage_and_burns_nothing():
    def last(new_houses):
        owned = {"plants": [[20, 22], [], [13]], "fuel": [{"coal": 3}, {}, {}]}
        game = building(new_houses, step=2, cities=[CITIES[:17], [], []], **owned).finish_phase()
        assert (game["phase"], game["fuel"][0]["coal"]) == ("over", 3)
        return game["money"]

    assert (last(5), last(6)) == ([0, 0, 0], [82 - 3 * 17, 10, 22 - 3])


def test_so_it_does_for_those_who_had_built_before_a_position():
    owned = {"cities": [CITIES[:17], [], CITIES[17:19]], "plants": [[], [], [22]]}
    game = india(phase="build", mover=0, new_houses=7, **owned).play("pass_round")
    assert game["money"] == [50, 60, 50 + 33 - 6]


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"plants": [[6], [], []], "fuel": [{"garbage": 3}, {}, {}]}, r"\(6\) store 2"),
        ({"phase": "build", "new_houses": 1}, "new_houses: .*from 0 to 0"),
        ({"cities": [[0], [], []], "new_houses": 1}, "no house has been built yet"),
        ({"phase": "bureaucracy", "target": 1}, "until a plant has run"),
    ],
)
def test_an_impossible_position_is_refused(position, message):
    with pytest.raises(ValueError, match=message):
        india(**position)


@pytest.mark.slow
def test_programs_and_people_see_the_duty_and_the_outage():
    game = running()
    assert (game.state.special["target"], "0 of 2 cities powered" in game.shown) == (2, True)
    assert "The duty was 2 cities, but no further" in game.play("run_5_coal2", "pass_round").told
    game = building(6).finish_phase().play("run_22", "pass_round")
    assert "That makes 7 new houses, and so an outage in this round." in game.told
    assert "an income of 21. That is the usual 33, less 12 for the outage (3 for each" in game.told
