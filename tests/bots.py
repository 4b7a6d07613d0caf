"""Agents and networks as users write them, to be named as module:name."""

import flax.linen as nn
import jax
import jax.numpy as jnp

import agents

TIMID = "tests.bots:timid"


def timid(env, passes=0.5):
    """A weak agent that is quick to compile: half of the time it passes, if it may."""

    def act(key, state):
        key, coin = jax.random.split(key)
        passing = env.nth_legal_action(state, 0)
        return jnp.where(jax.random.bernoulli(coin, passes), passing, env.random_action(key, state))

    return act


@agents.host_agent
def last(position, seat, legal):
    return legal[-1]


class Small(nn.Module):
    """It values only the observer."""

    num_actions: int

    @nn.compact
    def __call__(self, observation):
        hidden = nn.relu(nn.Dense(32)(observation))
        return nn.Dense(self.num_actions)(hidden), nn.Dense(1)(hidden)[0]
