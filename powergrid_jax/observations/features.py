"""Collects named features, and turns them into one vector.

Writing hundreds of scalars into a vector one by one is slow. So small numbers and flags are first
packed into words, and the words are then spread out with a few array operations.
"""

import contextlib
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax.fences import fence
from powergrid_jax.packed import Bits, Bool, Int, Row, union


def _spread_bytes(words: Sequence[Int]) -> jax.Array:
    """float32[4 * len(words)]."""
    stacked = fence(jnp.stack([jnp.asarray(word, jnp.int32) for word in words]))
    return lax.bitcast_convert_type(stacked, jnp.uint8).reshape(-1).astype(jnp.float32)


class Features:
    """The vector holds all numbers, then all bytes, then all rows, then all flags."""

    def __init__(self) -> None:
        self._numbers: dict[str, jax.Array] = {}
        self._bytes: dict[str, tuple[Int, float]] = {}
        self._rows: list[tuple[Sequence[str], jax.Array]] = []
        self._flag_names: list[str] = []
        self._flags: list[tuple[int, Bits]] = []
        self._prefix, self._blank = "", False

    @contextlib.contextmanager
    def group(self, name: str, blank: bool = False) -> Iterator[None]:
        """Puts `name` and a dot before the names. The features of a blank group are all 0."""
        outer = self._prefix, self._blank
        self._prefix, self._blank = f"{self._prefix}{name}.", self._blank or blank
        yield
        self._prefix, self._blank = outer

    def number(self, name: str, value: Int, unit: float) -> None:
        """The feature is `value / unit`."""
        self._numbers[self._prefix + name] = jnp.float32(0 if self._blank else value / unit)

    def byte(self, name: str, value: Int, unit: float) -> None:
        """The same, and cheaper, for a value from 0 to 255."""
        self._bytes[self._prefix + name] = 0 if self._blank else value, unit

    def row(self, names: Sequence[str], values: jax.Array) -> None:
        self._rows.append((names, values.astype(jnp.float32)))

    def flag(self, name: str, value: Bool) -> None:
        self.flags([name], Bits.where({0: value}, 1))

    def flags(self, names: Sequence[str], values: Bits) -> None:
        """One name for each possible member of `values`."""
        if not self._blank:
            self._flags.append((len(self._flag_names), values))
        self._flag_names += [self._prefix + name for name in names]

    @property
    def names(self) -> tuple[str, ...]:
        rows = (name for names, _ in self._rows for name in names)
        return (*self._numbers, *self._bytes, *rows, *self._flag_names)

    def vector(self) -> jax.Array:
        parts = [jnp.stack(list(self._numbers.values()))]
        if self._bytes:
            values, units = zip(*self._bytes.values(), strict=True)
            scales = 1 / np.array(units, np.float32)
            parts.append(_spread_bytes(Row.of(values).words)[: len(values)] * scales)
        parts += [row for _, row in self._rows]
        if not self._flag_names:
            return jnp.concatenate(parts)

        # Most features are flags. Joining would write them twice, so the rest is added to them.
        others, size = fence(jnp.concatenate(parts)), len(self.names)
        flags = union(bits.shifted(len(others) + i, size) for i, bits in self._flags)
        return flags.unpack(jnp.float32) + jnp.pad(others, (0, size - len(others)))
