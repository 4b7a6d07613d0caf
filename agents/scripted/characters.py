"""The six simple scripts, as functions of one surveyed game."""

import jax
import jax.numpy as jnp

from ..powergrid.intentions import ActionTable
from ..powergrid.survey import Survey
from . import evaluation, following, scores, threats

EPSILON = 0.1
_WEIGHT_OF_DAMAGE = 0.7
_ABOVE_ANY_GAIN = 100_000


def follow(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return table.action(key, survey, following.intend(survey, table))


def follow_noisily(key: jax.Array, survey: Survey, table: ActionTable, epsilon: float) -> jax.Array:
    return _slip(key, survey, follow(key, survey, table), epsilon)


def evaluate(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return scores.best(survey, evaluation.evaluate(survey, table))


def block(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return _block(survey, evaluation.evaluate(survey, table), threats.damage(survey, table))


def combine(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return _combine(survey, evaluation.evaluate(survey, table), threats.damage(survey, table))


def vote(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return majority(ballots(key, survey, table))


def majority(votes: jax.Array) -> jax.Array:
    """A tie goes to the earliest ballot."""
    return votes[jnp.argmax((votes[:, None] == votes[None]).sum(axis=1))]


def ballots(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    """int32[5]: the moves of combined, evaluator, blocker, follower and noisy."""
    gain, damage = evaluation.evaluate(survey, table), threats.damage(survey, table)
    followed = follow(key, survey, table)
    return jnp.stack(
        [
            _combine(survey, gain, damage),
            scores.best(survey, gain),
            _block(survey, gain, damage),
            followed,
            _slip(key, survey, followed, EPSILON),
        ]
    )


def _slip(key: jax.Array, survey: Survey, action: jax.Array, epsilon: float) -> jax.Array:
    coin, choice = jax.random.split(key)
    slips = jax.random.uniform(coin) < epsilon
    return jnp.where(slips, survey.env.random_action(choice, survey.state), action)


def _block(survey: Survey, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(survey, jnp.where(damage > 0, _ABOVE_ANY_GAIN + damage, gain))


def _combine(survey: Survey, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(survey, gain + _WEIGHT_OF_DAMAGE * damage)
