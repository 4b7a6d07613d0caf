"""What is said of a move beyond the move itself: the market, income, the end, special rules.

The games are those of the rules' own tests, since each other one is a compilation.
"""

import re

import pytest

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.power_grid.rules.special import SPECIAL_RULES
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game
from tests.watching import marked_up_game, paper_game


class Told(Game):
    """`told` has all that was said of its moves."""

    told = ""

    def play(self, *names):
        for name in names:
            self.told += render.narrate(self.state, name) + "\n"
            super().play(name)
        return self

    def shown(self, form="text"):
        return " ".join(self.env.render(self.state, form).split())


def check_the_market_is_accounted_for(env, states, actions):
    market = set(env.position(states[0])["market"])
    for before, action, after in zip(states, actions, states[1:], strict=False):
        words = render.narrate(before, action)

        def plants(pattern, words=words):
            return {
                int(n) for found in re.findall(pattern, words) for n in re.findall(r"\d+", found)
            }

        market -= plants(r"got plant (\d+)")
        market -= plants(r"Plants? ([\d, and]+) (?:was scrapped|were scrapped|went under)")
        market |= plants(r"Plants? ([\d, and]+) came up")
        assert market == set(env.position(after)["market"]), words


@pytest.mark.slow
def test_every_plant_that_enters_or_leaves_the_market_is_told():
    game = paper_game()
    check_the_market_is_accounted_for(game.env, list(game.states()), game.actions)
    check_the_market_is_accounted_for(*marked_up_game())


def test_the_paper_pays_income_as_the_round_ends_and_none_in_the_last():
    game = Told("paper").at("run", money=[0, 0, 495]).finish_round()
    *turns, last = game.told.splitlines()
    assert turns == [f"Seat {seat} finished with 0 cities powered." for seat in (0, 1)]
    assert "Income was paid: 10 to Seat 0, 10 to Seat 1 and 5 to Seat 2." in last
    assert "Plant 10 went under the pile." in last

    game = Told("paper").at("run", cities=[17], money=[5, 9, 7]).finish_round()
    assert game.told.endswith(
        "The last round pays no income. A player has 17 cities, which ends the game. "
        "Seat 1 won, powering 0 cities; money broke the tie with Seat 2, 9 to 7.\n"
    )


@pytest.mark.slow
def test_the_printed_rules_say_why_a_plant_is_scrapped_and_how_a_tie_was_broken():
    def game():
        return Told("classic", bids="any")

    outgrown = game().at("build", cities=[[], [], game().in_play[:2]], money=[0, 0, 99])
    outgrown.play(outgrown.legal("build")[0])
    assert "Plant 3 was scrapped, since a player has 3 cities. Plant 11 came up." in outgrown.told
    unsold = game().at("choose").finish_phase().told
    assert "Nobody bought a plant this round. Plant 3 was scrapped." in unsold
    end = game().at("build", cities=[2, 17]).finish_phase().told
    assert "Seat 1 won, powering 0 cities; cities built broke the tie with Seat 0, 17 to 2" in end


@pytest.mark.slow
def test_choosing_a_plant_shows_its_price():
    game = Game("classic", bids="any").at("choose")
    assert render.legal_moves(game.state)["auction_plant_4"] == "Choose plant 4, and bid at least 4"
    game.play("pass_round", "pass_round")
    assert render.legal_moves(game.state)["auction_plant_4"] == "Buy plant 4 for 4"


def iberia(**setup):
    return Told("classic", "spain-portugal", within=["northwest", "portugal", "south"], **setup)


@pytest.mark.slow
def test_a_barred_player_is_not_in_the_bidding():
    game = iberia(market=[9, 10, 11, 12, 13, 14, 15, 16])
    assert "11 (1 uranium -> 2) barred" in game.shown()
    assert game.shown("svg").count(">barred<") == 1
    assert "Rules A plant that burns uranium can be bought only with a city in" in game.shown()
    spanish = [game.city("Sevilla")]
    game.at("choose", cities=[spanish, [], spanish]).play("auction_plant_11")
    assert "It burns uranium, so Seat 1 may not bid without a city in" in game.told
    assert "Still in Seat 0, Seat 2 Barred Seat 1" in game.shown()
    assert ">Barred:<" in game.shown("svg")
    assert "Seat 1 could not bid for plant 11." in game.play("pass_bid").told
    assert "dropped out" not in game.told


def _wien():
    game = Told("classic", "central-europe", within=["austria", "czechia", "slovakia"])
    game.at("buy", plants=[[], [], [14]], cities=[[], [], [game.city("Wien")]])
    return game.play("buy_garbage_2")


def _baden():
    return Told("classic", "baden-wurttemberg", within=["north", "southwest", "west"])


def _benelux():
    return Told("recharged", "benelux", market=[3, 4, 5, 6, 13, 22, 27, 33]).at("choose")


def _in_ci(play, words):
    return pytest.param(play, words, marks=pytest.mark.slow, id=words[:30])


def _wider(play, words):
    return pytest.param(play, words, marks=pytest.mark.exhaustive, id=words[:30])


@pytest.mark.parametrize(
    ("play", "words"),
    [
        _in_ci(
            lambda: iberia(market=list(range(8, 16))).at("build", cities=[7]).finish_phase(),
            "For Step 2, the pile got its top cards: 18, 22 and 27.",
        ),
        _wider(
            lambda: Told("classic", "china").at("build").finish_phase(),
            "restocked the market, to a size of 2. Plants 5 and 6 were scrapped. Plant 8 came up.",
        ),
        _wider(
            lambda: Told("classic", "china").at("choose").buy_plant(5),
            "The planned economy replaces no plant",
        ),
        _wider(
            lambda: (
                Told("recharged")
                .at("buy", plants=[[], [], [20]], fuel_market={"coal": 1})
                .play("buy_coal_3")
            ),
            "2 came from the reserve at 8 a unit.",
        ),
        _wider(_wien, "The house in Wien took 2 off the price."),
        _wider(
            lambda: (
                Told("recharged", "germany", market=[3, 4, 38, 39, 40, 42, 44, 46])
                .at("choose")
                .buy_plant(39)
            ),
            "With plant 39 sold, uranium is never refilled again.",
        ),
        _wider(lambda: _benelux().buy_plant(13), "It was on offer as the next plant"),
        _wider(
            lambda: _benelux().buy_plant(3).finish_round(),
            "the end of a round also scraps the lowest plant. Plant 4 was scrapped.",
        ),
        _wider(
            lambda: _benelux().finish_round(),
            "Plant 3 was scrapped, since nobody bought it at the discount.",
        ),
        _wider(
            lambda: (
                Told("classic", "quebec", market=[3, 4, 5, 6, 7, 8, 18, 22])
                .at("run")
                .finish_round()
            ),
            "Being ecological, plants 18 and 22 stayed in the market. Plant 8 went under the pile.",
        ),
        _wider(
            lambda: Told("classic", "russia").at("choose").finish_phase(),
            "the first to decline has the lowest plant scrapped. Plant 3 was scrapped.",
        ),
        _wider(lambda: _baden().at("build", step=2).build("Strasbourg"), "It is a border city"),
        _wider(
            lambda: _baden().at("choose", plants=[[20], [30], [25]]).finish_phase(),
            "sorted after the auction: Seat 1, Seat 2 and Seat 0.",
        ),
    ],
)
def test_a_special_rule_says_once_that_it_has_acted(play, words):
    assert play().told.count(words) == 1


def test_each_special_rule_describes_itself_in_a_sentence():
    described = set()
    for board in PRINTED_BOARDS + LATER_BOARDS:
        rules = pg.make("recharged", board)._rules
        for special in rules.special:
            assert re.fullmatch(r"[A-Z].{30,}[^.]", special.describe(rules))
            described.add(type(special))
    assert described == set(SPECIAL_RULES.values())
