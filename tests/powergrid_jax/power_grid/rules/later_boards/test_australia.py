import pytest

from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid

MARKET = [23, 24, 25, 26, 27, 29, 30, 31]
ALL_17 = [*range(6), 8, *range(14, 24)]


def australia(**position):
    return Laid(("classic", "australia", 3, {}), ["northeast", "southeast", "west"], position)


def test_no_route_costs_more_than_twenty_and_that_reaches_any_city():
    game = australia(phase="build", money=[0, 0, 200], cities=[[], [], ["Hobart"]])
    paid = [200] + [game.build(name)["money"][2] for name in ("Geelong", "Perth", "Bunbury")]
    assert paid == [200, 200 - 30, 170 - 30, 140 - 14]


def test_a_mine_is_the_rounds_purchase_but_takes_no_slot():
    game = australia(plants=[[4, 5, 6], [], []], market=MARKET).buy_plant(23)
    assert (game["plants"][0], game["mines"], game["money"][0]) == ([4, 5, 6], [[23], [], []], 27)
    assert (game.mover, len(game["market"])) == (1, 8)
    assert not any(name.startswith("run_23") for name in game.env.action_names)


def test_a_mine_counts_for_the_turn_order_and_the_last_tie_break_but_powers_nothing():
    owned = {"plants": [[13], [22], [4]], "mines": [[], [], [39]], "market": MARKET}
    assert australia(phase="bureaucracy", **owned).finish_round()["turn_order"] == [2, 1, 0]
    tied = {"plants": [[4], [], []], "mines": [[], [11], []], "cities": [ALL_17, ALL_17, []]}
    game = australia(phase="build", step=2, market=MARKET, **tied).finish_phase()
    assert (game["money"], game.env.winners(game.state)) == ([50, 50, 50], [1])


def exporting(**position):
    return australia(mines=[[11, 28], [], [39]], market=MARKET, money=[0, 0, 0], **position)


def test_exports_go_in_reverse_turn_order_and_the_demand_follows():
    game = exporting(phase="bureaucracy", export_market=1).finish_round()
    assert (game["money"], game["export_market"]) == ([10 + 6 * 6, 10, 10 + 7 * 6], 1 + 3 - 1)


def test_a_full_export_market_pays_nothing_and_an_empty_one_loses_nothing():
    game = exporting(phase="bureaucracy", export_market=11).finish_round()
    assert (game["money"], game["export_market"]) == ([10, 10, 10 + 2 * 6], 12 - 1)
    assert australia(phase="bureaucracy", export_market=0).finish_round()["export_market"] == 0


def test_the_last_round_exports_once_more_without_the_demand():
    game = exporting(phase="build", step=2, export_market=0, cities=[[], ALL_17, []])
    assert game.finish_phase()["phase"] == "over"
    assert (game["money"], game["export_market"]) == ([7 * 6, 0, 7 * 6], 3)


def test_step_three_taxes_every_unit():
    def paid(step):
        game = australia(phase="fuel", step=step, plants=[[], [], [20]])
        return 50 - game.play("buy_coal_4")["money"][2]

    assert (paid(2), paid(3)) == (5, 5 + 4 * 2)


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"plants": [[11], [], []]}, "list 11 under 'mines'"),
        ({"mines": [[12], [], []]}, "unknown plant 12"),
        ({"mines": [[11], [11], []]}, "duplicate mine 11"),
        ({"mines": [[23], [], []], "market": MARKET}, "plants 23 are also owned"),
        ({"export_market": 13}, "from 0 to 12"),
    ],
)
def test_an_impossible_position_is_refused(position, message):
    with pytest.raises(ValueError, match=message):
        australia(**position)


@pytest.mark.slow
def test_programs_and_people_see_the_mines():
    game = exporting(phase="bureaucracy", export_market=1)
    special = game.state.special
    assert (special["export_income"].tolist(), special["export_price"]) == ([36, 0, 42], 7)
    assert special["mines"][0].tolist() == [True, False, True, False, False]
    assert "23 (mine, exports 3)" in game.shown
    assert "mines 11, 28; exports would pay 36" in game.shown
    assert "Exports paid 42 to Seat 2 and 36 to Seat 0." in game.finish_round().told
    assert "got plant 23 for 23. Plant 23 is a mine" in australia(market=MARKET).buy_plant(23).told
