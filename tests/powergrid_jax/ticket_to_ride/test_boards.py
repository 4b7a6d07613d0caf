"""A user's board file."""

import json
import tomllib

import pytest

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride
from tests.paths import FIXTURES

FILE = FIXTURES / "ticket-to-ride-board-v1.toml"
TEXT = FILE.read_text(encoding="utf-8")
LAKES = tomllib.loads(TEXT)


def test_version_1_opens_and_a_rule_sets_section_comes_first():
    env = ticket_to_ride.make(board=FILE)
    assert env.board.routes[2] == (1, 2, 1, "grey")
    assert env.board.cities[1][:3] == ("Bern", 2, 1.5)
    assert (env.board.cars, env.options.tickets_dealt, env.options.tickets_kept_at_start) == (
        8,
        1,
        1,
    )
    assert ticket_to_ride.make("printed", str(FILE)).board.cars == 9


def test_a_file_as_people_type_it_is_the_same_board(tmp_path):
    typed = TEXT.replace('["Genève", "Bern", 2, "red"]', '["geneve ", 1, 2, "Red"]')
    typed = typed.replace('"grey"', '"Gray"').replace("cars = 8", "Cars = 8")
    (tmp_path / "typed.toml").write_text(typed.replace("\n", "\r\n"), encoding="utf-8-sig")
    (tmp_path / "lakes.JSON").write_text(json.dumps(LAKES))
    for board in (tmp_path / "typed.toml", tmp_path / "lakes.JSON", LAKES):
        assert ticket_to_ride.make(board=board) == ticket_to_ride.make(board=FILE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "ferries": []}, "board format 2 needs a newer"),
        ({"route": []}, "did you mean .*'routes'"),
        ({"engine": {"car": 3}}, "engine: unknown key 'car'"),
        ({"colors": ["red", "Red"]}, "duplicate colour"),
        ({"colors": ["red", "blue", "wild"]}, "has a meaning of its own"),
        ({"colors": ["red", "blue", "red1"]}, "has a digit"),
        ({"cards_per_color": 3}, "has 10 cards, and the set-up for 2 players needs 13"),
        ({"cars": 201}, "cars: .* from 1 to 200"),
        ({"cars": 3}, "end_cars: .* from 0 to 2, not 3"),
        ({"min_players": 4}, "max_players: .* from 4 to 5"),
        ({"cities": [*LAKES["cities"], "Basel"]}, r"cities\[4\]: give x and y for every city"),
        ({"cities": ["Bern", "bern"]}, "duplicate city"),
        ({"routes": [["Bern", "Basel", 1, "red"]]}, r"routes\[0\]\[1\]: unknown city 'Basel'"),
        ({"routes": [["Bern", "Bern", 1, "red"]]}, "both ends are Bern"),
        ({"routes": [[0, 4, 1, "red"]]}, "from 0 to 3, not 4"),
        ({"routes": [[0, 1, 4, "red"]]}, "no entry for a route of length 4"),
        ({"routes": [[0, 1, 1, "pink"]]}, "unknown colour 'pink'"),
        ({"routes": [[0, 1, 1]]}, "expected 4 entries"),
        ({"twins": [[1, 2]]}, "do not join the same cities"),
        ({"twins": [[0, 1], [1, 0]]}, "duplicate route"),
        ({"tickets": [[0, 1, -1]]}, "from 0 to 250"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        ticket_to_ride.make(board=LAKES | change)


def test_unreadable_files_and_the_other_games_boards_are_refused(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(ValueError, match=r"broken\.json: not valid JSON"):
        ticket_to_ride.make(board=tmp_path / "broken.json")
    with pytest.raises(ValueError, match="cannot be read"):
        ticket_to_ride.make(board=tmp_path / "absent.toml")
    with pytest.raises(ValueError, match="a board of Power Grid, not of Ticket to Ride"):
        ticket_to_ride.make(board=FIXTURES / "board-v2.toml")
    with pytest.raises(ValueError, match="a board of Ticket to Ride, not of Power Grid"):
        pg.make(board=FILE)
