"""Pictures of the table, moves in plain words, and the viewer of saved games.

`Env.render` draws a state. docs/watching.md describes it, and the three names here.
"""

from powergrid_jax.render.moves import legal_moves, narrate
from powergrid_jax.render.review import viewer

__all__ = ["legal_moves", "narrate", "viewer"]
