"""The six simple scripts, as functions of one surveyed game."""

import jax
import jax.numpy as jnp

from ..games.power_grid.action_encoding import ActionTable
from ..games.power_grid.derived_features import DerivedFeatures
from . import evaluation, following, scores, threats

EPSILON = 0.1
_WEIGHT_OF_DAMAGE = 0.7
_ABOVE_ANY_GAIN = 100_000


def follow(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    return table.action(key, derived, following.intend(derived, table))


def follow_noisily(
    key: jax.Array, derived: DerivedFeatures, table: ActionTable, epsilon: float
) -> jax.Array:
    return _slip(key, derived, follow(key, derived, table), epsilon)


def evaluate(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    return scores.best(derived, evaluation.evaluate(derived, table))


def block(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    return _block(derived, evaluation.evaluate(derived, table), threats.damage(derived, table))


def combine(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    return _combine(derived, evaluation.evaluate(derived, table), threats.damage(derived, table))


def vote(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    return majority(ballots(key, derived, table))


def majority(votes: jax.Array) -> jax.Array:
    """A tie goes to the earliest ballot."""
    return votes[jnp.argmax((votes[:, None] == votes[None]).sum(axis=1))]


def ballots(key: jax.Array, derived: DerivedFeatures, table: ActionTable) -> jax.Array:
    """int32[5]: the moves of combined, evaluator, blocker, follower and noisy."""
    gain, damage = evaluation.evaluate(derived, table), threats.damage(derived, table)
    followed = follow(key, derived, table)
    return jnp.stack(
        [
            _combine(derived, gain, damage),
            scores.best(derived, gain),
            _block(derived, gain, damage),
            followed,
            _slip(key, derived, followed, EPSILON),
        ]
    )


def _slip(key: jax.Array, derived: DerivedFeatures, action: jax.Array, epsilon: float) -> jax.Array:
    coin, choice = jax.random.split(key)
    slips = jax.random.uniform(coin) < epsilon
    return jnp.where(slips, derived.env.random_action(choice, derived.state), action)


def _block(derived: DerivedFeatures, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(derived, jnp.where(damage > 0, _ABOVE_ANY_GAIN + damage, gain))


def _combine(derived: DerivedFeatures, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(derived, gain + _WEIGHT_OF_DAMAGE * damage)
