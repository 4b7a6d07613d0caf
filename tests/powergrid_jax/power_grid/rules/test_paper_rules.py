"""One small test for each rule of the paper's engine."""

import pytest

from tests.helpers import Game

EAST = ["mid-atlantic", "north-east", "south-us"]


def game(**setup):
    return Game("paper", within=EAST, **setup)


def test_a_game_starts_with_fifty_each_and_the_starting_fuel():
    start = game()
    assert (start["money"], start["round"], start["step"]) == ([50, 50, 50], 1, 1)
    assert start["fuel_market"] == {"coal": 23, "gas": 18, "oil": 14, "uranium": 2}


def test_the_four_lowest_plants_that_a_player_can_pay_are_on_offer_and_passing_is_allowed():
    assert game().legal() == ["pass_round", *(f"auction_plant_{n}" for n in (3, 4, 5, 6))]
    assert game().set(money=[4]).legal("auction") == ["auction_plant_3", "auction_plant_4"]


def test_bids_rise_by_one_in_turn_order_and_the_high_bidder_pays():
    sale = game().set(turn_order=[0, 2, 1]).play("auction_plant_4")
    assert (sale.mover, sale["auction"]) == (2, {"plant": 4, "bid": 4, "bidder": 0})
    sale.play("increase_bid", "pass_bid", "pass_bid")
    assert (sale["money"], sale["plants"]) == ([50, 50, 45], [[], [], [4]])
    assert (sale.mover, sale["market"]) == (0, [3, 5, 6, 7, 8, 9, 10, 11])


def test_a_raise_takes_more_money_than_the_bid():
    assert game().set(money=[50, 4]).play("auction_plant_4").legal() == ["pass_bid"]


def test_an_opener_without_rivals_buys_by_passing():
    sale = game().play("pass_round", "pass_round", "auction_plant_3")
    assert (sale.mover, sale.legal()) == (2, ["pass_bid"])
    assert sale.play("pass_bid")["plants"][2] == [3]


def test_a_fourth_plant_forces_the_discard_of_an_older_one():
    sale = game().set(plants=[[20, 21, 23]], fuel=[{"uranium": 2, "oil": 3}]).buy_plant(3)
    assert sale.legal() == ["discard_0", "discard_1", "discard_2"]
    sale.play("discard_1")
    assert (sale["plants"][0], sale.mover) == ([20, 23, 3], 1)
    assert sale["fuel"][0] == {"coal": 0, "gas": 0, "oil": 3, "uranium": 0}


def test_gas_is_lost_before_oil_after_a_discard():
    sale = game().set(plants=[[22, 35, 11]], fuel=[{"gas": 5, "oil": 3}]).buy_plant(3)
    assert sale.play("discard_0")["fuel"][0] == {"coal": 0, "gas": 1, "oil": 3, "uranium": 0}


def test_the_last_player_of_a_round_moves_first_in_the_next_and_only_once():
    rounds = game().finish_round()
    assert (rounds["turn_order"], rounds.mover) == ([0, 1, 2], 2)
    assert rounds.play("pass_round").mover == 0


def test_the_discount_comes_in_step_two_and_still_takes_the_plants_number_to_open():
    assert game().finish_round()["discount"] is None
    sale = game().at("run", step=2).finish_round()
    assert sale["discount"] == 3
    assert sale.set(money=[50, 50, 2]).legal() == ["pass_round"]
    sale.set(money=[50]).play("auction_plant_3")
    assert (sale["auction"]["bid"], sale["discount"]) == (1, None)


def test_a_lower_plant_ends_the_discount_and_stays():
    sale = game(market=[5, 6, 7, 8, 9, 10, 11, 12], deck=[20, 3]).at("run", step=2).finish_round()
    sale.buy_plant(6)
    assert (sale["discount"], sale["market"][:2]) == (None, [3, 5])


def test_fuel_is_bought_in_reverse_order_up_the_price_ladder():
    shop = game().at("buy", plants=[[], [], [20]])
    assert (shop.mover, shop.legal("buy")) == (2, [f"buy_coal_{n}" for n in range(1, 7)])
    shop.play("buy_coal_5")
    assert (shop["money"][2], shop["fuel_market"]["coal"]) == (50 - 4 * 2 - 3, 18)
    assert shop.legal("buy") == ["buy_coal_1"]


def test_fuel_must_be_on_sale_and_affordable():
    shop = game().at("buy", plants=[[], [], [20, 32]], money=[0, 0, 9], fuel_market={"coal": 0})
    assert shop.legal("buy") == ["buy_uranium_1"]


def test_gas_and_oil_share_the_room_of_a_hybrid():
    shop = game().at("buy", plants=[[], [], [35, 14]], fuel=[{}, {}, {"oil": 3}])
    assert (shop.legal("buy_gas")[-1], shop.legal("buy_oil")) == ("buy_gas_3", ["buy_oil_1"])


def test_a_house_costs_its_slot_plus_the_cheapest_route_through_any_city():
    site = game().at("build", cities=[[1]]).build("Québec")
    assert site["money"][2] == 40
    assert site.build("Ottawa")["money"][2] == 40 - 10 - (5 + 3)


def test_routes_keep_to_the_regions_in_play():
    site = Game("paper", within=["central-us", "mexico", "northwest"]).at(
        "build", money=[0, 0, 200]
    )
    assert f"build_city_{site.city('Denver')}" not in site.legal()
    site.build("Regina", "Albuquerque")  # 24 + 12 through Denver
    assert site["money"][2] == 200 - 20 - (11 + 13 + 14 + 10 + 18)


@pytest.mark.parametrize(
    ("step", "owners", "price"), [(1, 1, None), (2, 1, 15), (2, 2, None), (3, 2, 20)]
)
def test_a_city_takes_as_many_houses_as_the_step(step, owners, price):
    site = game().at("build", step=step, cities=[[0]] * owners)
    assert ("build_city_0" in site.legal()) == (price is not None)
    if price:
        assert site.play("build_city_0")["money"][2] == 50 - price
        assert "build_city_0" not in site.legal()


def test_step_two_starts_on_entering_the_bureaucracy_and_scraps_the_lowest_plant():
    assert game().at("build", cities=[6]).finish_phase()["step"] == 1
    after = game().at("build", cities=[7]).finish_phase()
    assert (after["step"], after["market"]) == (2, [4, 5, 6, 7, 8, 9, 10, 11])


def test_each_plant_runs_once_on_any_mix_that_the_player_holds():
    plants = game().at("run", plants=[[22, 11, 25]], fuel=[{"gas": 2, "oil": 4, "coal": 1}])
    assert plants.legal("run") == ["run_11", "run_22_oil3", "run_22_gas1oil2", "run_22_gas2oil1"]
    assert plants.play("run_22_gas2oil1").legal("run") == ["run_11"]
    assert plants["fuel"][0] == {"coal": 1, "gas": 0, "oil": 3, "uranium": 0}


def test_income_is_for_powered_cities_that_are_owned_and_money_stops_at_500():
    paid = (
        game().at("run", plants=[[36]], cities=[2], money=[0, 0, 495]).play("run_36").finish_round()
    )
    assert paid["money"] == [33, 10, 500]


def test_the_refill_stops_where_the_supply_does():
    after = game().at("run", plants=[[20]], fuel=[{"coal": 3}]).finish_round()
    assert after["fuel_market"] == {"coal": 24, "gas": 20, "oil": 17, "uranium": 4}


def test_turn_order_goes_by_cities_then_plant_then_seat():
    after = game().at("run", cities=[[], [], [0]], plants=[[20], [21], []]).finish_round()
    assert after["turn_order"] == [2, 1, 0]
    assert game().at("run", turn_order=[2, 1, 0]).finish_round()["turn_order"] == [0, 1, 2]


def test_plants_put_under_the_pile_come_back_in_order_after_the_step_three_card():
    market = game(deck=[20, 21]).finish_round().finish_round()
    assert market["market"] == [3, 4, 5, 6, 7, 8, 9, 21]
    market.finish_round()
    assert (market["step"], market["market"]) == (3, [4, 5, 6, 7, 8, 9])
    assert market.finish_round()["market"] == [5, 6, 7, 8, 9, 10]
    assert market.finish_round()["market"] == [6, 7, 8, 9, 10, 20]


def test_step_three_starts_at_once_in_the_middle_of_an_auction():
    sale = game(deck=[]).buy_plant(4)
    assert (sale["step"], sale["market"]) == (3, [5, 6, 7, 8, 9, 10])
    assert len(sale.legal("auction")) == 6


def test_with_an_empty_pile_only_the_lower_row_is_scrapped():
    market = game(deck=[]).buy_plant(4)
    for _ in range(4):
        market.finish_round()
    assert market["market"] == [7, 8, 9, 10]


def test_the_game_ends_after_the_bureaucracy_and_powered_cities_then_money_decide():
    end = game().at("run", step=2, cities=[17, 2], plants=[[11], [17]], money=[99, 5, 5])
    end.play("run_11", "pass_round", "run_17").finish_phase()
    assert (end["phase"], end["money"], end.env.winners(end.state)) == ("over", [99, 5, 5], [1])


def test_players_equal_in_both_share_first_place():
    end = game().at("run", cities=[17], money=[7, 9, 9]).finish_phase()
    assert end.env.winners(end.state) == [1, 2]
    assert end.state.rewards.tolist() == [-0.5, 0.25, 0.25]
    assert [row["place"] for row in end.env.standings(end.state)] == [1, 1, 3]
