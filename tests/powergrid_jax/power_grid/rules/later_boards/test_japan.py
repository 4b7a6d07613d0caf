import pytest

from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid

STARTS = {"Sapporo", "Tokyo", "Yokohama", "Osaka"}


def japan(**position):
    position = {"phase": "build", "money": [200] * 3} | position
    return Laid(("classic", "japan", 3, {}), ["centre", "east", "north"], position)


def jump(game, name):
    return game.play(f"jump_city_{game.city(name)}")


def test_a_first_house_stands_in_a_start_city_with_room_in_any_round():
    assert (japan().legal_cities("build"), japan().legal("jump")) == (STARTS, [])
    full = japan(cities=[sorted(STARTS), sorted(STARTS), []])
    assert full.legal() == ["pass_round"]


def test_in_round_one_a_second_house_needs_the_jump_and_there_is_no_third():
    game = japan(round=1).build("Tokyo")
    assert (game.legal("build"), game.legal_cities("jump")) == ([], STARTS - {"Tokyo"})
    jump(game, "Yokohama")
    assert (game["jumped"], game["money"][2]) == ([False, False, True], 180)
    assert game.legal() == ["pass_round"]


def test_later_a_start_city_is_reached_either_way_and_routes_start_from_both_networks():
    by_route = japan(cities=[[], [], ["Tokyo"]]).build("Yokohama")
    assert (by_route["jumped"][2], by_route["money"][2]) == (False, 190)
    game = jump(by_route, "Sapporo").build("Asahikawa")
    assert (game["money"][2], game.legal("jump")) == (190 - 10 - 18, [])


def test_the_jump_needs_money_and_room():
    assert japan(cities=[[], [], ["Tokyo"]], money=[0, 0, 9]).legal() == ["pass_round"]
    game = japan(cities=[["Osaka"], ["Osaka"], ["Tokyo"]])
    assert game.legal_cities("jump") == {"Sapporo", "Yokohama"}
    assert jump(game.set(step=3), "Osaka")["money"][2] == 180


def test_a_jump_makes_a_plant_obsolete_like_any_house():
    game = japan(cities=[[], [], ["Tokyo", "Chiba"]])
    assert (game["market"][0], jump(game, "Osaka")["market"][0]) == (3, 4)


def test_small_cities_open_late_or_close_early():
    def price(name, step, rivals=0):
        others = [["Osaka", name]] * rivals + [[]] * (2 - rivals)
        game = japan(step=step, cities=[*others, ["Tokyo"]])
        return 200 - game.build(name)["money"][2] if name in game.legal_cities("build") else None

    assert [price("Saitama", step) for step in (1, 2)] == [None, 15]
    assert [price("Saitama", step, 1) for step in (2, 3)] == [None, 20]
    assert [price("Koriyama", 3, rivals) for rivals in (0, 1, 2)] == [24, 29, None]


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"cities": [["Chiba"], [], []]}, "seat 0 has no house in a start city"),
        ({"cities": [["Tokyo", "Saitama"], [], []]}, "Saitama, has 1 houses, and Step 1 allows 0"),
        ({"jumped": [True, False, False]}, r"jumped\[0\]: .*two start cities"),
    ],
)
def test_an_impossible_position_is_refused(position, message):
    with pytest.raises(ValueError, match=message):
        japan(**position)


@pytest.mark.slow
def test_programs_and_people_see_the_jump():
    game = japan(round=1, cities=[[], ["Osaka"], ["Tokyo"]])
    prices = game.state.special["jump_prices"]
    assert game.names(prices[2].nonzero()[0].tolist()) == STARTS - {"Tokyo"}
    assert (int(prices.max()), int(prices[0].max())) == (10, 0)
    assert game.state.build_prices.sum(axis=1).tolist() == [10 * len(STARTS), 0, 0]
    assert "jump to Osaka for 10" in game.shown
    assert jump(game, "Osaka").told == (
        "Seat 2 jumped to Osaka for 10. This plot costs 10, and not the usual 15. The one jump "
        "to another start city needs no route, and is now spent."
    )
