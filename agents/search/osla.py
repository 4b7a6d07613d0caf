"""One-step look-ahead."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.agent import Agent
from powergrid_jax.core.game import AnyState

from ..core.kit import Kit
from .ties import noisy_best


def osla(kit: Kit) -> Agent:
    """Plays each legal action on a copy, and takes the best for the game's heuristic."""
    referee = kit.referee

    @jax.jit
    def act(key: jax.Array, state: AnyState) -> jax.Array:
        guess_key, tie_key = jax.random.split(key)
        if kit.one_move_reveals:
            state = referee.resample_hidden(guess_key, state)
        status = referee.status(state)

        def value(n: jax.Array) -> jax.Array:
            after, rewards, _ = referee.play(state, referee.nth_legal_action(state, n))
            values = referee.lead(rewards) if referee.wins_by_returns else kit.heuristic(after)
            return values[status.mover]

        values = jax.vmap(value)(jnp.arange(kit.most_choices))
        return referee.nth_legal_action(state, noisy_best(tie_key, values, status.choices))

    return act
