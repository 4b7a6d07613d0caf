"""A teacher says what it would play in the learner's games, as in DAgger (Ross et al., 2011)."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import act_where

from .games import TrainingGame

NO_CHOICE = -1


def teacher_choices(
    game: TrainingGame,
    keys: jax.Array,
    states: AnyState,
    wanted: jax.Array,
    actions: jax.Array,
    allowed: jax.Array,
) -> jax.Array:
    """For each wanted game, which of its [K] `actions` the teacher plays, or NO_CHOICE."""
    if game.teacher is None:
        return jnp.full(len(wanted), NO_CHOICE, jnp.int32)
    action = act_where(game.teacher, keys, states, wanted, 0 * actions[:, 0])[:, None]
    first_step = jnp.asarray(game.spec.first_steps())[action]
    likeness = jnp.where(
        allowed & wanted[:, None], 2 * (actions == action) + (actions == first_step), 0
    )
    return jnp.where(likeness.any(axis=1), likeness.argmax(axis=1), NO_CHOICE).astype(jnp.int32)
