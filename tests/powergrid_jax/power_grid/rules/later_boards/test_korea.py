import pytest

from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid


def korea(**position):
    return Laid(("classic", "korea", 2, {}), ["east", "seoul", "southwest"], position)


def shop(**position):
    return korea(phase="fuel", plants=[[4], [20, 11]], **position)


def test_each_market_has_its_own_prices_and_the_north_no_uranium():
    north, south = shop().play("buy_north_coal_3"), shop().play("buy_coal_3")
    assert (north["money"][1], south["money"][1]) == (50 - 1 - 1 - 2, 50 - 1 - 2 - 3)
    assert (north["north_market"]["coal"], north["fuel_market"]["coal"]) == (9, 12)
    assert (south["north_market"]["coal"], south["fuel_market"]["coal"]) == (12, 9)
    assert north["fuel"] == south["fuel"]
    assert "buy_uranium_1" in shop().legal()
    assert not any("north_uranium" in name for name in north.env.action_names)


def test_the_first_purchase_fixes_the_side_for_that_player_only():
    game = shop().play("buy_north_coal_5")
    assert (game["fuel_side"], game.legal("buy")) == ("north", ["buy_north_coal_1"])
    assert game.play("pass_round")["fuel_side"] is None
    game.play("buy_coal_3")
    assert (game["fuel_side"], game.legal("buy")) == ("south", ["buy_coal_1"])


def test_the_north_is_refilled_first_from_the_one_reserve():
    game = korea(
        phase="bureaucracy",
        plants=[[20, 31], [36, 25]],
        fuel=[{"coal": 12}, {"coal": 10}],
        fuel_market={"coal": 0},
        north_market={"coal": 0},
    ).finish_round()
    assert (game["north_market"]["coal"], game["fuel_market"]["coal"]) == (1, 1)


def test_what_a_market_has_no_room_for_stays_in_the_reserve():
    game = korea(phase="bureaucracy", fuel_market={"coal": 3, "oil": 16}, north_market={"oil": 2})
    game.finish_round()
    assert (game["north_market"]["coal"], game["fuel_market"]["coal"]) == (12, 3 + 2)
    assert (game["north_market"]["oil"], game["fuel_market"]["oil"]) == (2 + 1, 16)


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"north_market": {"oil": 9}}, "north_market.oil: expected a whole number from 0 to 8"),
        ({"north_market": {"uranium": 1}}, "unknown fuel 'uranium'"),
        ({"fuel_market": {"coal": 13}}, "the market has room for 12"),
        (
            {"plants": [[20], []], "fuel": [{"coal": 1}, {}], "north_market": {"coal": 12}},
            "leave only 11 coal",
        ),
        ({"fuel_side": "north"}, "only in the fuel phase"),
    ],
)
def test_an_impossible_position_is_refused(position, message):
    with pytest.raises(ValueError, match=message):
        korea(**position)


@pytest.mark.slow
def test_programs_and_people_see_both_markets():
    game = shop().play("buy_north_coal_2")
    special = game.state.special
    assert special["north_prices"][:, 1].tolist() == [2 + 2, 3 + 4, 7 + 8, -1]
    assert (game.state.fuel_prices == -1).all()
    assert game.told == (
        "Seat 1 bought 2 coal in the north for 2. That ties Seat 1 to the north market for this "
        "round."
    )
    assert "closed for this turn North market: 10 coal from 2" in game.shown
