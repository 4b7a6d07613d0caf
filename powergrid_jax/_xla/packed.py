"""Small collections that are a few scalars per game, and branch-free choices between them.

`vmap` puts the batch first, so XLA vectorises an array of four seats over those four, and a scalar
over the whole batch. These containers keep the rules in scalars and still let them index.
An index may be a Python int or a traced value. Constants stay in NumPy.
"""

import dataclasses
import functools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence

# Traced, or a Python or NumPy constant. Nearly always one value for each game.
Int: TypeAlias = int | np.integer[Any] | np.ndarray | jax.Array
Bool: TypeAlias = Int | np.bool_  # to mypy, `~flag` is an integer
T = TypeVar("T")

WORD = 32


def when(condition: Bool, new: T, old: T) -> T:
    """`new if condition else old`, for any tree. Leaves that both share cost nothing."""
    chosen: T = jax.tree.map(lambda a, b: b if a is b else jnp.where(condition, a, b), new, old)
    return chosen


def tied_to(anchor: Int, tree: T) -> T:
    """`tree`, typed under `shard_map` as differing between devices wherever `anchor` does.

    A loop needs that of the constants in its carry. XLA removes the choice.
    """
    return jax.tree.map(lambda leaf: jnp.where(anchor == 0, leaf, leaf), tree)


def pick(options: Sequence[T], index: Int) -> T:
    """`options[index]`, for any trees. An index out of range gives the first."""
    if isinstance(index, int):
        return options[index]
    chosen = options[0]
    for position, option in enumerate(options[1:], start=1):
        chosen = when(index == position, option, chosen)
    return chosen


def lookup(table: np.ndarray | jax.Array, *index: Int) -> jax.Array:
    """`table[index]` as one gather. An index out of range gives some other entry."""
    flat = index[0]
    for size, position in zip(table.shape[1:], index[1:], strict=False):
        flat = flat * size + position
    rows = table.reshape(-1, *table.shape[len(index) :])
    return lax.dynamic_index_in_dim(rows, flat, keepdims=False, allow_negative_indices=False)


def lookup_row(table: np.ndarray, *index: Int) -> jax.Array:
    """The same for a row of small numbers, which is gathered four bytes at a time."""
    words = fence(lookup(table.view(np.int32), *index))
    return fence(lax.bitcast_convert_type(words, table.dtype).reshape(-1))


def largest(values: Iterable[Int]) -> Int:
    return functools.reduce(jnp.maximum, values)


def total(values: Iterable[T]) -> T:
    return functools.reduce(operator.add, values)


def union(values: Iterable[T]) -> T:
    return functools.reduce(operator.or_, values)


def as_int(value: Int | Bool) -> Int:
    return np.int32(value) if isinstance(value, int) else value.astype(np.int32)


def width_for(largest: int) -> int:
    """The width of a `Row` whose entries go up to this: a byte, or two."""
    assert largest < 1 << 16
    return 8 if largest < 1 << 8 else 16


def _word(value: int) -> np.int32:
    return np.uint32(value & 0xFFFFFFFF).astype(np.int32)


def _shift(word: Int, by: int) -> Int:
    """Left for a positive `by`, else right, with zeros coming in."""
    if by >= 0:
        return word << by if by else word
    return lax.shift_right_logical(word, np.int32(-by))


def _bit(index: Int) -> Int:
    # XLA defines a shift by less than 0 or more than 31 as 0, so other words need no test.
    return lax.shift_left(np.int32(1), as_int(index))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Bits:
    """A set of the integers below `size`: plants, cities, seats or actions."""

    words: tuple[Int, ...]
    size: int = dataclasses.field(metadata={"static": True})

    @staticmethod
    def of(members: Iterable[int], size: int) -> "Bits":
        number = sum(1 << member for member in set(members))
        return Bits(tuple(_word(number >> start) for start in range(0, size, WORD)), size)

    @staticmethod
    def single(member: Int, size: int) -> "Bits":
        return Bits(tuple(_bit(member - start) for start in range(0, size, WORD)), size)

    @staticmethod
    def below(limit: Int, size: int) -> "Bits":
        words = (_bit(jnp.maximum(limit - start, 0)) - 1 for start in range(0, size, WORD))
        return Bits(tuple(words), size) & Bits.of(range(size), size)

    @staticmethod
    def where(conditions: Mapping[int, Bool], size: int) -> "Bits":
        """The keys whose condition holds."""
        words = list(Bits.of((), size).words)
        for member, condition in conditions.items():
            words[member // WORD] |= as_int(condition) << member % WORD
        return Bits(tuple(words), size)

    @staticmethod
    def pack(flags: jax.Array, size: int) -> "Bits":
        """The set with these flags, whose number is a multiple of 32 (false beyond `size`)."""
        fours = lax.bitcast_convert_type(fence(flags.astype(jnp.uint8)).reshape(-1, 4), jnp.int32)
        # This product gathers the low bits of a word's four bytes in its top byte.
        nibbles = [(fours[i] * 0x01020408 >> 24) << 4 * (i % 8) for i in range(-(-size // 4))]
        return Bits(tuple(union(nibbles[i : i + 8]) for i in range(0, len(nibbles), 8)), size)

    def unpack(self, dtype: Any = bool) -> jax.Array:
        """[size]: 1 for each member."""
        words = fence(jnp.stack([jnp.asarray(word, jnp.int32) for word in self.words]))
        if dtype is bool:  # XLA is slow to shift words and narrow them in one kernel
            masks = np.array([Bits.of([i], self.size).words for i in range(self.size)])
            return union(words[i] & masks[:, i] for i in range(len(self.words))) != 0
        flags = words[:, None] >> np.arange(WORD, dtype=np.int32)[None] & 1
        return flags.astype(dtype).reshape(-1)[: self.size]

    def members(self) -> list[int]:
        """Plain Python values, for a set that is not traced."""
        number = sum(int(word) % (1 << WORD) << WORD * i for i, word in enumerate(self.words))
        return [member for member in range(self.size) if number >> member & 1]

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(tuple(a & b for a, b in zip(self.words, other.words, strict=True)), self.size)

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(tuple(a | b for a, b in zip(self.words, other.words, strict=True)), self.size)

    def __sub__(self, other: "Bits") -> "Bits":
        return Bits(tuple(a & ~b for a, b in zip(self.words, other.words, strict=True)), self.size)

    def only_if(self, condition: Bool) -> "Bits":
        return Bits(tuple(jnp.where(condition, word, 0) for word in self.words), self.size)

    def add(self, member: Int) -> "Bits":
        return self | Bits.single(member, self.size)

    def remove(self, member: Int) -> "Bits":
        return self - Bits.single(member, self.size)

    def has(self, member: Int) -> Bool:
        if isinstance(member, int):
            return self.words[member // WORD] >> member % WORD & 1 != 0
        return (self & Bits.single(member, self.size)).any()

    def any(self) -> Bool:
        return union(self.words) != 0

    def count(self) -> Int:
        return total(map(lax.population_count, self.words))

    def lowest(self) -> Int:
        """The lowest member, or 0 for an empty set."""
        found: Int = 0
        for i, word in reversed(list(enumerate(self.words))):
            found = jnp.where(word != 0, WORD * i + lax.population_count(~word & (word - 1)), found)
        return found

    def highest(self) -> Int:
        """The highest member, or 0 for an empty set."""
        found: Int = 0
        for i, word in enumerate(self.words):
            found = jnp.where(word != 0, WORD * i + WORD - 1 - lax.clz(word), found)
        return found

    def first_by(self, ranks: Sequence["Bits"]) -> Int:
        """The member with the lowest rank. Each of `ranks` holds one bit, the highest first."""
        members = self
        for bit in ranks:
            lower = members - bit
            members = when(lower.any(), lower, members)
        return members.lowest()

    def without_lowest(self, count: int = 1) -> "Bits":
        words = list(self.words)
        for _ in range(count):
            borrow: Bool = True
            for i, word in enumerate(words):
                words[i], borrow = word & (word - as_int(borrow)), borrow & (word == 0)
        return Bits(tuple(words), self.size)

    def nth(self, n: Int) -> Int:
        """The member with `n` members below it."""
        word, start = self.words[0], 0
        for following in self.words[1:]:
            count = lax.population_count(word)
            word, start, n = when(
                n >= count, (following, start + WORD, n - count), (word, start, n)
            )
        for half in (16, 8, 4, 2, 1):
            count = lax.population_count(word & (1 << half) - 1)
            word, start, n = when(
                n >= count, (word >> half, start + half, n - count), (word, start, n)
            )
        return start

    def moved(self, places: Iterable[tuple[int, int]], size: int) -> "Bits":
        """Renumbers members by (old, new) pairs, with one shift for all that move equally far."""
        masks: dict[tuple[int, int, int], int] = defaultdict(int)
        for old, new in places:
            masks[old // WORD, new // WORD, new % WORD - old % WORD] |= 1 << old % WORD
        words = list(Bits.of((), size).words)
        for (source, target, distance), mask in masks.items():
            words[target] |= _shift(self.words[source] & _word(mask), distance)
        return Bits(tuple(words), size)

    def shifted(self, start: int, size: int) -> "Bits":
        return self.moved(((member, start + member) for member in range(self.size)), size)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Row:
    """`length` numbers from 0 to 2**width - 1. Rows add and subtract entry by entry."""

    words: tuple[Int, ...]
    length: int = dataclasses.field(metadata={"static": True})
    width: int = dataclasses.field(metadata={"static": True})

    @staticmethod
    def of(values: Sequence[Int], width: int = 8) -> "Row":
        per_word = WORD // width
        words = (
            union(as_int(v) << width * i for i, v in enumerate(values[start : start + per_word]))
            for start in range(0, len(values), per_word)
        )
        return Row(tuple(words), len(values), width)

    def _locate(self, index: Int) -> tuple[Int, Int]:
        per_word = WORD // self.width
        if len(self.words) == 1:
            return 0, index * self.width
        assert per_word.bit_count() == 1, "a row of several words needs a width of 4, 8 or 16"
        return index >> per_word.bit_length() - 1, (index & per_word - 1) * self.width

    def __getitem__(self, index: Int) -> Int:
        word, shift = self._locate(index)
        return pick(self.words, word) >> shift & (1 << self.width) - 1

    def __iter__(self) -> Iterator[Int]:
        return (self[index] for index in range(self.length))

    def add(self, index: Int, amount: Int) -> "Row":
        word, shift = self._locate(index)
        change = as_int(amount) << shift
        words = (old + jnp.where(word == i, change, 0) for i, old in enumerate(self.words))
        return dataclasses.replace(self, words=tuple(words))

    def set(self, index: Int, value: Int) -> "Row":
        return self.add(index, value - self[index])

    def without(self, index: Int) -> "Row":
        """Drops an entry of a one-word row. Later entries move down, and the last becomes 0."""
        (word,) = self.words
        earlier = _bit(index * self.width) - 1
        word = word & earlier | _shift(word, -self.width) & ~earlier
        return dataclasses.replace(self, words=(word,))

    def __add__(self, other: "Row") -> "Row":
        return dataclasses.replace(self, words=tuple(map(operator.add, self.words, other.words)))

    def __sub__(self, other: "Row") -> "Row":
        return dataclasses.replace(self, words=tuple(map(operator.sub, self.words, other.words)))

    def unpack(self) -> jax.Array:
        """int32[length]."""
        return jnp.stack(list(self))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PerSeat(Generic[T]):
    """One value, row or set for each seat."""

    values: tuple[T, ...]

    def __getitem__(self, seat: Int) -> T:
        return pick(self.values, seat)

    def __iter__(self) -> Iterator[T]:
        return iter(self.values)

    def set(self, seat: Int, value: T) -> "PerSeat[T]":
        return PerSeat(tuple(when(seat == i, value, old) for i, old in enumerate(self.values)))

    def add(self: "PerSeat[Int]", seat: Int, amount: Int) -> "PerSeat[Int]":
        return PerSeat(tuple(old + jnp.where(seat == i, amount, 0) for i, old in enumerate(self)))


class Catalogue(Generic[T]):
    """A constant list of equally shaped trees, too long for `pick`."""

    def __init__(self, entries: Sequence[T]) -> None:
        self._columns = jax.tree.map(lambda *column: np.array(column, np.int32), *entries)

    def __getitem__(self, index: Int) -> T:
        entry: T = jax.tree.map(lambda column: lookup(column, index), self._columns)
        return entry
