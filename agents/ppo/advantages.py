"""Generalised advantage estimation (Schulman et al., 2016) for each seat."""

import chex
import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.loops import on_gpu

_UNROLLED_ON_A_GPU = 32  # ticks, which then share a kernel


def advantages(
    rewards: jax.Array,
    values: jax.Array,
    decided: jax.Array,
    finished: jax.Array,
    *,
    gamma: float | jax.Array,
    gae_lambda: float | jax.Array,
) -> jax.Array:
    """Advantages for one game's ticks. T: ticks. P: seats.

        delta[t] = rewards[t] + gamma * values[t + 1] - values[t]
        A[t] = delta[t] + gamma * lambda * A[t + 1]

    A seat's clock runs only when it decides. On other ticks gamma and lambda are 1, so that the
    values cancel, and the seat is credited with all it is paid until its next decision.

    Args:
        rewards: float32[T, P], paid between a tick and the next.
        values: float32[T + 1, P]. They estimate nothing for a terminated game, unlike a truncated.
        decided: bool[T, P], true for the seat that chose an action.
        finished: bool[T], true on the last state of a game. The next tick is of another game.

    Returns:
        float32[T, P].
    """
    chex.assert_equal_shape([rewards, values[1:], decided])
    chex.assert_shape(finished, rewards.shape[:1])
    discounts = jnp.where(decided, gamma, 1.0)
    goes_on = ~finished[:, None]
    errors = jnp.where(goes_on, rewards + discounts * values[1:] - values[:-1], 0.0)
    decays = jnp.where(goes_on, discounts * jnp.where(decided, gae_lambda, 1.0), 0.0)
    return _backwards(errors, decays, jnp.zeros_like(errors[0]))


def filled_values(rewards: jax.Array, values: jax.Array, known: jax.Array) -> jax.Array:
    """`values`, with each that is not `known` taken from the seat's next one that is:

        values[t] = rewards[t] + values[t + 1]

    The shapes are as above, and `known` is bool[T, P]. The last values count as known.
    """
    chex.assert_equal_shape([rewards, values[1:], known])
    earlier = _backwards(jnp.where(known, values[:-1], rewards), 1.0 - known, values[-1])
    return jnp.concatenate([earlier, values[-1:]])


def _backwards(terms: jax.Array, factors: jax.Array, last: jax.Array) -> jax.Array:
    """x[t] = terms[t] + factors[t] * x[t + 1], where `last` follows the last."""

    def back(later: jax.Array, tick: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        term, factor = tick
        return (term + factor * later,) * 2

    unroll = _UNROLLED_ON_A_GPU if on_gpu() else 1
    return lax.scan(back, last, (terms, factors), reverse=True, unroll=unroll)[1]
