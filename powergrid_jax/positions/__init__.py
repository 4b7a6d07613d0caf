"""States and set-ups as plain Python values. docs/interface.md gives their layout."""

from powergrid_jax.positions.opening import is_opening
from powergrid_jax.positions.reading import read_position
from powergrid_jax.positions.setups import read_setup, write_setup
from powergrid_jax.positions.writing import full_position, position, standings

__all__ = [
    "full_position",
    "is_opening",
    "position",
    "read_position",
    "read_setup",
    "standings",
    "write_setup",
]
