"""One-step look-ahead."""

import jax
import jax.numpy as jnp

from powergrid_jax.core.agent import Agent
from powergrid_jax.core.game import AnyState

from ..core.spec import GameSpec
from .ties import noisy_best


def osla(spec: GameSpec) -> Agent:
    """Plays each legal action on a copy, and takes the best for the game's heuristic."""
    wrapper = spec.wrapper

    @jax.jit
    def act(key: jax.Array, state: AnyState) -> jax.Array:
        guess_key, tie_key = jax.random.split(key)
        if spec.one_move_reveals:
            state = wrapper.resample_hidden(guess_key, state)
        status = wrapper.status(state)

        def value(n: jax.Array) -> jax.Array:
            after, rewards, _ = wrapper.play(state, wrapper.nth_legal_action(state, n))
            values = wrapper.lead(rewards) if wrapper.wins_by_returns else spec.heuristic(after)
            return values[status.mover]

        values = jax.vmap(value)(jnp.arange(spec.most_choices))
        return wrapper.nth_legal_action(state, noisy_best(tie_key, values, status.choices))

    return act
