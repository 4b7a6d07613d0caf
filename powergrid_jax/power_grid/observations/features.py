"""Collects named features, and turns them into one vector.

Writing hundreds of scalars into a vector one by one is slow. So small numbers and flags are first
packed into words, and the words are then spread out with a few array operations. XLA is fastest on
rows of 32, so each part is padded to that, and the next part is written over the padding.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import WORD, Bits, Bool, Int, Row, union


def _spread_bytes(scaled: Sequence[tuple[Int, float]]) -> jax.Array:
    """float32[32]: each value over its unit, then padding."""
    values, units = zip(*scaled, *[(0, 1)] * (WORD - len(scaled)), strict=True)
    words = fence(jnp.stack([jnp.asarray(word, jnp.int32) for word in Row.of(values).words]))
    spread = lax.bitcast_convert_type(words, jnp.uint8).reshape(-1)
    return spread.astype(jnp.float32) * (1 / np.array(units, np.float32))


def _with_flags(part: jax.Array, length: int, flags: Bits, start: int) -> jax.Array:
    """`part`, whose padding now holds the flags that it covers when written at `start`."""
    (word,) = flags.moved(((start + length + i, i) for i in range(len(part) - length)), WORD).words
    place = np.arange(len(part), dtype=np.int32) - length
    return jnp.where(place < 0, part, (word >> place.clip(0) & 1).astype(jnp.float32))


def _written_over(vector: jax.Array, start: int, part: jax.Array) -> jax.Array:
    """`vector.at[start : start + len(part)].set(part)`, which `vmap` would make a scatter."""

    @custom_vmap
    def write(vector: jax.Array, part: jax.Array) -> jax.Array:
        return lax.dynamic_update_slice_in_dim(vector, part, start, vector.ndim - 1)

    @write.def_vmap
    def write_all(size: int, batched: list[bool], *both: jax.Array) -> tuple[jax.Array, bool]:
        full = (x if b else lax.broadcast(x, [size]) for x, b in zip(both, batched, strict=True))
        return write(*full), True

    written: jax.Array = write(vector, part)
    return written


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
        """One name for each value, apart from up to 31 values of padding."""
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
        numbers = jnp.stack(list(self._numbers.values()))
        scaled = list(self._bytes.values())
        runs = (scaled[start : start + WORD] for start in range(0, len(scaled), WORD))
        parts = [(len(numbers), numbers), *((len(run), _spread_bytes(run)) for run in runs)]
        parts += [(len(names), row) for names, row in self._rows]
        if not self._flag_names:
            return jnp.concatenate([part[:length] for length, part in parts])

        # Most features are flags. Joining would write them twice, so the rest is written over them.
        *starts, first_flag = itertools.accumulate((length for length, _ in parts), initial=0)
        flags = union(bits.shifted(first_flag + i, len(self.names)) for i, bits in self._flags)
        vector = flags.unpack(jnp.float32)
        for start, (length, part) in zip(starts, parts, strict=True):
            if start + len(part) > first_flag:
                part = _with_flags(part, length, flags, start)
            vector = _written_over(fence(vector), start, part)
        return vector
