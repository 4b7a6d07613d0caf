"""What the states and environments of the packed games have in common."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.packed import Bool, Int

S = TypeVar("S")
T = TypeVar("T")

# Inlined, a function's constants are its caller's, who can make arguments of a board's tables.
inlined = functools.partial(jax.jit, inline=True)


def derived(of_one_game: Callable[[S], T]) -> Callable[[S], T]:
    """Makes a function of one game read any batch. It costs nothing unless it is read."""

    @functools.wraps(of_one_game)
    def of_batch(state: Any) -> T:
        function = fenced(of_one_game)
        for _ in range(jnp.ndim(state.illegal)):
            function = jax.vmap(function)
        return function(state)

    return inlined(of_batch)


def as_stored(value: Int | Bool) -> jax.Array:
    """Gives constants a firm type, so that `init` and `step` return the very same types."""
    array = jnp.asarray(value)
    signed = jnp.issubdtype(array.dtype, np.signedinteger)
    return lax.convert_element_type(array, jnp.int32 if signed else array.dtype)


def index_below(name: str, value: Any, limit: int) -> jax.Array | np.int32:
    """An int32 scalar. A number out of range is refused, unless it is traced."""
    index = as_index(name, value)
    if not isinstance(value, jax.core.Tracer):
        Entry(value, name).integer(0, limit - 1)
    return index


def as_index(name: str, value: Any) -> jax.Array | np.int32:
    """An int32 scalar. A number too large for that stays out of range, and does not wrap."""
    limit = np.iinfo(np.int32).max
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return np.int32(max(-1, min(int(value), limit)))
    if getattr(value, "shape", None) != () or not jnp.issubdtype(value.dtype, jnp.integer):
        raise ValueError(f"{name}: expected one whole number, not {shown(value)}")
    if value.dtype.itemsize > 4:
        value = value.clip(0 if value.dtype.kind == "u" else -1, limit)
    index: jax.Array = value if value.dtype == jnp.int32 else value.astype(jnp.int32)
    return index
