"""Generalised advantage estimation (Schulman et al., 2016) for each seat."""

import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.loops import on_gpu

from .trajectory import Trajectory, rotate

_UNROLLED_ON_A_GPU = 32  # rows, which then share a kernel


def gae(
    trajectory: Trajectory, gamma: Any, gae_lambda: Any, own_values: bool = False
) -> tuple[jax.Array, jax.Array]:
    """The observer's advantages, float32[T, B], and targets for its values, float32[T, B, S].

    Gamma and lambda apply only at a seat's own decisions. After one, the seat bootstraps from its
    value in the next row, whoever observes that. With `own_values`, or if the network values only
    its observer, it bootstraps from the next row that it observes itself. A truncated game, like
    the end of the rollout, is bootstrapped from the values.
    """
    rewards, values, finished = trajectory.rewards[:-1], trajectory.values, trajectory.finished[:-1]
    observes, valued = _observes(trajectory), trajectory.potential.shape[-1]
    if own_values or valued < values.shape[-1]:
        known = observes[:-1] | finished[..., None]
        values = jax.vmap(filled_values, in_axes=1, out_axes=1)(rewards, values, known)

    # The values of opponents are estimated on the learner's clock.
    decided = trajectory.decided[..., None] & (~trajectory.self_play[..., None] | observes)
    estimate = functools.partial(advantages, gamma=gamma, gae_lambda=gae_lambda)
    by_seat = jax.vmap(estimate, in_axes=1, out_axes=1)(rewards, values, decided[:-1], finished)
    by_seat = jnp.pad(by_seat, ((0, 1), (0, 0), (0, 0)))
    targets = rotate(by_seat + values, trajectory.seat)[..., :valued] - trajectory.potential
    return rotate(by_seat, trajectory.seat)[..., 0], targets


def returns(
    trajectory: Trajectory,
    predictions: jax.Array,
    *,
    rewards: Any = 0.0,
    final: Any = 0.0,
    gamma: Any = 1.0,
    gae_lambda: Any = 0.95,
) -> jax.Array:
    """float32[T, B]: the lambda-return of a quantity of your own, as a target for `predictions`.

    Most games outlast a rollout, so a plain sum would miss the rest. Over a seat's decisions:

        G[t] = rewards[t] + gamma * ((1 - lambda) * predictions[next] + lambda * G[next])

    After its last decision the bracket is `final`, if the game terminates. Where the rollout or the
    game is cut off first, G[t] is the prediction itself, which teaches nothing.

    Args:
        predictions: [T, B], the observer's estimate of that return.
        rewards: [T, B], what the observer gets at each of its decisions.
        final: [T, B, P], what each seat gets if the game terminates in that row.
    """
    observes = _observes(trajectory)
    chex.assert_shape(predictions, observes.shape[:2], exception_type=ValueError)
    rewards, final = (
        jnp.broadcast_to(rewards, predictions.shape),
        jnp.broadcast_to(final, observes.shape),
    )

    def back(later: tuple[jax.Array, jax.Array], row: Any) -> tuple[Any, jax.Array]:
        decides, finished, terminated, reward, final, prediction = row
        bracket = jnp.where(finished, final, later[0])
        is_known = jnp.where(finished, terminated, later[1])
        by_seat = jnp.where(is_known, reward + gamma * bracket, prediction)
        mixed = (1 - gae_lambda) * prediction + gae_lambda * by_seat
        return (jnp.where(decides, mixed, bracket), is_known | decides), by_seat

    decides = observes & trajectory.decided[..., None]
    ends = trajectory.finished[..., None], trajectory.terminated[..., None]
    numbers = map(jnp.float32, (rewards[..., None], final, predictions[..., None]))
    nothing = jnp.zeros(observes.shape[1:], jnp.float32), jnp.zeros(observes.shape[1:], bool)
    _, by_seat = lax.scan(back, nothing, (decides, *ends, *numbers), reverse=True)
    return lax.stop_gradient(
        jnp.where(trajectory.decided, (by_seat * observes).sum(-1), predictions)
    )


def _observes(trajectory: Trajectory) -> jax.Array:
    """bool[T, B, P]: true for the observer."""
    seats = jnp.arange(trajectory.values.shape[-1])[None, None]
    return trajectory.seat[..., None] == seats


def advantages(
    rewards: jax.Array,
    values: jax.Array,
    decided: jax.Array,
    finished: jax.Array,
    *,
    gamma: float | jax.Array,
    gae_lambda: float | jax.Array,
) -> jax.Array:
    """Advantages for one game's rows. T: rows. P: seats.

        delta[t] = rewards[t] + gamma * values[t + 1] - values[t]
        A[t] = delta[t] + gamma * lambda * A[t + 1]

    In a row where a seat does not decide, its gamma and lambda are 1.

    Args:
        rewards: float32[T, P], paid between a row and the next.
        values: float32[T + 1, P]. They estimate nothing for a terminated game, unlike a truncated.
        decided: bool[T, P], true for the seat that chose an action.
        finished: bool[T], true on the last state of a game. The next row is of another game.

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

    def back(later: jax.Array, row: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        term, factor = row
        return (term + factor * later,) * 2

    unroll = _UNROLLED_ON_A_GPU if on_gpu() else 1
    return lax.scan(back, last, (terms, factors), reverse=True, unroll=unroll)[1]
