"""Changed figures: from `figures=`, and from board files."""

import json
import tomllib

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax.power_grid.replay import GameReplay
from powergrid_jax.power_grid.rules.layers import FIGURE_KEYS, write_figures
from tests.helpers import Game, each, random_states
from tests.paths import FIXTURES, ROOT

BIG = {"needs": 7, "powers": 50}
# Each figure is at its limit.
LIMITS = {
    "start_money": 1_000_000,
    "money_cap": 100_000_000,
    "income": [0, 255, 256, 2000],
    "house_costs": [1000, 1, 256],
    "fuel_prices": {"uranium": [0] + [255] * 254},
    "fuel_start": {"uranium": 255},
    "refill": {"uranium": [255, 255, 255]},
    "max_plants": 4,
    "plants": {n: {"fuels": ["uranium"], **BIG} for n in (3, 4, 5, 6, 7)},
    "discount": False,
    "on_offer": 1,
}


def seen(game, name, seat=0):
    return game.env.observe(game.state, seat)[game.env.observation_names.index(name)]


@pytest.mark.parametrize("rules", ["paper", pytest.param("classic", marks=pytest.mark.exhaustive)])
def test_figures_at_their_limits_do_not_wrap_round(rules):
    game = Game(rules, figures=LIMITS, market=list(range(7, 15)), deck=[20, 21])
    assert game["money"] == [1_000_000] * 3
    game.at("buy", plants=[[], [], [3, 4, 5, 6]]).play(*["buy_uranium_6"] * 9, "buy_uranium_2")
    assert game.legal() == ["pass_round"]
    assert (game["fuel"][2]["uranium"], game["fuel_market"]["uranium"]) == (56, 199)
    assert game["money"][2] == 1_000_000 - 55 * 255

    a, b, c = game.in_play[:3]
    game.at("build", step=3, money=[256, 1, 1000]).play(f"build_city_{a}", "pass_round")
    game.play(f"build_city_{a}", "pass_round", f"build_city_{a}")
    assert game["money"] == [0, 0, 0]

    game = Game(rules, figures=LIMITS, market=list(range(7, 15)), deck=[20, 21])
    holdings = {"plants": [[3, 4, 5, 6]], "fuel": [{"uranium": 7}], "cities": [[a, b, c]]}
    game.at("run", money=[0, 0, 0], fuel_market={"uranium": 1}, **holdings)
    game.play("run_3_uranium7").finish_round()
    assert game["money"] == [2000, 0, 0] == list(game.state._table.income)
    assert game["fuel_market"]["uranium"] == 255
    game.set(mover=0).buy_plant(7)
    assert game.legal() == [f"discard_{slot}" for slot in range(4)]
    assert sum(game.env._rules.card(game.state._table, n).powers for n in game["plants"][0]) == 250


def test_the_papers_discount_can_be_switched_off():
    for figures, discount in ((None, 3), (LIMITS, None)):
        assert (
            Game("paper", figures=figures).at("run", step=2).finish_round()["discount"] == discount
        )


@pytest.mark.exhaustive
def test_the_observation_holds_figures_at_their_limits():
    game = Game("paper", figures=LIMITS, market=list(range(8, 16)), deck=["step3"])
    game.at("choose", plants=[[3, 4, 5, 6, 7]], fuel_market={"uranium": 254})
    assert seen(game, "seat_0.capacity") == pytest.approx(25)
    assert seen(game, "uranium_price") == 255 / 8
    assert seen(game, "uranium_on_sale") == pytest.approx(254 / 255)
    game.set(plants=[[]]).buy_plant(8)  # the only plant of the lower row, and then Step 3
    assert (game["step"], seen(game, "lower_row")) == (3, 0)


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"start_money": 1_000_001}, "start_money: .*0 to 1000000"),
        ({"start_money": 501}, "start_money, 501, is above money_cap, 500"),
        ({"start_money": 80.0}, "start_money: expected a whole number"),
        ({"income": [10, 2001]}, r"income\[1\]: .*0 to 2000"),
        ({"income": []}, "income: expected 1 to"),
        ({"house_costs": [10, 15, 1001]}, r"house_costs\[2\]: .*1 to 1000"),
        ({"house_costs": [0, 15, 20]}, r"house_costs\[0\]"),
        ({"house_costs": [10, 15]}, "house_costs: expected 3 entries"),
        ({"fuel_prices": {"uranium": [1, 256]}}, r"fuel_prices.uranium\[1\]: .*0 to 255"),
        ({"fuel_prices": {"coal": [1] * 256}}, "fuel_prices.coal: expected 1 to 255 entries"),
        ({"fuel_prices": {"uranium": [2, 1]}}, "fuel_prices.uranium: .*cheapest first"),
        ({"fuel_prices": {"coal": [1, 2]}}, "fuel_start puts 23 coal.*fuel_prices.*only 2"),
        ({"fuel_prices": {"garbage": [1]}}, "fuel_prices: unknown fuel 'garbage'"),
        ({"refill": {"coal": [1, 1, 256]}}, r"refill.coal\[2\]"),
        ({"max_plants": 5}, "max_plants: .*1 to 4"),
        ({"max_plants": {3: 0}}, "max_plants.3: .*1 to 4"),
        ({"plants": {3: {"needs": 8}}}, "plants.3.needs: .*1 to 7"),
        ({"plants": [{"number": 3, "powers": 51}]}, r"plants\[0\].powers: .*1 to 50"),
        ({"plants": [{"number": 41}]}, "unknown plant 41"),
        ({"plants": [{"number": 3}, {"number": 3}]}, "duplicate plant"),
        ({"plants": {3: {"number": 4}}}, "plants.3.number: expected 3"),
        ({"plants": {3: {"fuels": ["coal", "oil"]}}}, "one fuel, or gas and oil"),
        ({"plants": {11: {"fuels": ["coal"]}}}, "plants.11: the key 'needs' is missing"),
        ({"obsolete_plants": True}, "obsolete_plants needs the printed rules"),
        ({"scrapped_if_unsold": 1}, "scrapped_if_unsold needs the printed rules"),
        ({"left_out": [3]}, r"changed figures \(left_out\).*lower low_on_top"),
        ({"end_cities": 40}, "ends at 40 cities.*end_cities"),
        ({"money": 80}, "figures: unknown figure 'money'.*start_money"),
        ([], "figures: expected a table"),
    ],
)
def test_a_figure_that_cannot_be_held_or_played_is_refused_by_name(figures, message):
    with pytest.raises(ValueError, match=message):
        pg.make(figures=figures)


@pytest.mark.parametrize(
    ("board", "figures", "message"),
    [
        ("china", {"market_size": 6}, "figures: market_size: has no effect"),
        ("spain-portugal", {"left_out": [18]}, "left_out: a special rule .* brings in plants 18"),
        ("central-europe", {"fuel_prices": {"garbage": [0] * 24}}, "fuel_prices makes free"),
    ],
)
def test_a_figure_that_fights_a_special_rule_is_refused(board, figures, message):
    with pytest.raises(ValueError, match=message):
        pg.make("classic", board, figures=figures)


@pytest.mark.parametrize(
    ("rules", "board"), [("paper", None), ("classic", "northern-europe"), ("recharged", "italy")]
)
def test_a_games_own_figures_change_nothing(rules, board):
    env = pg.make(rules, board)
    own = write_figures(env._rules.figures, env.regions)
    same = pg.make(rules, board, figures={k: v for k, v in own.items() if v is not None})
    assert (same, same.changed_figures, repr(same)) == (env, {}, repr(env))
    assert "figures" not in env.settings | pg.make(rules, board, figures={}).settings


def test_figures_are_part_of_settings_equality_and_repr():
    figures = {"Start_Money": {3: 70, 4: np.int64(80)}, "plants": {13: {"powers": 3}}}
    env = pg.make("classic", "germany", figures=figures | {"fuel_start": {"oil": 18, "coal": 1}})
    assert env.figures["start_money"] == 80
    assert env == pg.make(**json.loads(json.dumps(env.settings))) != pg.make("classic", "germany")
    assert pg.make(**env.settings | {"num_players": 3}).figures["start_money"] == 70
    assert env.changed_figures == {
        "start_money": 80,
        "plants": {"13": {"fuels": [], "needs": 0, "powers": 3}},
        "fuel_start": {"coal": 1},
    }
    assert pg.make("classic", "germany", figures=env.changed_figures) == env
    assert f"figures={env.changed_figures}" in repr(env)


def test_an_edited_copy_of_a_built_in_board_does_not_print_as_the_original():
    path = ROOT / "powergrid_jax" / "power_grid" / "boards" / "data" / "germany.toml"
    env = pg.make("classic", tomllib.loads(path.read_text(encoding="utf-8")) | {"end_cities": 9})
    assert env.changed_figures == {"end_cities": 9}
    assert "board={'name': 'germany', ...}" in repr(env)
    assert pg.make("classic", FIXTURES / "board-v1.toml").changed_figures == {}


def test_the_actions_stay_when_plants_get_fewer_or_lose_their_hybrids():
    assert pg.make(figures={"max_plants": 1}).action_names == pg.make().action_names
    no_hybrids = {n: {"fuels": ["coal"]} for n in (5, 12, 21, 29, 46)}
    env = pg.make("classic", figures={"plants": no_hybrids})
    assert env.figures["hybrid_fuels"] == (0, 1)
    assert {"return_oil", "run_5_coal2"} <= set(env.action_names)
    assert "run_5_oil2" not in env.action_names


@pytest.mark.parametrize(
    ("rules", "cap", "second_fuel"), [("paper", 200, 6), ("classic", None, 18)]
)
def test_a_board_of_format_2_has_figures_under_each_rule_set(rules, cap, second_fuel):
    env = pg.make(rules, FIXTURES / "board-v2.toml", 3, figures={"plants": {3: {"powers": 4}}})
    figures = env._rules.figures
    assert (figures.start_money, figures.income, figures.max_plants) == (80, (20, 40, 60), 2)
    assert (figures.house_costs, figures.fuel_prices[3]) == ((5, 10, 15), (4, 8, 12))
    assert (figures.money_cap, figures.fuel_start[1]) == (cap, second_fuel)
    assert figures.plants[0][:4] == (3, (0,), 1, 4)


def test_a_game_of_format_2_opens_and_only_new_keys_need_that_format(tmp_path):
    game = pg.load_game(FIXTURES / "game-v2.json")
    assert game.env == pg.make(num_players=3, figures=LIMITS)
    for version, env in ((2, game.env), (1, pg.make(num_players=3))):
        path = tmp_path / f"{version}.json"
        pg.save_game(path, env, env.from_setup(game.setup), [])
        assert json.loads(path.read_text())["version"] == version
        assert pg.load_game(path).env == env


@pytest.mark.parametrize(
    ("rules", "change", "version"),
    [
        ("classic", {}, 1),
        ("classic", {"version": 2}, 2),
        ("classic", {"recharged": {"income": [1]}}, 2),
        ("paper", {"rules": ["paper"]}, 2),
    ],
)
def test_a_users_board_decides_the_format_of_a_saved_game(rules, change, version):
    board = tomllib.loads((FIXTURES / "board-v1.toml").read_text(encoding="utf-8")) | change
    game = {"rules": rules, "board": board, "options": {}, "setup": {}}
    assert GameReplay.heading(game) == {"version": version}


def test_the_docs_explain_every_figure():
    page = (ROOT / "docs" / "boards.md").read_text(encoding="utf-8")
    assert [key for key in FIGURE_KEYS if f"`{key}`" not in page] == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("rules", ["paper", "recharged"])
@pytest.mark.parametrize(
    "figures",
    [
        {"max_plants": 1, "end_cities": 6, "market_size": 4, "on_offer": 2, "start_money": 0},
        {"max_plants": 4, "end_cities": 8, "on_offer": 8, "regions_used": 6, "income": [300]},
    ],
)
def test_random_games_with_other_figures_keep_the_rules_and_end(rules, figures):
    env, states = random_states(rules=rules, num_players=3, figures=figures)
    assert states.terminated.any()
    for position in map(env.position, each(jax.tree.map(lambda leaf: leaf[::5], states))):
        assert min(position["money"]) >= 0
        assert len(position["market"]) <= env.figures["market_size"]
        assert max(map(len, position["plants"])) <= figures["max_plants"] + 1
