"""Draws from a softmax with two random numbers, where the usual way takes one for each choice."""

import jax
import jax.numpy as jnp

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import largest, total

_BLOCK = 16


def sample(key: jax.Array, logits: jax.Array) -> jax.Array:
    """For one game. It draws a block of choices, then one of the block: two short running sums."""
    shares = 1 - jax.random.uniform(key, (2,), jnp.float32)
    weights = jnp.exp(logits - logits.max())
    if len(weights) <= _BLOCK:
        return _draw(weights, shares[0])
    blocks = jnp.pad(weights, (0, -len(weights) % _BLOCK)).reshape(-1, _BLOCK)
    block = _draw(blocks.sum(axis=1), shares[0])
    return block * _BLOCK + _draw(blocks[block], shares[1])


def log_prob(logits: jax.Array, choice: jax.Array) -> jax.Array:
    """For one game. A few logits are taken one by one, since a CPU is slow along a short axis."""
    if len(logits) > _BLOCK:
        return jax.nn.log_softmax(logits)[choice]
    each = fence(jnp.unstack(logits))
    highest = fence(largest(each))
    return logits[choice] - highest - jnp.log(total(jnp.exp(logit - highest) for logit in each))


def _draw(weights: jax.Array, share: jax.Array) -> jax.Array:
    # Masked, because rounding in the running sum must never pick an entry without weight.
    sums = jnp.where(weights > 0, jnp.cumsum(weights), 0)
    return jnp.argmax((weights > 0) & (sums >= share * sums.max())).astype(jnp.int32)
