"""The packed containers against Python's own, the fences, and the vector of features."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.packed import Bits, Row
from powergrid_jax.power_grid.observations.features import Features


@pytest.mark.parametrize("size", [6, 32, 47, 96])
def test_bits_behave_like_a_set(size):
    @jax.jit
    def answers(bits, member, n):
        sets = (
            bits.add(member),
            bits.remove(member),
            bits.without_lowest(2),
            Bits.below(member, size),
        )
        repacked = Bits.pack(jnp.pad(bits.unpack(), (0, -size % 32)), size)
        numbers = bits.count(), bits.lowest(), bits.highest(), bits.has(member), bits.nth(n)
        return (*sets, repacked, bits.shifted(21, size + 21)), numbers

    rng = random.Random(size)
    for _ in range(200):
        members = sorted(rng.sample(range(size), rng.randint(1, size)))
        member, n = rng.randrange(size), rng.randrange(len(members))
        sets, numbers = answers(Bits.of(members, size), member, n)
        assert [bits.members() for bits in sets] == [
            *(sorted({*members, member}), sorted(set(members) - {member}), members[2:]),
            *(list(range(member)), members, [other + 21 for other in members]),
        ]
        expected = [len(members), members[0], members[-1], member in members, members[n]]
        assert [number.item() for number in numbers] == expected


def test_rows_behave_like_a_list():
    rng = random.Random(0)
    change = jax.jit(lambda row, i, value: (row.set(i, value).unpack(), row[i]))
    for _ in range(200):
        values, i, value = (
            [rng.randrange(256) for _ in range(9)],
            rng.randrange(9),
            rng.randrange(256),
        )
        changed, old = change(Row.of(values), i, value)
        assert (changed.tolist(), old) == ([*values[:i], value, *values[i + 1 :]], values[i])
    assert list(Row.of([50, 3, 63, 7, 40], width=6).without(1)) == [50, 63, 7, 40, 0]


def test_shared_work_is_fenced_in_the_compiled_program_and_the_results_stay():
    def many_results(x):
        for _ in range(40):
            x = x * 3 ^ x >> 2
        return [x + i for i in range(5)]

    x = np.arange(64, dtype=np.int32)
    program = jax.jit(jax.vmap(fenced(many_results))).lower(x).compile()
    np.testing.assert_array_equal(program(x), many_results(x))
    if jax.default_backend() == "cpu":
        assert program.as_text().count(" call(") == 1
        assert program.as_text().count(" xor(") == 40, "the shared work is done once"
        assert " copy(" not in program.as_text()


@pytest.mark.parametrize(("num_bytes", "row_length"), [(1, 1), (33, 32), (64, 47)])
def test_no_padding_is_left_among_the_features(num_bytes, row_length):
    rng = np.random.default_rng(num_bytes)
    small, members = rng.integers(0, 256, num_bytes), rng.integers(0, 2, 40)

    def vector(number):  # the only part that has a batch
        seen = Features()
        seen.flags([f"flag_{i}" for i in range(40)], Bits.of(np.flatnonzero(members).tolist(), 40))
        seen.row([f"row_{i}" for i in range(row_length)], jnp.full(-(-row_length // 32) * 32, 7))
        for i, value in enumerate(small):
            seen.byte(f"byte_{i}", jnp.int32(value), 4)
        seen.number("number", number, 2)
        return seen.vector()

    expected = [[number / 2, *small / 4, *[7] * row_length, *members] for number in (600, -1)]
    assert jax.jit(jax.vmap(vector))(np.array([600, -1])).tolist() == expected
