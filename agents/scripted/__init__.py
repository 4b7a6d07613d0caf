"""Scripted agents. Each factory takes an environment and returns `act(key, state)`."""

import functools

import powergrid_jax as pg
from powergrid_jax.core.agent import Agent

from ..games.power_grid.action_encoding import as_agent
from ..games.power_grid.derived_features import DerivedFeatures
from . import characters, strategy
from .weights import weights_for

__all__ = ["blocker", "combined", "evaluator", "expert", "follower", "noisy", "vote"]


def follower(env: pg.Env) -> Agent:
    """Follows a beginner's if-then rules."""
    return as_agent(env, DerivedFeatures, characters.follow)


def noisy(env: pg.Env, epsilon: float = characters.EPSILON) -> Agent:
    """The follower, but each move is a random legal one with probability `epsilon`."""
    if isinstance(epsilon, bool) or not isinstance(epsilon, int | float) or not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be a number from 0 to 1, not {epsilon!r}")
    return as_agent(
        env, DerivedFeatures, functools.partial(characters.follow_noisily, epsilon=epsilon)
    )


def evaluator(env: pg.Env) -> Agent:
    """Scores each legal action by what it adds to its own fortune, and plays the best."""
    return as_agent(env, DerivedFeatures, characters.evaluate)


def blocker(env: pg.Env) -> Agent:
    """Hurts a rival whenever it can, and otherwise plays as the evaluator."""
    return as_agent(env, DerivedFeatures, characters.block)


def combined(env: pg.Env) -> Agent:
    """Weighs the harm to its rivals together with its own gain."""
    return as_agent(env, DerivedFeatures, characters.combine)


def vote(env: pg.Env) -> Agent:
    """Plays what most of the five scripts above would play."""
    return as_agent(env, DerivedFeatures, characters.vote)


def expert(env: pg.Env, weights: str = "") -> Agent:
    """The strongest script. `weights` is the path of a weights file, or empty for those shipped."""
    script = functools.partial(strategy.act, weights=weights_for(env, weights))
    return as_agent(env, DerivedFeatures, script)
