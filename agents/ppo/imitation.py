"""A teacher says what it would play in the learner's games, as in DAgger (Ross et al., 2011)."""

import re

import jax
import jax.numpy as jnp

import powergrid_jax as pg

from ..loading import load
from ..search.batched import act_where

NO_LESSON = -1


class Teacher:
    def __init__(self, name: str, env: pg.Env) -> None:
        self._agent, names = load(name, env), env.action_names
        # A purchase that the network cannot make at once, it can make a unit at a time.
        self._first_step = [names.index(re.sub(r"^(buy_.*)_\d$", r"\1_1", name)) for name in names]

    def lessons(
        self,
        keys: jax.Array,
        states: pg.State,
        wanted: jax.Array,
        choices: jax.Array,
        allowed: jax.Array,
    ) -> jax.Array:
        """For each wanted game, which of its [K] choices the teacher makes, or NO_LESSON."""
        action = act_where(self._agent, keys, states, wanted, 0 * choices[:, 0])[:, None]
        likeness = 2 * (choices == action) + (choices == jnp.array(self._first_step)[action])
        likeness *= allowed & wanted[:, None]
        return jnp.where(likeness.any(axis=1), likeness.argmax(axis=1), NO_LESSON).astype(jnp.int32)
