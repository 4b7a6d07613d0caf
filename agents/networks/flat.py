"""A multilayer perceptron from the environment's observation to a logit for every action."""

import flax.linen as nn
import jax
import jax.numpy as jnp

import powergrid_jax as pg

from .base import Network, Sight, dense

_MOST_PLAYERS = 6


class Flat(Network):
    @nn.nowrap
    def see(self, env: pg.Env, state: pg.State, seat: jax.Array) -> tuple[Sight, jax.Array]:
        inputs = {"observation": env.observe(state, seat).astype(jnp.float16)}
        return Sight(inputs, state.legal_action_mask), jnp.arange(env.num_actions, dtype=jnp.int32)

    @nn.nowrap
    def feature_names(self, env: pg.Env) -> list[str]:
        return list(env.observation_names)

    @nn.compact
    def __call__(self, sight: Sight) -> tuple[jax.Array, jax.Array]:
        for_policy, for_values = self._trunks(sight.inputs["observation"].astype(jnp.float32))
        logits = dense("logits", sight.allowed.shape[-1], gain=0.01)(for_policy)
        return logits, dense("values", _MOST_PLAYERS, gain=0.1)(for_values)
