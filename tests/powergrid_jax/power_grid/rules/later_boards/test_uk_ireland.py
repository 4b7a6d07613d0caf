import pytest

from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid

REGIONS = ["ireland", "northern-ireland", "wales"]
WALES, IRELAND = list(range(15, 21)), list(range(28, 40))
MARKET = [20, 21, 22, 23, 24, 25, 26, 27]


def isles(regions=REGIONS, **position):
    position = {"phase": "build", "money": [200, 200]} | position
    return Laid(("classic", "uk-ireland", 2, {"max_rounds": 9}), regions, position)


def test_a_crossing_needs_an_empty_city_in_every_step_and_is_paid_once():
    game = isles(step=3, cities=[["Dublin"], ["Cardiff"]])
    assert game.names(IRELAND) - game.legal_cities("build") == {"Dublin"}
    assert game.build("Cork")["money"][1] == 200 - 10 - 20
    assert game.build("Waterford", "Dublin", "Newport")["money"][1] == 170 - 18 - 28 - 13


def test_after_a_crossing_a_route_may_cost_more_than_it():
    game = isles(cities=[[], ["Cardiff"]]).build("Cork", "Coleraine")
    assert game["money"][1] == 200 - 30 - (10 + 8 + 13 + 10 + 6 + 8)


def test_a_first_house_may_share_a_city_on_either_island():
    game = isles(step=2, cities=[["Dublin", "Cardiff"], []])
    assert game.build("Dublin")["money"][1] == 185


def test_the_republic_alone_gets_no_nuclear_plant():
    def may_choose(city):
        game = isles(phase="auction", market=MARKET, cities=[[city], []])
        return "auction_plant_23" in game.legal()

    assert (may_choose("Dublin"), may_choose("Belfast")) == (False, True)


def test_step_two_begins_once_every_city_has_a_house():
    halves = [WALES + IRELAND[:3], IRELAND[3:]]
    full, nearly = (isles(market=MARKET, cities=[halves[0], halves[1][n:]]) for n in (0, 1))
    assert (full.finish_phase()["step"], 20 in full["market"]) == (2, False)
    assert nearly.finish_phase()["step"] == 1


def test_a_house_in_every_city_ends_the_game_where_there_are_too_few():
    assert isles(step=2, cities=[WALES + IRELAND, []]).finish_phase()["phase"] == "over"
    assert isles(step=2, cities=[WALES + IRELAND[1:], []]).finish_phase()["phase"] != "over"
    larger = ["ireland", "northern-ireland", "south-england"]
    assert isles(larger, step=2, cities=[[*range(6), *IRELAND], []]).finish_phase()["round"] == 2


def test_a_game_that_cannot_end_is_truncated():
    game = isles(step=3, cities=[WALES, IRELAND], market=MARKET[:6], deck=[])
    while not game.state.truncated:
        assert not game.legal("build")
        game.play("pass_round")
    assert (game["round"], bool(game.state.terminated), game.legal()) == (10, False, ["pass_round"])


def test_the_step_three_card_shuffles_the_two_plants_under_it_with_those_put_under():
    def market_after(first):
        order = [first, *(n for n in isles().rules.figures.plant_numbers if n != first)]
        pile = {"deck": ["step3", 40, 50], "reshuffle": order}
        game = isles(phase="bureaucracy", step=2, market=MARKET, **pile)
        assert (game.finish_round()["step"], game["market"]) == (3, MARKET[1:-1])
        return game.buy_plant(21)["market"][-1]

    assert [market_after(first) for first in (50, 40, 27)] == [50, 40, 27]


def test_a_step_three_card_drawn_by_a_house_waits_for_the_end_of_the_phase():
    game = isles(
        cities=[IRELAND[:10], ["Cardiff", IRELAND[10]]],
        market=[3, *MARKET[:7]],
        deck=["step3", 40, 50],
    )
    game.build("Newport")
    assert (game["step"], game["market"]) == (1, MARKET[1:7])
    assert "Dublin" not in game.legal_cities("build")
    # Seat 0 has the cities for Step 2, whose cycle still takes place.
    assert (game.finish_phase()["step"], game["market"]) == (3, [*MARKET[2:7], 40])


def test_a_position_does_not_tell_which_plants_lie_under_the_card():
    game = isles(market=MARKET, deck=[30, "step3", 40, 50, 31])
    pile = game.env.position(game.state, full=True)["pile"]
    assert (pile["size"], pile["under"], {40, 50} < set(pile["unseen"])) == (5, [31], True)
    with pytest.raises(ValueError, match="at least 2 plants must follow 'step3'"):
        isles(market=MARKET, deck=[30, "step3", 40])
    with pytest.raises(ValueError, match="2 plants must follow the card 'step3', not 0"):
        game.env.from_setup(game.setup | {"deck": [30, "step3"]})


@pytest.mark.slow
def test_programs_and_people_see_the_crossing():
    game = isles(cities=[["Dublin"], ["Cardiff"]], market=MARKET)
    state, cork = game.state, game.city("Cork")
    assert state.special["overseas"][1, IRELAND].all()
    assert not state.special["overseas"][1, WALES].any()
    assert (state.routes[1, cork], state.build_prices[1, cork], state.end_cities) == (20, 30, 18)
    assert game.build("Cork", "Waterford").told == (
        "Seat 1 built in Cork for 30. The crossing to this island took 20 of that. "
        "Seat 1 built in Waterford for 18."
    )
