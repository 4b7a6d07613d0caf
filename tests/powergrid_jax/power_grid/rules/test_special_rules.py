"""One small test for each special rule of a board."""

import pytest

import powergrid_jax as pg
from tests.helpers import Game


def test_recharged_usa_sells_coal_from_the_reserve_once_the_market_has_none():
    shop = Game("recharged").at("buy", plants=[[], [], [20]], fuel_market={"coal": 1})
    assert shop.set(fuel=[{"coal": 21}]).legal("buy")[-1] == "buy_coal_3"
    shop.play("buy_coal_3")
    assert (shop["money"][2], shop["fuel_market"]["coal"], shop.legal("buy")) == (26, 0, [])


def test_classic_usa_does_not():
    shop = Game("classic", bids="any").at("buy", plants=[[], [], [20]], fuel_market={"coal": 0})
    assert shop.legal("buy") == []


def test_uranium_ends_in_recharged_germany_once_plant_39_is_bought():
    def uranium_after_buying(plant):
        game = Game("recharged", "germany", market=[3, 4, 38, 39, 40, 42, 44, 46])
        return game.at("choose").buy_plant(plant).finish_round()["fuel_market"]["uranium"]

    assert (uranium_after_buying(38), uranium_after_buying(39)) == (3, 2)


def test_benelux_offers_the_fifth_plant_if_it_is_ecological():
    def offer(fifth):
        return Game("recharged", "benelux", market=[3, 4, 5, 6, fifth, 22, 27, 33]).legal("auction")

    assert (offer(13)[-1], offer(12)[-1]) == ("auction_plant_13", "auction_plant_6")


def test_benelux_cycles_once_more_unless_the_discounted_plant_was_scrapped():
    sold = Game("recharged", "benelux").at("choose").buy_plant(3).finish_round()
    assert sold["market"] == [5, 6, 7, 8, 9, 10, 11, 13]
    unsold = Game("recharged", "benelux").at("choose").finish_round()
    assert unsold["market"] == [4, 5, 6, 7, 8, 9, 10, 12]


def test_nothing_goes_under_the_pile_in_benelux_if_that_cycle_turns_up_step_three():
    game = Game("recharged", "benelux", deck=[11], revision=1)
    game.at("choose").buy_plant(3).finish_round()
    assert (game["step"], game["market"]) == (3, [6, 7, 8, 9, 10, 11])


def test_quebec_never_puts_an_ecological_plant_under_the_pile():
    game = Game("classic", "quebec", market=[3, 4, 5, 6, 7, 8, 18, 22]).at("run").finish_round()
    assert game["market"] == [3, 4, 5, 6, 7, 9, 18, 22]


def iberia(**setup):
    return Game("classic", "spain-portugal", within=["northwest", "portugal", "south"], **setup)


def test_only_players_in_a_nuclear_region_may_choose_or_bid_on_uranium():
    game = iberia(market=[9, 10, 11, 12, 13, 14, 15, 16])
    game.at("choose", cities=[[game.city("Sevilla")], [game.city("Faro")]])
    assert game.play("auction_plant_11").legal() == ["pass_bid"]
    game.play("pass_bid", "pass_bid")
    assert "auction_plant_11" not in iberia(market=[9, 10, 11, 12, 13, 14, 15, 16]).legal()


def test_the_figures_allow_for_special_rules():
    assert not {18, 22, 27} & set(iberia().env.figures["left_out"])  # they only come later
    assert pg.make("classic", "china", 5).figures["market_size"] == 5


def test_three_plants_go_on_the_spanish_pile_when_step_two_begins():
    game = iberia(market=[8, 9, 10, 11, 12, 13, 14, 15]).at("build", cities=[7]).finish_phase()
    assert game["market"][-1] == 18
    assert game.finish_round().buy_plant(9)["market"][-2:] == [22, 27]


def test_in_revision_one_a_house_in_wien_makes_garbage_cheaper_or_free():
    game = Game("classic", "central-europe", within=["austria", "czechia", "slovakia"], revision=1)
    game.at("buy", plants=[[], [6], [14]], cities=[[], [], [game.city("Wien")]])
    game.set(fuel_market={"garbage": 24}, money=[0, 9, 1]).play("buy_garbage_4", "pass_round")
    assert game.play("buy_garbage_1")["money"] == [0, 7, 0]


def baden(**setup):
    return Game("classic", "baden-wurttemberg", within=["north", "southwest", "west"], **setup)


def test_a_border_city_already_holds_one_house():
    game = baden()
    border = next(city for city in (6, 7, 20, 21, 31) if city in game.in_play)
    assert f"build_city_{border}" not in game.at("build").legal()
    game.set(step=2).play(f"build_city_{border}", "pass_round")
    assert f"build_city_{border}" not in game.legal()
    assert game.set(step=3).play(f"build_city_{border}")["money"] == [50, 30, 35]


def test_baden_wurttemberg_sorts_the_order_after_the_auction_and_cycles_twice_if_nobody_buys():
    game = baden().at("run", cities=[[], [], 1]).finish_round()
    assert game["turn_order"] == [0, 1, 2]
    game.finish_phase()
    assert (game["turn_order"], game["market"][0]) == ([2, 0, 1], 5)


@pytest.mark.parametrize("board", ["baden-wurttemberg", "russia"])
def test_an_outgrown_plant_joins_the_market_on_boards_without_obsolete_plants(board):
    market = [7, 8, 9, 10, 11, 12, 13, 15][: 6 if board == "russia" else 8]
    game = Game("classic", board, market=market, deck=[3]).at("choose", cities=[4])
    assert game.buy_plant(7)["market"][0] == 3


def test_northern_europe_replaces_plants_by_the_regions_in_play():
    def runs(*regions):
        game = Game("classic", "northern-europe", within=list(regions))
        return game.at("run", plants=[[7, 19]], fuel=[{"oil": 3, "garbage": 2}]).legal("run")

    assert runs("denmark", "norway", "south-sweden") == ["run_7", "run_19_oil2"]
    assert runs("baltic", "finland", "north-sweden") == ["run_7_oil3", "run_19_garbage2"]


def test_russia_offers_three_of_six_and_cycles_on_the_first_refusal_only():
    game = Game("classic", "russia").at("choose")
    assert (game["market"], len(game.legal("auction"))) == ([3, 4, 5, 7, 8, 9], 3)
    assert game.buy_plant(4).play("pass_round")["market"] == [5, 7, 8, 9, 10, 11]
    assert game.play("pass_round")["market"] == [5, 7, 8, 9, 10, 11]


def test_china_offers_its_whole_market_and_restocks_only_before_the_bureaucracy():
    game = Game("classic", "china").at("choose")
    assert len(game.legal("auction")) == 3
    assert game.buy_plant(5).buy_plant(7).finish_phase().finish_phase()["market"] == [6]
    assert game.finish_phase()["market"] == [6, 8]
    assert game.finish_round().finish_round()["market"] == [8, 10]


def test_the_step_three_card_ends_chinas_restock_and_takes_effect_at_once():
    game = Game("classic", "china", deck=["step3", 40, 42, 44], revision=1)
    game.at("build").finish_phase()
    assert (game["phase"], game["step"], game["market"]) == ("bureaucracy", 3, [6, 7, 40, 42])
    assert game.finish_round()["market"] == [7, 40, 42, 44]


def test_so_it_does_when_the_cycle_of_step_two_turns_it_up():
    game = Game("classic", "china", deck=["step3", 40, 42, 44, 50]).at("build", cities=[7])
    game.finish_phase()
    assert (game["step"], game["market"]) == (3, [7, 40, 42, 44])
