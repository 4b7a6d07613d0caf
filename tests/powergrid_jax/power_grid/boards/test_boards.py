"""Board files: the built-in ones, and those of users."""

import tomllib
import unicodedata

import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra

import powergrid_jax as pg
from powergrid_jax.power_grid.boards.load import MAX_CITIES, MAX_COST, MAX_REGIONS
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, Game
from tests.paths import FIXTURES, ROOT
from tests.recorded import facts, needs_records

BOARD = FIXTURES / "board-v1.toml"
TEXT = BOARD.read_text(encoding="utf-8")
BUILT_IN = [("paper", "north-america")]
BUILT_IN += [
    (rules, board) for board in PRINTED_BOARDS + LATER_BOARDS for rules in ("classic", "recharged")
]


def load(tmp_path, content, rules="classic", players=2):
    path = tmp_path / "my-board.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return pg.make(rules, path, players)


@pytest.mark.parametrize(("rules", "board"), BUILT_IN)
def test_routes_are_the_cheapest_and_connected_cities_lie_near_each_other(rules, board):
    env = pg.make(rules, board, 3)
    size, game = len(env.cities), env._rules
    for regions, routes in zip(game.region_sets, game.routes, strict=True):
        cities, costs = game.board.cities_in(regions), np.full((size, size), np.inf)
        for a, b, cost in env.connections:
            costs[a, b] = cost
        inside = np.ix_(cities, cities)
        graph = csgraph_from_dense(costs[inside], null_value=np.inf)
        cheapest = dijkstra(graph, directed=False)
        if board == "australia":
            cheapest = np.minimum(cheapest, 20)
        over_land = np.isfinite(cheapest) | (board != "uk-ireland")
        np.testing.assert_array_equal(routes[inside][over_land], cheapest[over_land])

    latitude, longitude = np.radians([[city[key] for city in env.cities] for key in ("lat", "lon")])
    places = np.cos(latitude) * np.exp(1j * longitude), np.sin(latitude)
    a, b, costs = np.transpose(env.connections)
    lengths = np.hypot(*(abs(axis[a] - axis[b]) for axis in places))
    assert np.corrcoef(lengths, costs)[0, 1] > 0.75


@needs_records
@pytest.mark.parametrize(("rules", "board"), BUILT_IN)
def test_a_built_in_map_is_that_of_its_source(rules, board):
    env, source = pg.make(rules, board), facts(board)
    source |= source.get(rules, {})
    assert [{key: city[key] for key in ("name", "region")} for city in env.cities] == source[
        "cities"
    ]
    assert [list(connection) for connection in env.connections] == source["connections"]


def test_a_users_board_is_played_with_its_own_figures_and_long_routes():
    game = Game("classic", str(BOARD), players=2, within=["Middle", "South"])
    game.at("build", money=[0, 999]).build("Dal", "Isle")
    assert game["money"][1] == 999 - 20 - 314
    game.build("Eng", "Foss", "Gård", "Holm").finish_phase()
    assert (game["phase"], game["step"], game.env.winners(game.state)) == ("over", 2, [1])


def test_a_figure_comes_from_the_most_specific_place():
    figures = pg.make("recharged", BOARD, 2)._rules.figures
    assert (figures.discount, figures.refill[0], figures.fuel_start[2]) == (False, (3, 2, 1, 0), 9)
    assert pg.make("classic", BOARD, 3)._rules.figures.refill[0] == (4, 2, 1, 1)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.replace('["Berg", "Côte Sud"', '[" berg\u00a0", "COTE  sud "').replace(
            '["Ålby"', '["alby"'
        ),
        TEXT.replace('name = "Dal", region = "Middle"', 'Name = " Dal ", region = "middle"'),
        TEXT.replace("end_cities", "END_CITIES").replace('city = "Dal"', 'city = "DAL"'),
    ],
    ids=["bom-crlf", "utf-16", "decomposed", "sloppy-names", "spaces", "letter-case"],
)
def test_a_file_as_people_save_it_loads_the_same(tmp_path, saved):
    assert load(tmp_path, saved) == pg.make("classic", BOARD, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["Dal", "Eng"', '["Dal", "Engg"', r"connections\[3\]\[1\]: unknown city 'Engg' .*'Eng'"),
        ("end_cities", "end_citys", "unknown key 'end_citys'"),
        ("discount", "discont", "recharged: unknown key 'discont'"),
        ("cheap_garbage", "cheap_coal", "unknown special rule 'cheap_coal'"),
        (
            '"Isle", region = "South"',
            '"Isle", region = "West"',
            r"cities\[8\].region: unknown region 'West'",
        ),
        (
            'name = "Isle"',
            'name = "holm "',
            r"cities\[8\].name: duplicate city 'holm '.*cities\[7\]",
        ),
        ('["Holm", "Isle", 6]', '["Holm", "Isle", 6], ["Isle", "Holm", 2]', "duplicate connection"),
        ('"Isle", 6]', '"Holm", 6]', "Holm is connected to itself"),
        ('"Isle", 6]', '"Isle", -6]', r"connections\[7\].*Holm to Isle.*not -6"),
        ('"Isle", 6]', '"Isle", 401]', "from 0 to 400, not 401"),
        ('"Isle", 6]', '"Isle", "6"]', "whole number.*not '6'"),
        ('  ["Foss", "Gård", 300],\n', "", "disconnected: no route leads to Gård, Holm, Isle"),
        ("lat = 60.1", "lat = 160.1", r"cities\[0\].lat"),
        ("end_cities = 6", "end_cities = 7", "ends at 7 cities.*have only 6"),
        ("end_cities = 6", "end_cities = 6\nleft_out = [3]", "plants 3 are in more than one"),
        ("2 = [0, 1, 1]", "2 = [0, 1]", r"refill.uranium.2: expected 3 entries"),
        ("version = 1", "Version = 3", "format 3 needs a newer"),
        ("discount = false", "removed = 3", "under the recharged rules.*with 'removed'"),
        ("version = 1", "version = 3\nnew_key = 1", "format 3 needs a newer"),
        ("Three Valleys", "Three \\u001b[2J", r"name: .*without control characters.*\\x1b"),
        ('"Isle", region', '"Is\\u202ele", region', r"cities\[8\].name: .*without control"),
        (
            "end_cities = 6",
            "end_cities = 6\nremoved" + '. "a".b' * 15_000 + " = 1",
            "line 9 .*32 parts",
        ),
        ("end_cities = 6", "end_cities = " + "1" * 5000, "not valid TOML"),
        ('name = "Three Valleys"', "", "'name' is missing"),
        ("end_cities = 6", "end_cities = = 6", "not valid TOML.*line 8"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_named_with_its_file_and_entry(tmp_path, old, new, message):
    assert old in TEXT
    with pytest.raises(ValueError, match=f"my-board.toml: .*{message}"):
        load(tmp_path, TEXT.replace(old, new))


def test_a_deeply_nested_value_is_refused(tmp_path):
    nested = ("{" + ".".join("a" * 30) + " = ") * 100 + "1" + "}" * 100
    with pytest.raises(ValueError, match="name: expected a text"):
        load(tmp_path, TEXT.replace('"Three Valleys"', nested))


def test_marks_tell_names_apart_in_other_scripts_and_may_be_left_out_where_they_do_not(tmp_path):
    text = (
        TEXT.replace("Berg", "Йорк")
        .replace("Holm", "Иорк")
        .replace('name = "Eng"', 'name = "Орёл"')
    )
    env = load(tmp_path, text.replace('"Eng"', '"орел"'))
    assert env.connections == pg.make("classic", BOARD, 2).connections
    with pytest.raises(ValueError, match="duplicate city 'Cote Sud'"):
        load(tmp_path, TEXT.replace("Holm", "Cote Sud"))


def test_files_that_cannot_be_read_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"nowhere\.toml: cannot be read"):
        pg.make("classic", "nowhere.toml")
    with pytest.raises(ValueError, match="line 11 is not UTF-8"):
        load(tmp_path, TEXT.encode("cp1252"))
    with pytest.raises(ValueError, match="limit of 1 MB"):
        load(tmp_path, TEXT + "#" * 2**20)


def chain(cities, regions):
    return {
        "name": "chain",
        "regions": [f"r{region}" for region in range(regions)],
        "cities": [{"name": f"c{i}", "region": f"r{i * regions // cities}"} for i in range(cities)],
        "connections": [[f"c{i}", f"c{i + 1}", MAX_COST] for i in range(cities - 1)],
    }


def test_a_board_at_the_limits_plays_and_a_larger_one_is_refused():
    game = Game("recharged", chain(MAX_CITIES, MAX_REGIONS), within=["r9", "r10", "r11"])
    game.at("build", money=[0, 0, 20_000]).build("c159", "c120")
    assert game["money"][2] == 20_000 - 20 - 39 * MAX_COST
    with pytest.raises(ValueError, match=f"cities: expected 2 to {MAX_CITIES} entries"):
        pg.make("classic", chain(MAX_CITIES + 1, 6))
    with pytest.raises(ValueError, match=f"regions: expected 1 to {MAX_REGIONS} entries"):
        pg.make("classic", chain(MAX_CITIES, MAX_REGIONS + 1))


def test_the_example_in_the_docs_loads():
    page = (ROOT / "docs" / "boards.md").read_text(encoding="utf-8")
    example = tomllib.loads(page.split("```toml\n")[1].split("```")[0])
    assert len(pg.make("classic", example, 2).cities) == len(example["cities"])
