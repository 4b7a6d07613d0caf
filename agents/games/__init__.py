"""Finds the GameSpec of a game. Only here does the general code meet a game's folder.

Each is imported late, so that the other games do without it.
"""

import sys

import powergrid_jax as pg
from powergrid_jax import games
from powergrid_jax.core.game import Game

from ..core.spec import GameSpec

POWER_GRID, TICKET_TO_RIDE = GAMES = games.NAMES


def spec_named(name: str) -> type[GameSpec]:
    if games.read_name(name) == POWER_GRID:
        from .power_grid.spec import PowerGrid

        return PowerGrid
    from .ticket_to_ride.spec import TicketToRide

    return TicketToRide


def spec_for(game: Game) -> GameSpec:
    if isinstance(game, pg.Env):
        return spec_named(POWER_GRID)(game)
    second = sys.modules.get("powergrid_jax.ticket_to_ride")
    if second and isinstance(game, second.Env):
        return spec_named(TICKET_TO_RIDE)(game)
    return GameSpec(game)


def check_same_game(what: str, game_name: str, spec: GameSpec | type[GameSpec]) -> None:
    """Refuses what belongs to one built-in game in another. A user's game may wrap either."""
    if game_name in GAMES and spec.game_name in GAMES and game_name != spec.game_name:
        raise ValueError(f"{what} belongs to the game {game_name}, not to {spec.game_name}")


def check_not_anothers_agent(name: str, spec: GameSpec | type[GameSpec]) -> None:
    """For a name that is no agent of this game."""
    for game_name in GAMES:
        other = spec_named(game_name)
        if name in other.agents or name in other.other_champions:
            check_same_game(f"the agent {name}", game_name, spec)
