"""The built-in games by name, for saved games, the viewer and the adapters.

A game is imported when it is asked for, so Power Grid does without the other.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax.core.replay import Replay

POWER_GRID, TICKET_TO_RIDE = NAMES = ("power-grid", "ticket-to-ride")


class BuiltIn(NamedTuple):
    name: str
    types: tuple[type, type]  # of its environments and its states
    make: Callable[..., Any]
    replay: type[Replay]
    viewer: Callable[..., str]
    narrate: Callable[..., str]
    legal_moves: Callable[..., dict[str, str]]


def read_name(value: Any, where: str = "game") -> str:
    """Takes "Ticket to Ride" and "ticket_to_ride" too."""
    entry = value if isinstance(value, Entry) else Entry(value, where)
    if isinstance(entry.value, str):
        dashed = "-".join(entry.value.replace("_", " ").split())
        entry = Entry(dashed, entry.source, entry.path)
    return entry.choice("game", NAMES)


def make(name: str = POWER_GRID, /, **options: Any) -> Any:
    return named(read_name(name)).make(**options)


def game_of(thing: Any) -> BuiltIn:
    """For an environment or a state."""
    for name in NAMES:
        if isinstance(thing, named(name).types):
            return named(name)
    raise ValueError(f"{shown(thing)} belongs to none of the built-in games: {', '.join(NAMES)}")


@functools.cache
def named(name: str) -> BuiltIn:
    return {POWER_GRID: _power_grid, TICKET_TO_RIDE: _ticket_to_ride}[name]()


def _power_grid() -> BuiltIn:
    from powergrid_jax.power_grid import env, replay, state
    from powergrid_jax.power_grid.render import moves, review

    return BuiltIn(
        name=POWER_GRID,
        types=(env.Env, state.State),
        make=env.make,
        replay=replay.PowerGridReplay,
        viewer=review.viewer,
        narrate=moves.narrate,
        legal_moves=moves.legal_moves,
    )


def _ticket_to_ride() -> BuiltIn:
    from powergrid_jax.ticket_to_ride import env, replay, state
    from powergrid_jax.ticket_to_ride.render import narration, review

    return BuiltIn(
        name=TICKET_TO_RIDE,
        types=(env.Env, state.State),
        make=env.make,
        replay=replay.TicketToRideReplay,
        viewer=review.viewer,
        narrate=narration.narrate,
        legal_moves=narration.legal_moves,
    )
