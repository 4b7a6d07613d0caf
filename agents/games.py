"""Finds the kit of a game. This is the one place where the general code meets a game's folder."""

import powergrid_jax as pg
from powergrid_jax.core.game import Game

from .core.kit import Kit

POWER_GRID = "power-grid"  # the name of its kit


def kit_for(game: Game) -> Kit:
    if not isinstance(game, pg.Env):
        return Kit(game)
    from .powergrid.kit import PowerGrid  # late, so that other games do without it

    return PowerGrid(game)
