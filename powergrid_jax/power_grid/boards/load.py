"""Finds a board file, and reads and checks its map. docs/boards.md gives the format."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from powergrid_jax._io.entries import Entry, distinct, fold, listing
from powergrid_jax._io.files import as_path, read_toml
from powergrid_jax.power_grid.boards.board import Board, City, Connection

BoardSource = str | os.PathLike[str] | Mapping[str, Any]

FORMAT_VERSION = 2
MAX_CITIES = 160
MAX_REGIONS = 12
MAX_CONNECTIONS = 1000
MAX_COST = 400  # the longest route then still fits 16 bits

_DATA = Path(__file__).parent / "data"


def built_in() -> list[str]:
    return sorted(path.stem for path in _DATA.glob("*.toml"))


def open_board(board: BoardSource) -> tuple[Entry, str | None]:
    """The content of a board file, and its name if it is built in."""
    if isinstance(board, Mapping):
        return Entry(board, "board"), None
    if isinstance(board, os.PathLike) or (isinstance(board, str) and _is_path(board)):
        return read_toml(as_path(board)), None
    try:
        name = Entry(board).choice("board", built_in())
    except ValueError as error:
        raise ValueError(f"{error}, or the path of a .toml file") from None
    return read_toml(_DATA / f"{name}.toml", source=f"board {name}"), name


def _is_path(board: str) -> bool:
    return fold(board) not in built_in() and any(mark in board for mark in "./\\")


def read_map(entries: Mapping[str, Entry]) -> Board:
    """Reads `name`, `regions`, `cities` and `connections`."""
    listed = entries["regions"].items(1, MAX_REGIONS)
    regions = tuple(entry.text() for entry in listed)
    distinct("region", listed, [fold(region) for region in regions])

    cities = _read_cities(entries["cities"], regions)
    for region, entry in enumerate(listed):
        if all(city.region != region for city in cities):
            entry.fail(f"the region {regions[region]!r} has no city")

    connections = _read_connections(entries["connections"], [city.name for city in cities])
    return Board(entries["name"].text(), regions, cities, connections)


def check_connected(board: Board, connections: Entry) -> None:
    if cut_off := board.cut_off(range(len(board.regions))):
        names = listing(board.cities[city].name for city in cut_off)
        connections.fail(f"the map is disconnected: no route leads to {names}")


def _read_cities(entry: Entry, regions: tuple[str, ...]) -> tuple[City, ...]:
    cities, names = [], []
    for item in entry.items(2, MAX_CITIES):
        fields = item.table(["lat", "lon"], required=["name", "region"])
        if ("lat" in fields) != ("lon" in fields):
            item.fail("give both lat and lon, or neither")
        latitude = fields["lat"].number(-90, 90) if "lat" in fields else None
        longitude = fields["lon"].number(-180, 180) if "lon" in fields else None
        region = fields["region"].index("region", regions)
        cities.append(City(fields["name"].text(), region, latitude, longitude))
        names.append(fields["name"])
    distinct("city", names, [fold(city.name) for city in cities])
    return tuple(cities)


def _read_connections(entry: Entry, names: list[str]) -> tuple[Connection, ...]:
    items = entry.items(1, MAX_CONNECTIONS)
    connections = []
    for item in items:
        first, second, cost = item.items(3, 3)
        a, b = sorted(end.index("city", names) for end in (first, second))
        if a == b:
            item.fail(f"{names[a]} is connected to itself")
        named = Entry(cost.value, cost.source, f"{item.path}, the cost of {names[a]} to {names[b]}")
        connections.append(Connection(a, b, named.integer(0, MAX_COST)))
    distinct("connection", items, [connection[:2] for connection in connections])
    return tuple(connections)
