"""The legal moves of a state, and a move that is played, in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from powergrid_jax._io.entries import shown
from powergrid_jax.core.replay import action_name
from powergrid_jax.power_grid import engine
from powergrid_jax.power_grid.render import narration
from powergrid_jax.power_grid.render.scene import look
from powergrid_jax.power_grid.state import State


def legal_moves(state: State) -> dict[str, str]:
    scene, actions = look(state), state._rules.actions
    names, meanings = actions.names, actions.meanings
    legal = [] if scene.mover is None else state._legal.members()
    return {names[index]: narration.propose(scene, meanings[index]) for index in legal}


def narrate(state: State, action: Any, players: Sequence[str] | None = None) -> str:
    before, names = look(state, players=players), state._rules.actions.names
    name = action_name(action, names, "action")
    if name not in (names[index] for index in state._legal.members()):
        raise ValueError(f"action: {shown(name)} is not legal here")
    index = names.index(name)
    after = look(engine.step(state, np.int32(index)), players=players)
    return narration.report(before, state._rules.actions.meanings[index], after)
