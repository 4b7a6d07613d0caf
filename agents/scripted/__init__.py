"""Scripted agents. Each factory takes an environment and returns `act(key, state)`."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

import powergrid_jax as pg
from agents.intentions import ActionTable
from agents.scripted import evaluation, following, scores, strategy, threats
from agents.scripted.survey import Survey
from agents.scripted.weights import weights_for

__all__ = ["blocker", "combined", "evaluator", "expert", "follower", "noisy", "vote"]

Agent = Callable[[jax.Array, pg.State], jax.Array]
Script = Callable[[jax.Array, Survey, ActionTable], jax.Array]

_EPSILON = 0.1
_WEIGHT_OF_DAMAGE = 0.7


def follower(env: pg.Env) -> Agent:
    """Follows a beginner's if-then rules."""
    return _agent(env, _follow)


def noisy(env: pg.Env, epsilon: float = _EPSILON) -> Agent:
    """The follower, but each move is a random legal one with probability `epsilon`."""
    if isinstance(epsilon, bool) or not isinstance(epsilon, int | float) or not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be a number from 0 to 1, not {epsilon!r}")
    return _agent(
        env, lambda key, survey, table: _slip(key, survey, _follow(key, survey, table), epsilon)
    )


def evaluator(env: pg.Env) -> Agent:
    """Scores each legal action by what it adds to its own fortune, and plays the best."""
    return _agent(
        env, lambda _, survey, table: scores.best(survey, evaluation.evaluate(survey, table))
    )


def blocker(env: pg.Env) -> Agent:
    """Hurts a rival whenever it can, and otherwise plays as the evaluator."""
    return _agent(env, lambda _, survey, table: _block(survey, *_scores(survey, table)))


def combined(env: pg.Env) -> Agent:
    """Weighs the harm to its rivals together with its own gain."""
    return _agent(env, lambda _, survey, table: _combine(survey, *_scores(survey, table)))


def vote(env: pg.Env) -> Agent:
    """Plays what most of the five scripts above would play."""
    return _agent(env, _vote)


def expert(env: pg.Env, weights: str = "") -> Agent:
    """The strongest script. `weights` is the path of a weights file, or empty for those shipped."""
    tuned = weights_for(env, weights)
    return _agent(env, lambda key, survey, table: strategy.act(key, survey, table, tuned))


def _agent(env: pg.Env, script: Script) -> Agent:
    table = ActionTable(env)

    @jax.jit
    def act(key: jax.Array, state: pg.State) -> jax.Array:
        survey = Survey(env, state)
        action = script(key, survey, table)
        if env.settings["regions"] == "draft":
            return jnp.where(survey.task_is("draft"), env.random_action(key, state), action)
        return action

    return act


def _follow(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    return table.action(key, survey, following.intend(survey, table))


def _slip(key: jax.Array, survey: Survey, action: jax.Array, epsilon: float) -> jax.Array:
    coin, choice = jax.random.split(key)
    slips = jax.random.uniform(coin) < epsilon
    return jnp.where(slips, survey.env.random_action(choice, survey.state), action)


def _scores(survey: Survey, table: ActionTable) -> tuple[jax.Array, jax.Array]:
    return evaluation.evaluate(survey, table), threats.damage(survey, table)


def _block(survey: Survey, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(survey, jnp.where(damage > 0, 10_000 + damage, gain))


def _combine(survey: Survey, gain: jax.Array, damage: jax.Array) -> jax.Array:
    return scores.best(survey, gain + _WEIGHT_OF_DAMAGE * damage)


def _vote(key: jax.Array, survey: Survey, table: ActionTable) -> jax.Array:
    gain, damage = _scores(survey, table)
    followed = _follow(key, survey, table)
    # A tie goes to the earliest of these.
    ballots = jnp.stack(
        [
            _combine(survey, gain, damage),
            scores.best(survey, gain),
            _block(survey, gain, damage),
            followed,
            _slip(key, survey, followed, _EPSILON),
        ]
    )
    return ballots[jnp.argmax((ballots[:, None] == ballots).sum(axis=1))]
