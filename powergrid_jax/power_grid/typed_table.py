"""A position as somebody types it at a real table. docs/advice.md gives the format.

It becomes a saved game without moves, and so opens wherever one does.
"""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid_jax._io.entries import Entry, distinct, fold, joined
from powergrid_jax.core.replay import SavedGame
from powergrid_jax.power_grid.boards.load import built_in
from powergrid_jax.power_grid.env import Env, make
from powergrid_jax.power_grid.positions.reading import ALL_KEYS
from powergrid_jax.power_grid.rules.special import SPECIAL_RULES

_OPTIONS = [name for name in inspect.signature(make).parameters if name != "regions"]
_OF_RULES = [key for rule in SPECIAL_RULES.values() for key in rule.position_keys]
# Each with what stands for it where it is left out.
_OF_A_PLAYER: dict[str, Any] = {"money": None, "plants": [], "fuel": {}, "cities": []}
_SEAT_LISTS = ("turn_order", "waiting", "bidders", "buyers")


def read_table(file: Entry) -> SavedGame:
    given = file.table([*ALL_KEYS, *_OF_RULES, "trust", "players", *_OPTIONS])
    if "rules" not in given:
        file.fail('say which edition it is: rules = "classic" or "recharged"')
    options = {key: given.pop(key).value for key in _OPTIONS if key in given}
    if isinstance(board := options.get("board"), str):  # a file never makes us open another
        options["board"] = Entry(board, file.source, "board").choice("board", built_in())
    position = {key: entry.value for key, entry in given.items() if key != "players"}
    names = _read_players(given["players"], position) if "players" in given else None
    if names:
        position |= _with_seats(given, names)
    if type(position.get("pile")) is int:
        position["pile"] = {"size": position["pile"]}
    if isinstance(money := position.get("money"), list):
        position["money"] = [None if amount == "?" else amount for amount in money]

    try:
        env = make(**_usual_options(options, position, names) | options)
        _check_nothing_is_missing(env, position)
        position.setdefault("turn_order", _usual_order(env, position))
        state = env.from_position(position)
    except ValueError as error:
        file.fail(_with_names(str(error).removeprefix("position: "), names or ()))
    return SavedGame(env, env.start_of(state), (), state, names, {})


def _read_players(entry: Entry, position: dict[str, Any]) -> tuple[str, ...]:
    """Their names, clockwise. Where each has a table, what it holds goes into the position."""
    items = entry.items(2, 6)
    if not isinstance(items[0].value, str):
        tables = [item.table(list(_OF_A_PLAYER), required=["name"]) for item in items]
        for key, none in _OF_A_PLAYER.items():
            if key in position:
                entry.fail(f"give {key} for each player or in one list, but not both")
            position[key] = [table[key].value if key in table else none for table in tables]
        items = [table["name"] for table in tables]
    names = tuple(item.text() for item in items)
    distinct("name", items, list(map(fold, names)))
    return names


def _with_seats(given: Mapping[str, Entry], names: Sequence[str]) -> dict[str, Any]:
    """The keys that name players, with their seats in the place of their names."""

    def seat(entry: Entry) -> Any:
        return entry.index("player", names) if isinstance(entry.value, str) else entry.value

    found: dict[str, Any] = {
        k: list(map(seat, given[k].items())) for k in _SEAT_LISTS if k in given
    }
    if "mover" in given:
        found["mover"] = seat(given["mover"])
    if "auction" in given and given["auction"].value is not None:
        sale = given["auction"].table(["plant", "bid", "bidder"])
        found["auction"] = {k: seat(own) if k == "bidder" else own.value for k, own in sale.items()}
    return found


def _usual_options(
    options: Mapping[str, Any], position: dict[str, Any], names: Sequence[str] | None
) -> dict[str, Any]:
    """At a table a bid may be any amount, and money that nobody has typed is secret."""
    by_seat = [names, *(position.get(key) for key in (*_OF_A_PLAYER, "turn_order"))]
    counts = [len(own) for own in by_seat if isinstance(own, list | tuple)]
    usual: dict[str, Any] = {"num_players": counts[0]} if counts else {}
    usual["hidden_money"] = isinstance(position.get("money"), list) and None in position["money"]
    usual["bids"] = "increment" if fold(str(options["rules"])) == "paper" else "any"
    if fold(str(position.get("phase"))) == "draft":
        usual["regions"] = "draft"
    return usual


def _check_nothing_is_missing(env: Env, position: Mapping[str, Any]) -> None:
    """Once a house stands, these cannot be as at the start. A guess would give wrong advice."""
    cities = position.get("cities")
    if isinstance(cities, list) and any(cities):
        needed = ["round", "phase", "money", "market", "fuel_market"]
        needed += ["trust"] * ("trust" in env.special_rules)
        if missing := [key for key in needed if key not in position]:
            hint = ". For a game without the Trust, add revision = 1" * ("trust" in missing)
            raise ValueError(f"a game that is under way needs {joined(missing)}{hint}")


def _usual_order(env: Env, position: Mapping[str, Any]) -> list[int]:
    """As a round would start with these cities and plants. Before any house, it is clockwise."""
    seats = list(range(env.num_players))
    try:
        cities, plants = position["cities"], position["plants"]
        keys = [(len(cities[seat]), max(plants[seat], default=0)) for seat in seats]
    except (KeyError, IndexError, TypeError):  # the position's own checks name a mistake
        return seats
    is_sorted = any(cities) or all(plants)
    return sorted(seats, key=keys.__getitem__, reverse=True) if is_sorted else seats


def _with_names(message: str, names: Sequence[str]) -> str:
    def named(found: re.Match[str]) -> str:
        key, seat = found[1], int(found[2] or found[3])
        return found[0] if seat >= len(names) else f"{key} of {names[seat]}" if key else names[seat]

    return re.sub(
        rf"\b(?:({'|'.join(_OF_A_PLAYER)})\[(\d)\](?:\[\d+\])?|seat (\d)\b)", named, message
    )
