"""Decides what a draw brings: a seed and the number of the draw do, unless a set-up does."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bool, Int, as_int, lookup
from powergrid_jax.ticket_to_ride.table import Chance


def noise(seed: tuple[jax.Array, jax.Array], number: Int) -> jax.Array:
    """uint32. Threefry would cost as much as all the rest of a draw."""
    counter = jnp.asarray(number).astype(jnp.uint32) * np.uint32(0x9E3779B9)
    return _mix(_mix(seed[0] + counter) ^ seed[1])


def _mix(word: jax.Array) -> jax.Array:
    """The finaliser of Appleby's MurmurHash3: each bit of the input changes half of the output."""
    word = (word ^ word >> 16) * np.uint32(0x85EBCA6B)
    word = (word ^ word >> 13) * np.uint32(0xC2B2AE35)
    return word ^ word >> 16


def scaled(bits: jax.Array, limit: Int) -> jax.Array:
    """A uniform number below a `limit` of less than 2**16: bits * limit // 2**32."""
    limit = jnp.asarray(limit).astype(jnp.uint32)
    return ((bits >> 16) * limit + ((bits & 0xFFFF) * limit >> 16) >> 16).astype(jnp.int32)


def below(chance: Chance, limit: Int) -> jax.Array:
    """Such a number for the next draw."""
    return scaled(noise(chance.seed, chance.drawn), limit)


def or_recorded(chance: Chance, at_random: Int, is_there: Callable[[Int], Bool]) -> Int:
    """What the set-up has for the next draw. If that is nothing or not there, `at_random`."""
    if chance.record is None:
        return at_random
    recorded = as_int(lookup(chance.record, chance.drawn)) - 1
    is_recorded = (chance.drawn < len(chance.record)) & (recorded >= 0)
    return jnp.where(is_recorded & is_there(recorded), recorded, at_random)


def count_draw(chance: Chance, happened: Bool, result: Int) -> Chance:
    """A record then holds what really came."""
    record = chance.record
    if record is not None:
        here = np.arange(len(record), dtype=np.int32) == jnp.where(happened, chance.drawn, -1)
        record = jnp.where(here, jnp.asarray(result + 1).astype(jnp.uint8), record)
    return Chance(chance.seed, chance.drawn + as_int(happened), record)
