"""Pictures of the table, moves in plain words, and the viewer of saved games.

`Env.render` draws a state. docs/watching.md describes it, and the three names here, which take
any built-in game. The modules of this folder are Power Grid's.
"""

from collections.abc import Sequence
from typing import Any

from powergrid_jax.core.game import AnyState
from powergrid_jax.core.replay import SavedGame
from powergrid_jax.games import game_of

__all__ = ["legal_moves", "narrate", "viewer"]


def legal_moves(state: AnyState) -> dict[str, str]:
    """The name of each legal action, and what it does at what price. Empty for a finished game."""
    return game_of(state).legal_moves(state)


def narrate(state: AnyState, action: Any, players: Sequence[str] | None = None) -> str:
    """Who did what, and what followed. `action` is legal in `state`: a name or an index."""
    return game_of(state).narrate(state, action, players)


def viewer(game: SavedGame, move: int = 0) -> str:
    """The text of an HTML file that needs nothing else. It opens after `move` moves."""
    return game_of(game.env).viewer(game, move)
