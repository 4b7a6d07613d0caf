"""One-step look-ahead."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

import powergrid_jax as pg

from ..powergrid.heuristic import leader_heuristic, most_choices, noisy_best


def osla(env: pg.Env) -> Callable[[jax.Array, pg.State], jax.Array]:
    """Plays each legal action on a copy, and takes the best for the leader heuristic."""

    @jax.jit
    def act(key: jax.Array, state: pg.State) -> jax.Array:
        guess_key, tie_key = jax.random.split(key)
        # The heuristic reads money, but nothing that a single draw from the pile could change.
        if env.settings["hidden_money"]:
            state = env.resample_hidden(guess_key, state)

        def value(n: jax.Array) -> jax.Array:
            after = env.step(state, env.nth_legal_action(state, n))
            return leader_heuristic(env, after)[state.current_player]

        values = jax.vmap(value)(jnp.arange(most_choices(env)))
        return env.nth_legal_action(state, noisy_best(tie_key, values, state.num_legal_actions))

    return act
