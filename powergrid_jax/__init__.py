"""The board game Power Grid, as pure JAX functions on fixed-shape arrays.

docs/reference.md lists the public names. Modules that it does not name are internal.
"""

from powergrid_jax.core.batch import Batch, BatchEnv, Transition
from powergrid_jax.core.game import Game
from powergrid_jax.core.replay import SavedGame
from powergrid_jax.power_grid.env import Env, make
from powergrid_jax.power_grid.rules.table import PHASES, TASKS
from powergrid_jax.power_grid.state import State
from powergrid_jax.records import load_game, save_game

__version__ = "0.2.0"

__all__ = [
    "PHASES",
    "TASKS",
    "Batch",
    "BatchEnv",
    "Env",
    "Game",
    "SavedGame",
    "State",
    "Transition",
    "__version__",
    "load_game",
    "make",
    "save_game",
]
