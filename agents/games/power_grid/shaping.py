"""A first guess at who is ahead, for the value network to correct.

Adding a potential to the values is the same as potential-based reward shaping: it speeds up the
start of training, and leaves the best policy as it is.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence


def potential(state: pg.State) -> jax.Array:
    """float32[P], summing to zero over the seats."""
    cities, capacity = state.num_cities, state.capacity
    powered = jnp.minimum(cities, capacity)
    worth = 0.1 * powered + 0.03 * (cities + capacity) + 0.001 * state.money
    return _centred(worth)


def margin(state: pg.State) -> jax.Array:
    """float32[P] for a finished game, from -1 to 1: by how much a seat won or lost.

    It tells a narrow loss from a rout, which the result alone does not.
    """
    score = state.scores + jnp.minimum(state.money, 200) / 200
    is_own = jnp.eye(score.shape[-1], dtype=bool)
    best_other = over_seats(jnp.maximum, jnp.where(is_own, 0, fence(score)[..., None, :]))
    lead = jnp.tanh((score - best_other[..., 0]) / 4)
    return _centred(lead)


def over_seats(join: Callable[..., jax.Array], values: jax.Array) -> jax.Array:
    """From [..., P] to [..., 1], seat by seat, since a CPU is slow along so short an axis."""
    return functools.reduce(join, jnp.unstack(values, axis=-1))[..., None]


def _centred(values: jax.Array) -> jax.Array:
    return values - over_seats(jnp.add, fence(values)) / values.shape[-1]
