"""The built-in games by name. Their folders are laid out alike, here and in `agents.games`.

A game is imported when it is asked for, so Power Grid does without the other.
"""

import importlib
from collections.abc import Mapping
from typing import Any

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax.core.replay import Replay

POWER_GRID, TICKET_TO_RIDE = NAMES = ("power-grid", "ticket-to-ride")


def read_name(value: Any, where: str = "game") -> str:
    """Takes "Ticket to Ride" and "ticket_to_ride" too."""
    entry = value if isinstance(value, Entry) else Entry(value, where)
    if isinstance(entry.value, str):
        dashed = "-".join(entry.value.replace("_", " ").split())
        entry = Entry(dashed, entry.source, entry.path)
    return entry.choice("game", NAMES)


def module(game: str, name: str, package: str = "powergrid_jax") -> Any:
    """A module of a game's folder, such as "env" or "render.review"."""
    return importlib.import_module(f"{package}.{read_name(game).replace('-', '_')}.{name}")


def make(name: str = POWER_GRID, /, **options: Any) -> Any:
    return module(name, "env").make(**options)


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a game from a file. Without a revision, they are of the first."""
    return dict(settings) | {"revision": settings.get("revision") or 1}


def replay_of(game: str) -> type[Replay]:
    kind: type[Replay] = module(game, "replay").GameReplay
    return kind


def game_of(thing: Any) -> str:
    """The name of the game of an environment or a state."""
    for name in NAMES:
        if isinstance(thing, module(name, "env").Env | module(name, "state").State):
            return name
    raise ValueError(f"{shown(thing)} belongs to none of the built-in games: {', '.join(NAMES)}")
