"""The later special rules in a user's board file."""

import itertools
import json
import re

import jax
import pytest

import powergrid_jax as pg
from powergrid_jax.power_grid.rules.special import SPECIAL_RULES
from tests.helpers import LATER_BOARDS
from tests.paths import ROOT
from tests.powergrid_jax.power_grid.rules.later_boards.combined import (
    ON_ISLANDS,
    borrowed,
    file_of,
    mixed,
)
from tests.powergrid_jax.power_grid.rules.later_boards.laying import Laid

PAGE = (ROOT / "docs" / "boards.md").read_text(encoding="utf-8")
EXCLUDED = [(name, other) for name, rule in SPECIAL_RULES.items() for other in rule.excludes]


@pytest.mark.parametrize(("first", "second"), EXCLUDED)
def test_rules_that_cannot_work_together_are_refused_by_name(first, second):
    with pytest.raises(ValueError, match=f"special.{first}: cannot be combined with {second}: "):
        pg.make("classic", mixed("france", {first: {}, second: {}}))


def test_the_docs_list_every_rule_and_every_such_pair():
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", PAGE.split("| Rule | Not with |")[1], re.M)
    assert [(a, b) for a, others in rows for b in re.findall(r"`(\w+)`", others)] == EXCLUDED
    section = PAGE.split("### Special rules")[1].split("\n\n")[2]
    assert re.findall(r"^\| `(\w+)`", section, re.M) == list(SPECIAL_RULES)


def changed(board, rule, **keys):
    return mixed(board, {rule: file_of(board)["special"][rule] | keys})


def spaces(*groups):
    usual = {"cities": ["Kobe"], "house_costs": [10, 15], "houses_by_step": [1, 2, 2]}
    return changed("japan", "city_spaces", groups=[usual | group for group in groups])


@pytest.mark.parametrize(
    ("board", "message"),
    [
        (mixed("france", {"any_regions": {}}), "needs the special rule max_path_cost"),
        (file_of("uk-ireland") | {"special": {}}, "the map is disconnected"),
        (
            changed("uk-ireland", "islands", regions=[["ireland"], ["wales"]]),
            "no island has north-england, northern-ireland",
        ),
        (
            mixed(
                "japan",
                {
                    "islands": {
                        "regions": [["north"], ["east", "centre", "west", "south"]],
                        "crossing_cost": 9,
                    }
                },
            ),
            "the connection from .* joins two islands",
        ),
        (changed("uk-ireland", "plants_under_step3", count=0), "from 1 to 20, not 0"),
        (
            file_of("uk-ireland") | {"classic": {"removed": 20, "left_out": list(range(20, 33))}},
            "too few shuffled plants",
        ),
        (changed("japan", "start_cities", cities=["Sapporo"]), "have none of the start_cities"),
        (spaces({}, {}), r"groups\[1\].cities\[0\]: duplicate city 'Kobe'"),
        (spaces({"houses_by_step": [2, 1, 2]}), "never fall"),
        (spaces({"houses_by_step": [1, 2, 3]}), "from 0 to 2, not 3"),
        (changed("korea", "north_market", fuel_start={"coal": 1}), "the fuel 'oil' is missing"),
        (
            changed("korea", "north_market", fuel_start={"coal": 13, "oil": 0, "garbage": 0}),
            "fuel_start.coal: .*from 0 to 12",
        ),
        (changed("australia", "mines", export_demand={"2": [1, 1, 1]}), "no value for 4 players"),
        (mixed("northern-europe", borrowed(mines="australia")), "39 are also among the regional"),
        (file_of("india") | {"plants": [{"number": 6, "needs": 3, "stores": 2}]}, "from 3 to 14"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_is_named(board, message):
    with pytest.raises(ValueError, match=message):
        pg.make("classic", board)


def test_figures_reach_the_special_rules_and_only_they_count_as_changed():
    env = pg.make("classic", "australia", figures={"plants": {11: {"powers": 9}}})
    assert env.special_rules["mines"]["yields"] == (9, 3, 4, 5, 6)
    assert list(env.changed_figures["plants"]) == ["11"]
    assert pg.make("classic", file_of("australia")).changed_figures == {}
    with pytest.raises(ValueError, match="stores only 2; give 'stores' too"):
        pg.make("classic", "india", figures={"plants": {6: {"needs": 3}}})


def test_new_actions_come_last_and_are_in_the_tree():
    for board in LATER_BOARDS:
        env = pg.make("classic", board)
        leaves = set(itertools.chain(*env.action_tree.values())) - set(env.action_tree)
        assert leaves == set(env.action_names)
        last = {"korea": "buy_north_garbage_9", "japan": "jump_city_33"}
        assert env.action_names[-1] == last.get(board, "auction_plant_50")


@pytest.mark.exhaustive
def test_the_rules_about_fuel_hold_in_the_north_market_too():
    position = {"phase": "fuel", "plants": [[], [14]], "cities": [[], ["Leeds"]]}
    regions = ["north-england", "scotland", "wales"]
    early, late = (
        Laid(("classic", ON_ISLANDS, 2, {}), regions, position | {"step": step}) for step in (1, 3)
    )
    assert not early.legal("buy_north")
    assert late.play("buy_north_garbage_2")["money"][1] == 50 - (7 + 8) - 2 * 2 + 2


@pytest.mark.exhaustive
def test_a_game_with_such_a_rule_is_saved_in_the_format_that_has_it(tmp_path):
    env = pg.make("classic", mixed("france", {"must_supply": {}}))
    pg.save_game(tmp_path / "game.json", env, env.init(jax.random.key(0)), [])
    assert json.loads((tmp_path / "game.json").read_text())["version"] == 2
    assert pg.load_game(tmp_path / "game.json").env == env


@pytest.mark.exhaustive
def test_a_neutral_house_bars_a_crossing_and_helps_to_fill_the_map():
    game = "classic", mixed("uk-ireland", {"border_cities": {"cities": ["Cork"]}}), 2, {}
    regions = ["ireland", "northern-ireland", "wales"]
    position = {"phase": "build", "step": 2, "cities": [[], ["Cardiff"]]}
    assert {"Cork", "Galway"} & Laid(game, regions, position).legal_cities("build") == {"Galway"}
    others = [[*range(15, 21), 28, 29], [*range(30, 36), 37, 38, 39]]
    assert Laid(game, regions, {"phase": "build", "cities": others}).finish_phase()["step"] == 2
