"""Who plays which map in the heats."""

import collections

import numpy as np
import pytest

from agents.arena.names import labels
from agents.championship import rules
from agents.championship.choices import choices_of
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS

AGENTS = ["expert", "expert", "mcts:budget=9,peek=false", "random"]
CLEAN = """entrant,heat 1,heat 2,heat 3
expert,italy,,spain-portugal
expert #2,,usa,
"mcts:budget=9,peek=false",baden-wurttemberg,china,
"""
CHOSEN = [
    ["italy", None, "baden-wurttemberg", None],
    [None, "usa", "china", None],
    ["spain-portugal", None, None, None],
]


def seated(**wishes):
    """The map and the size of each table, for so many entrants with each choice."""
    choices = [None if n == "none" else n for n, count in wishes.items() for _ in range(count)]
    order = np.random.default_rng(0).permutation(len(choices)).tolist()
    tables = rules.heat_tables(order, choices)
    return sorted(f"{table.map or 'default'} {len(table.entrants)}" for table in tables)


def read(given):
    return choices_of(given, labels(AGENTS), AGENTS, seed=0)


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "maps.csv").write_text(text, encoding)
        return tmp_path / "maps.csv"

    return write


def test_the_maps_are_all_the_printed_boards():
    assert sorted(rules.MAPS) == sorted([*PRINTED_BOARDS, *LATER_BOARDS])


def test_a_map_is_played_by_each_five_who_share_the_choice():
    assert seated(italy=5, china=11, france=4) == ["china 5", "china 5", "default 5", "italy 5"]
    assert seated(italy=20, france=4) == ["default 4", *["italy 5"] * 4]
    assert seated(italy=24) == ["italy 4", *["italy 5"] * 4]


def test_the_whole_field_decides_on_tables_of_four_or_six():
    assert seated(italy=6, china=15) == [*["china 5"] * 3, "italy 6"]
    assert seated(italy=10, none=12) == [*["default 4"] * 3, *["italy 5"] * 2]
    assert seated(italy=20, none=3) == ["default 4", "italy 4", *["italy 5"] * 3]
    assert seated(italy=22) == [*["italy 4"] * 3, *["italy 5"] * 2]


def test_all_are_seated_whatever_they_choose():
    chance = np.random.default_rng(0)
    for size in chance.integers(20, 40, 400):
        choices = chance.choice([*rules.MAPS[: chance.integers(1, 6)], None], size).tolist()
        tables = rules.heat_tables(chance.permutation(size).tolist(), choices)
        assert sorted(e for table in tables for e in table.entrants) == list(range(size))
        assert sorted(len(table.entrants) for table in tables) == sorted(rules.table_sizes(size))
        shared = {name for name, n in collections.Counter(choices).items() if name and n >= 5}
        assert {table.map for table in tables} - {None} == shared
        for name, entrants in tables:
            guests = sum(choices[entrant] != name for entrant in entrants)
            assert name is None or guests <= (len(entrants) == 6)


def test_drawn_choices_bring_several_maps_into_play_and_follow_the_seed():
    names = list(map(str, range(25)))
    drawn = [choices_of("Random", names, names, seed) for seed in (*range(40), 0)]
    assert drawn[0] == drawn[-1] != drawn[1]
    played = [{t.map for heat in own for t in rules.heat_tables(range(25), heat)} for own in drawn]
    assert min(map(len, played)) >= 4
    assert set.union(*played) == {*rules.MAPS, None}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Maps, 2019\n\n Heat 3 ; ENTRANT ; heat_1 ; Heat2 ; Notes\r\n;;;\n"
        "Spain & Portugal; Expert ;ITALY;;owns it\n;expert#2;;USA\n\n"
        ";mcts:budget=9,peek=false;Baden-Württemberg; China ;\n",
        CLEAN.replace("heat 1,heat 2,heat 3", "1st heat,Second heat,Heat III"),
        "seed," + CLEAN.replace("\n", "\n#1,").removesuffix("#1,") + "# The end, at last\n",
        CLEAN + "#random,usa\n",
        CLEAN.replace(",", "\t").replace("9\t", "9,").replace("spain-", "Spain and "),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_type_it(file, text, encoding):
    assert read(file(text, encoding)) == CHOSEN


def test_one_map_may_serve_all_heats(file):
    wanted = [["italy", "italy", None, None]] * 3
    assert read(file("agent,map\nexpert,italy")) == read({"expert": "Italy"}) == wanted
    assert read({"random": [None, "usa", ""]})[1] == [None, None, None, "usa"]
    spelt = ["UK and Ireland", "the Indian subcontinent", "Central Europe"]
    assert [heat[3] for heat in read({"random": spelt})] == [
        "uk-ireland",
        "india",
        "central-europe",
    ]
    assert read(None) == [[None] * 4] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("expert,italy", "found no header"),
        ("entrant,heat 1,heat 4\nexpert,usa,usa", "line 1: unknown column 'heat 4'"),
        ("entrant,heat 1,last heat\nexpert,usa,usa", "unknown column 'last heat'"),
        ("entrant,map,2nd round\nexpert,usa,italy", "unknown column '2nd round'"),
        ("entrant,heat 1,then\nexpert,usa,italy", "line 2: the map 'italy' is in a column that"),
        ("entrant,map\n#1,italy", "line 2: unknown entrant '#1'"),
        ("entrant,heat 1,Heat 1\nexpert,usa,usa", "'heat 1' is there twice"),
        ("entrant,map\n\nexpert,itlay", "line 3: unknown map 'itlay' .did you mean 'italy'"),
        ("entrant,map\nexpert,north-america", "unknown map 'north-america'"),
        ("entrant,map\nexpert #3,italy", "line 2: unknown entrant 'expert #3'"),
        ("entrant,map\nexpert,usa\nEXPERT,italy", "line 3: expert is listed twice; name each"),
        ("entrant,map\nmcts:budget=9,peek=false,usa", "a name with a comma needs quotes"),
    ],
)
def test_a_bad_file_is_refused_with_the_line(file, text, message):
    with pytest.raises(ValueError, match=f"maps.csv: .*{message}"):
        read(file(text))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["italy"], "a file or a dict"),
        ({"expert": ["usa", "italy"]}, "expert: expected 3 entries"),
        ({"expert": ["usa", 3, None]}, "unknown map 3"),
    ],
)
def test_bad_choices_from_python_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        read(given)
