"""States and set-ups as plain Python values. docs/interface.md gives their layout."""

from powergrid_jax.power_grid.positions.opening import is_opening
from powergrid_jax.power_grid.positions.reading import read_position
from powergrid_jax.power_grid.positions.setups import read_setup, write_setup
from powergrid_jax.power_grid.positions.writing import (
    full_position,
    position,
    standings,
    with_secrets,
)

__all__ = [
    "full_position",
    "is_opening",
    "position",
    "read_position",
    "read_setup",
    "standings",
    "with_secrets",
    "write_setup",
]
