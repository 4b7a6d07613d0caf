"""A board, and how its file is found, read and checked."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from powergrid_jax._io.entries import Entry, distinct, fold
from powergrid_jax._io.files import MAX_TOML_BYTES, as_path, read_text, read_toml

BoardSource = str | os.PathLike[str] | Mapping[str, Any]

FORMAT_VERSION = 1
GREY, WILD = "grey", "wild"
ROW, FIRST_HAND = 5, 4  # cards

MAX_PLAYERS = 5
MAX_COLORS = 12
MAX_CARDS = 100  # of one kind
MAX_CITIES = 120
MAX_ROUTES = 250
MAX_TICKETS = 120
MAX_LENGTH = 10
MAX_CARS = 200
MAX_POINTS = 250

_REQUIRED = (
    "name",
    "colors",
    "cards_per_color",
    "wild_cards",
    "cars",
    "route_points",
    "cities",
    "routes",
    "tickets",
)
_OPTIONAL = ("source", "min_players", "max_players", "twins")
_OFFERS = ("tickets_dealt", "tickets_kept_at_start")
_BUILT_IN = Path(__file__).parent / "boards"


class City(NamedTuple):
    """Its place is for drawing: `x` and `y` (upwards), or `lat` and `lon`, or none."""

    name: str
    x: float | None = None
    y: float | None = None
    lat: float | None = None
    lon: float | None = None


class Route(NamedTuple):
    first: int
    second: int
    length: int
    color: str  # one of the board's, or GREY


class Ticket(NamedTuple):
    first: int
    second: int
    points: int


class Board(NamedTuple):
    """The id of a city, route or ticket is its index."""

    name: str
    source: str
    min_players: int
    max_players: int
    colors: tuple[str, ...]
    cards_per_color: int
    wild_cards: int
    cars: int
    route_points: tuple[int, ...]  # by length, from 1
    cities: tuple[City, ...]
    routes: tuple[Route, ...]
    twins: tuple[tuple[int, int], ...]
    tickets: tuple[Ticket, ...]

    @property
    def cards(self) -> tuple[str, ...]:
        return (*self.colors, WILD)

    @property
    def deck(self) -> tuple[int, ...]:
        """How many there are of each of `cards`."""
        return (*(self.cards_per_color for _ in self.colors), self.wild_cards)


def built_in() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def open_board(board: BoardSource) -> tuple[Entry, str | None]:
    """The content of a board file, and its name if it is built in."""
    if isinstance(board, Mapping):
        return Entry(board, "board"), None
    if isinstance(board, os.PathLike) or (isinstance(board, str) and re.search(r"[./\\]", board)):
        path = as_path(board)
        return _read_json(path) if ".json" in map(fold, path.suffixes) else read_toml(path), None
    try:
        name = Entry(board).choice("board", built_in())
    except ValueError as error:
        raise ValueError(f"{error}, or the path of a .toml or .json file") from None
    return read_toml(_BUILT_IN / f"{name}.toml", source=f"board {name}"), name


def _read_json(path: Path) -> Entry:
    text = read_text(path, MAX_TOML_BYTES)
    try:
        return Entry(json.loads(text), str(path))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None


def read_board(file: Entry, rules: str, rule_sets: Sequence[str]) -> tuple[Board, dict[str, Entry]]:
    """The board under this rule set, and the options that its file gives."""
    if isinstance(file.value, Mapping) and "connections" in file.value:
        file.fail("this is a board of Power Grid, not of Ticket to Ride")
    file.check_version("board", FORMAT_VERSION)
    entries = file.table(("version", *_OPTIONAL, *_OFFERS, *rule_sets), required=_REQUIRED)
    sections = {
        name: entries[name].table((*_REQUIRED, *_OPTIONAL, *_OFFERS))
        for name in rule_sets
        if name in entries
    }
    entries |= sections.get(rules, {})

    colors = _read_colors(entries["colors"])
    cities = _read_cities(entries["cities"])
    names = [city.name for city in cities]
    points = [item.integer(0, MAX_POINTS) for item in entries["route_points"].items(1, MAX_LENGTH)]
    routes = [
        _read_route(item, names, colors, len(points))
        for item in entries["routes"].items(1, MAX_ROUTES)
    ]
    fewest = entries.get("min_players", Entry(2)).integer(2, MAX_PLAYERS)
    board = Board(
        name=entries["name"].text(),
        source=entries["source"].text(400) if "source" in entries else "",
        min_players=fewest,
        max_players=entries.get("max_players", Entry(MAX_PLAYERS)).integer(fewest, MAX_PLAYERS),
        colors=colors,
        cards_per_color=entries["cards_per_color"].integer(1, MAX_CARDS),
        wild_cards=entries["wild_cards"].integer(0, MAX_CARDS),
        cars=entries["cars"].integer(1, MAX_CARS),
        route_points=tuple(points),
        cities=cities,
        routes=tuple(routes),
        twins=_read_twins(entries.get("twins", Entry([])), routes),
        tickets=tuple(_read_ticket(t, names) for t in entries["tickets"].items(1, MAX_TICKETS)),
    )
    return board, {key: entries[key] for key in _OFFERS if key in entries}


def _read_colors(entry: Entry) -> tuple[str, ...]:
    items = entry.items(1, MAX_COLORS)
    colors = [item.text().lower() for item in items]
    for item, color in zip(items, colors, strict=True):
        if fold(color) in (GREY, "gray", WILD):
            item.fail(f"{color!r} has a meaning of its own, and cannot be a card's colour")
        if re.search(r"\d", color):
            item.fail(f"{color!r} has a digit, which in an action's name would count cards")
    distinct("colour", items, [fold(color) for color in colors])
    return tuple(colors)


def _read_cities(entry: Entry) -> tuple[City, ...]:
    limits = {"x": 1e6, "y": 1e6, "lat": 90, "lon": 180}
    items, cities, kinds = entry.items(2, MAX_CITIES), [], set()
    for item in items:
        is_name = isinstance(item.value, str)
        fields = {"name": item} if is_name else item.table(list(limits), required=["name"])
        place = {key: fields[key].number(-top, top) for key, top in limits.items() if key in fields}
        kinds.add(tuple(place))
        if len(kinds) > 1 or tuple(place) not in ((), ("x", "y"), ("lat", "lon")):
            item.fail("give x and y for every city, or lat and lon for every city, or neither")
        cities.append(City(fields["name"].text(), **place))
    distinct("city", items, [fold(city.name) for city in cities])
    return tuple(cities)


def _read_ends(item: Entry, ends: Sequence[Entry], names: Sequence[str]) -> tuple[int, int]:
    """A city is given by its name, or by its id."""
    first, second = (
        end.index("city", names) if isinstance(end.value, str) else end.integer(0, len(names) - 1)
        for end in ends
    )
    if first == second:
        item.fail(f"both ends are {names[first]}")
    return first, second


def _read_route(item: Entry, names: Sequence[str], colors: Sequence[str], longest: int) -> Route:
    *ends, length, color = item.items(4, 4)
    if length.integer(1, MAX_LENGTH) > longest:
        length.fail(f"route_points has no entry for a route of length {length.value}")
    is_grey = isinstance(color.value, str) and fold(color.value) == "gray"
    painted = GREY if is_grey else color.choice("colour", [*colors, GREY])
    return Route(*_read_ends(item, ends, names), int(length.value), painted)


def _read_ticket(item: Entry, names: Sequence[str]) -> Ticket:
    *ends, points = item.items(3, 3)
    return Ticket(*_read_ends(item, ends, names), points.integer(0, MAX_POINTS))


def _read_twins(entry: Entry, routes: Sequence[Route]) -> tuple[tuple[int, int], ...]:
    twins, halves = [], []
    for item in entry.items(0, MAX_ROUTES):
        halves += item.items(2, 2)
        first, second = sorted(half.integer(0, len(routes) - 1) for half in halves[-2:])
        if set(routes[first][:2]) != set(routes[second][:2]):
            item.fail(f"routes {first} and {second} do not join the same cities; ids count from 0")
        twins.append((first, second))
    distinct("route", halves, [half.value for half in halves])
    return tuple(sorted(twins))
