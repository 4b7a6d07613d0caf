"""The houses on the map, as a byte for each city."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import Bool, Int, lookup, when

SLOTS = 3  # houses in a full city
TRUST, NEUTRAL = 6, 7  # the owners of houses that belong to no seat
_NO_CITY = 255


class Spaces(NamedTuple):
    """The plots of a city."""

    house_costs: tuple[int, ...]  # by houses already there
    houses_by_step: tuple[int, ...] = (1, 2, 3)  # the most that it may hold


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Houses:
    """How many houses stand in each city, and who built the first two.

    A byte holds the number in its two lowest bits, then three bits for each owner. It has no room
    for a third owner, who is the one other seat with that city in its network.
    """

    cells: jax.Array | np.ndarray  # uint8[cities, padded to a multiple of 32]

    @staticmethod
    def of(owners: Sequence[Sequence[int]], size: int) -> "Houses":
        """From each city's owners, in the order of building. Further cities are empty."""
        cells = np.zeros(size, np.uint8)
        for city, seats in enumerate(owners):
            cells[city] = len(seats) + sum(_as_owner(*house) for house in enumerate(seats[:2]))
        return Houses(cells)

    @property
    def counts(self) -> jax.Array:
        """uint8[padded cities]."""
        return jnp.asarray(self.cells) & 3

    def count(self, city: Int) -> Int:
        return self._cell(city) & 3

    def fewer_than(self, limit: Int) -> jax.Array:
        """bool[padded cities]."""
        return self.counts < fence(jnp.uint8(limit))

    def first_owners(self, city: Int) -> tuple[Int, Int]:
        """Of the first and the second house. An owner means nothing unless that house stands."""
        cell = self._cell(city)
        return cell >> 2 & 7, cell >> 5

    def add(self, city: Int, owner: Int, only_if: Bool) -> "Houses":
        """Takes its condition itself, so that a move passes over the long row only once."""
        cell = self._cell(city)
        cell = cell + 1 + _as_owner(cell & 3, owner)  # a third owner falls off the byte
        changed = jnp.uint8(when(only_if, city, _NO_CITY))
        here = np.arange(len(self.cells), dtype=np.uint8) == changed
        return Houses(jnp.where(here, jnp.uint8(cell), self.cells))

    def _cell(self, city: Int) -> Int:
        cell = self.cells[city] if isinstance(city, int) else lookup(self.cells, city)
        return cell.astype(np.int32)


def _as_owner(slot: Int, owner: Int) -> Int:
    return owner << 2 + 3 * slot
