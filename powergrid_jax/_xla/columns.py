"""Joins many columns of numbers into rows, which XLA's CPU code is slow to do in the plain way."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import on_gpu

_BLOCK = 32  # rows that are turned at once


def as_float16_rows(columns: Sequence[jax.Array]) -> jax.Array:
    """`jnp.stack(columns, axis=-1).astype(jnp.float16)`, for columns of one shape."""
    if on_gpu():
        return jnp.stack(columns, axis=-1).astype(jnp.float16)
    return _rows(list(columns))


@custom_vmap
def _rows(columns: list[jax.Array]) -> jax.Array:
    """Two numbers share a word, and whole blocks of words are copied and then transposed."""
    shape, block = columns[0].shape, math.gcd(columns[0].size, _BLOCK)
    halves = [lax.bitcast_convert_type(x.astype(jnp.float16), jnp.uint16) for x in columns]
    words = [half.astype(jnp.uint32) for half in halves + halves[:1]]
    pairs = fence([low | high << 16 for low, high in zip(words[::2], words[1::2], strict=False)])
    rows = fence(fence(jnp.stack([pair.reshape(-1, block) for pair in pairs], axis=1)).mT)
    numbers = lax.bitcast_convert_type(rows, jnp.float16).reshape(*shape, 2 * len(pairs))
    return fence(fence(numbers)[..., : len(columns)])


@_rows.def_vmap
def _rows_of_games(size: int, is_batched: Any, columns: list[jax.Array]) -> tuple[jax.Array, bool]:
    both = zip(columns, is_batched[0], strict=True)
    return _rows([x if batched else lax.broadcast(x, (size,)) for x, batched in both]), True
