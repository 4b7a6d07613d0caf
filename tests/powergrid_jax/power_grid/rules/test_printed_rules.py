"""One small test for each printed rule that differs from the paper's engine."""

import pytest

from tests.helpers import Game

HIGH_MARKET = [5, 6, 7, 8, 9, 10, 11, 12]


def classic(**setup):
    return Game("classic", bids="any", **setup)


def recharged(**setup):
    return Game("recharged", **setup)


def test_everybody_buys_in_round_one_and_the_order_is_then_sorted():
    game = classic()
    assert "pass_round" not in game.legal()
    game.buy_plant(3).buy_plant(6).buy_plant(4)
    assert (game["phase"], game["turn_order"], game.mover) == ("fuel", [1, 2, 0], 0)


def test_a_player_who_can_buy_nothing_in_round_one_may_decline():
    assert classic().set(money=[2]).legal() == ["pass_round"]


def test_the_chooser_opens_with_any_bid_and_bidding_goes_clockwise():
    game = classic().set(turn_order=[0, 2, 1], money=[6, 9]).play("auction_plant_4")
    assert game["auction"] == {"plant": 4, "bid": None, "bidder": None}
    assert game.legal() == ["bid_4", "bid_5", "bid_6"]
    game.play("bid_6")
    assert (game.mover, game.legal()) == (1, ["pass_bid", "bid_7", "bid_8", "bid_9"])
    game.play("bid_9", "pass_bid", "pass_bid")
    assert (game["money"], game["plants"][1], game.mover) == ([6, 0, 50], [4], 0)


def test_the_last_chooser_pays_the_minimum():
    game = classic().at("choose").play("pass_round", "pass_round", "auction_plant_5")
    assert game.legal() == ["bid_5"]
    assert game.play("bid_5")["plants"][2] == [5]


def test_bids_stop_at_two_hundred():
    assert classic().set(money=[900]).play("auction_plant_3").legal()[-1] == "bid_200"


def test_the_owner_chooses_between_coal_and_oil_and_only_then_is_a_card_drawn():
    game = classic().at("choose", plants=[[46, 21, 13]], fuel=[{"coal": 6, "oil": 2}]).buy_plant(6)
    game.play("discard_0")
    assert (game["fuel"][0]["coal"], game.legal()) == (4, ["return_coal", "return_oil"])
    assert len(game.play("return_oil")["market"]) == 7
    game.play("return_coal")
    assert game["fuel"][0] == {"coal": 3, "oil": 1, "garbage": 0, "uranium": 0}
    assert (len(game["market"]), game.mover) == (8, 1)


def test_two_players_keep_four_plants():
    game = Game("classic", players=2).at("choose", plants=[[20, 21, 22], [23, 24, 25, 26]])
    assert game.buy_plant(3).mover == 1
    assert game.buy_plant(4).legal() == [f"discard_{slot}" for slot in range(4)]


def test_classic_scraps_the_lowest_plant_if_nobody_buys():
    assert classic().at("choose").finish_phase()["market"] == [4, 5, 6, 7, 8, 9, 10, 11]
    assert classic().at("choose").buy_plant(4).finish_phase()["market"][0] == 3


def test_a_plant_is_scrapped_when_a_network_reaches_its_number():
    game = classic().at("build", cities=[[], [], 2], money=[0, 0, 99])
    assert game.play(game.legal("build")[0])["market"] == [4, 5, 6, 7, 8, 9, 10, 11]


def test_an_obsolete_plant_is_scrapped_as_it_is_drawn():
    game = classic(market=HIGH_MARKET, deck=[4, 3, 20]).at("choose", cities=[4]).buy_plant(5)
    assert game["market"] == [6, 7, 8, 9, 10, 11, 12, 20]


def test_an_obsolete_plant_is_scrapped_even_as_the_last_card_of_the_pile():
    game = classic(market=HIGH_MARKET, deck=[4]).at("choose", cities=[4], step=3, pile_size=1)
    assert game.buy_plant(5)["market"] == [6, 7, 8, 9, 10, 11, 12]


def test_the_discounted_plant_can_be_bought_with_less_money_than_its_number():
    game = recharged().set(money=[1])
    assert game.legal() == ["auction_plant_3"]
    assert game.play("auction_plant_3")["discount"] == 3
    game.play("pass_bid", "pass_bid")
    assert (game["money"][0], game["plants"][0], game["discount"]) == (0, [3], None)


def test_a_plant_drawn_below_the_discounted_one_is_scrapped_with_the_token():
    game = recharged(market=HIGH_MARKET, deck=[3, 4]).buy_plant(6)
    assert (game["discount"], game["market"]) == (None, [4, 5, 7, 8, 9, 10, 11, 12])


def test_an_unsold_discounted_plant_is_scrapped_and_the_next_round_has_a_new_one():
    game = recharged().at("choose").buy_plant(4).finish_phase()
    assert (game["discount"], game["market"][0]) == (None, 5)
    assert game.finish_round()["discount"] == 5


def test_recharged_keeps_outgrown_plants():
    game = recharged().at("build", cities=[[], [], 3], money=[0, 0, 99])
    assert game.play(game.legal("build")[0])["market"][0] == 3


def test_step_three_waits_for_the_end_of_the_auction_phase():
    game = classic(deck=[], revision=1).at("choose").buy_plant(4)
    assert (game["step"], game["market"], len(game.legal("auction"))) == (
        1,
        [3, 5, 6, 7, 8, 9, 10],
        4,
    )
    game.finish_phase()
    assert (game["step"], game["market"]) == (3, [5, 6, 7, 8, 9, 10])


def test_higher_plants_move_into_the_offer_when_the_pile_runs_out_under_a_waiting_step_three():
    game = classic(deck=[]).at("choose").buy_plant(3).buy_plant(4)
    assert game.legal("auction") == [f"auction_plant_{plant}" for plant in (5, 6, 7, 8)]


def test_step_three_shuffles_the_plants_that_went_under_the_pile():
    game = classic(deck=[20, 11], revision=1)
    game.state = game.env.from_setup(game.setup | {"reshuffle": game.setup["reshuffle"][::-1]})
    for _ in range(3):  # 10, 20 and 11 go under
        game.at("run").finish_round()
    assert (game["step"], game["market"]) == (3, [4, 5, 6, 7, 8, 9])
    assert game.at("run").finish_round()["market"] == [5, 6, 7, 8, 9, 20]


def test_a_refill_uses_the_step_before_the_card_that_it_turns_up():
    game = classic(deck=[]).at("run", fuel_market={"coal": 0}).finish_round()
    assert (game["step"], game["fuel_market"]["coal"]) == (3, 4)


def test_income_is_paid_on_passing_and_money_has_no_limit():
    game = classic().at("run", plants=[[18]], cities=[5], money=[900]).play("run_18", "pass_round")
    assert game["money"] == [933, 50, 50]


def test_a_player_has_at_most_21_cities():
    def may_build(cities):
        game = Game("classic", players=4).at("build", step=2, cities=[[], [], [], cities])
        return bool(game.set(money=[0, 0, 0, 500]).legal("build"))

    assert may_build(20)
    assert not may_build(21)


def test_the_game_ends_after_building_and_the_score_is_what_the_fuel_could_power():
    game = classic().at(
        "build",
        step=3,
        cities=[17, 8, 3],
        plants=[[25, 21, 46], [36, 13], [50]],
        fuel=[{"coal": 2, "oil": 1}, {"coal": 3}],
    )
    game.finish_phase()
    assert (game["phase"], game["money"]) == ("over", [50, 50, 50])
    standings = game.env.standings(game.state)
    assert [(row["seat"], row["powered"]) for row in standings] == [(1, 8), (0, 7), (2, 3)]


@pytest.mark.parametrize(
    ("money", "cities", "order"),
    [
        ([5, 7, 6], [17, 17, 17], [1, 2, 0]),
        ([5, 5, 5], [17, 3, 4], [0, 2, 1]),
        ([5] * 3, [17] * 3, [2, 0, 1]),
    ],
)
def test_ties_go_to_money_then_cities_then_the_highest_plant(money, cities, order):
    game = classic().at("build", step=3, cities=cities, money=money, plants=[[21], [20], [23]])
    game.finish_phase()
    assert [row["seat"] for row in game.env.standings(game.state)] == order
    assert game.env.winners(game.state) == order[:1]
