"""Finds the GameSpec of a game. Only here does the general code meet a game's folder."""

from powergrid_jax import games
from powergrid_jax.core.env import BuiltInEnv
from powergrid_jax.core.game import Game

from ..core.spec import GameSpec

POWER_GRID, TICKET_TO_RIDE = GAMES = games.NAMES


def spec_named(name: str) -> type[GameSpec]:
    spec: type[GameSpec] = games.module(name, "spec", __name__).SPEC
    return spec


def spec_for(game: Game) -> GameSpec:
    return spec_named(game.game)(game) if isinstance(game, BuiltInEnv) else GameSpec(game)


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
