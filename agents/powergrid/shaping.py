"""A first guess at who is ahead, for the value network to correct.

Adding a potential to the values is the same as potential-based reward shaping: it speeds up the
start of training, and leaves the best policy as it is.
"""

import jax
import jax.numpy as jnp

import powergrid_jax as pg


def potential(state: pg.State) -> jax.Array:
    """float32[P], summing to zero over the seats."""
    cities, capacity = state.num_cities, state.capacity
    powered = jnp.minimum(cities, capacity)
    worth = 0.1 * powered + 0.03 * (cities + capacity) + 0.001 * state.money
    return worth - worth.mean(axis=-1, keepdims=True)


def margin(state: pg.State) -> jax.Array:
    """float32[P] for a finished game, from -1 to 1: by how much a seat won or lost.

    It tells a narrow loss from a rout, which the result alone does not.
    """
    score = state.scores + jnp.minimum(state.money, 200) / 200
    is_own = jnp.eye(score.shape[-1], dtype=bool)
    lead = jnp.tanh((score - jnp.where(is_own, 0, score[..., None, :]).max(axis=-1)) / 4)
    return lead - lead.mean(axis=-1, keepdims=True)
