"""Pictures of the table, moves in plain words, and the viewer of saved games.

`Env.render` draws a state. docs/watching.md describes it, and the three names here, which take
any built-in game.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from powergrid_jax._io.entries import shown
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.replay import SavedGame, action_name
from powergrid_jax.games import game_of, module

__all__ = ["legal_moves", "narrate", "viewer"]


def legal_moves(state: AnyState) -> dict[str, str]:
    """Each legal action's name, and its words, such as "Build in Kassel for 17"."""
    """The name of each legal action, and what it does at what price. Empty for a finished game."""
    game, actions = game_of(state), list(state._rules.action_meanings.items())
    scene, narration = module(game, "render.scene").look(state), module(game, "render.narration")
    legal = [] if scene.mover is None else np.flatnonzero(state.legal_action_mask).tolist()
    return {actions[index][0]: narration.propose(scene, actions[index][1]) for index in legal}


def narrate(state: AnyState, action: Any, players: Sequence[str] | None = None) -> str:
    """Who did what, and what followed: sales, income, new plants, special rules and tie-breaks."""
    """Who did what, and what followed. `action` is legal in `state`: a name or an index."""
    game, meanings = game_of(state), state._rules.action_meanings
    look = module(game, "render.scene").look
    before, name = look(state, players=players), action_name(action, list(meanings), "action")
    if before.mover is None or not state.legal_action_mask[index := list(meanings).index(name)]:
        raise ValueError(f"action: {shown(name)} is not legal here")
    after = look(module(game, "engine").step(state, np.int32(index)), players=players)
    return module(game, "render.narration").report(before, meanings[name], after)


def viewer(game: SavedGame, move: int = 0) -> str:
    """The viewer's HTML for a game from `load_game`, which opens after this many moves."""
    """The text of an HTML file that needs nothing else. It opens after `move` moves."""
    return module(game_of(game.env), "render.review").viewer(game, move)
