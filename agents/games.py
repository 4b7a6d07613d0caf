"""Finds the kit of a game. This is the one place where the general code meets a game's folder.

Each is imported late, so that the other games do without it.
"""

import sys

import powergrid_jax as pg
from powergrid_jax import games
from powergrid_jax.core.game import Game

from .core.kit import Kit

POWER_GRID, TICKET_TO_RIDE = GAMES = games.NAMES


def kit_named(name: str) -> type[Kit]:
    if games.read_name(name) == POWER_GRID:
        from .powergrid.kit import PowerGrid

        return PowerGrid
    from .ticket_to_ride.kit import TicketToRide

    return TicketToRide


def kit_for(game: Game) -> Kit:
    if isinstance(game, pg.Env):
        return kit_named(POWER_GRID)(game)
    second = sys.modules.get("powergrid_jax.ticket_to_ride")
    if second and isinstance(game, second.Env):
        return kit_named(TICKET_TO_RIDE)(game)
    return Kit(game)


def check_same_game(what: str, game_name: str, kit: Kit | type[Kit]) -> None:
    """Refuses what belongs to one built-in game in another. A user's game may wrap either."""
    if game_name in GAMES and kit.game_name in GAMES and game_name != kit.game_name:
        raise ValueError(f"{what} belongs to the game {game_name}, not to {kit.game_name}")


def check_not_anothers_agent(name: str, kit: Kit | type[Kit]) -> None:
    """For a name that is no agent of this game."""
    for game_name in GAMES:
        other = kit_named(game_name)
        if name in other.agents or name in other.other_champions:
            check_same_game(f"the agent {name}", game_name, kit)
