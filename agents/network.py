"""The policy and value network."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

ACTIVATIONS = {"relu": nn.relu, "tanh": nn.tanh}
MAX_PLAYERS = 6
_BLOCK = 16
_ILLEGAL = -1e8  # finite, so that entropies and gradients stay finite too


class Network(nn.Module):
    """A multilayer perceptron with a value for each seat, counted from the observer."""

    num_actions: int
    hidden: tuple[int, ...]
    activation: str
    shared_trunk: bool

    @nn.compact
    def __call__(self, observation: jax.Array, legal: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Returns the masked logits, and float32[..., MAX_PLAYERS] values."""
        features = self._trunk("trunk", observation)
        logits = _dense("logits", self.num_actions, gain=0.01)(features)
        if not self.shared_trunk:
            features = self._trunk("value_trunk", observation)
        values = _dense("values", MAX_PLAYERS, gain=0.1)(features)
        return jnp.where(legal, logits, _ILLEGAL), values

    @nn.nowrap
    def run(self, params: Any, observation: jax.Array, legal: jax.Array) -> tuple[jax.Array, Any]:
        return self.apply(params, observation, legal)

    def _trunk(self, name: str, features: jax.Array) -> jax.Array:
        for depth, width in enumerate(self.hidden):
            layer = _dense(f"{name}_{depth}", width, gain=2**0.5)
            features = ACTIVATIONS[self.activation](layer(features))
        return features


def _dense(name: str, width: int, gain: float) -> nn.Dense:
    return nn.Dense(width, kernel_init=nn.initializers.orthogonal(gain), name=name)


def sample_action(key: jax.Array, logits: jax.Array) -> jax.Array:
    """Draws from the softmax over the last axis: first a block of actions, then one of the block.

    That takes two random numbers and two short running sums, where the usual way takes a random
    number for each action.
    """
    batch, shares = logits.shape[:-1], 1 - jax.random.uniform(key, (2, *logits.shape[:-1], 1))
    weights = jnp.exp(logits - logits.max(axis=-1, keepdims=True))
    padding = [(0, 0)] * len(batch) + [(0, -logits.shape[-1] % _BLOCK)]
    blocks = jnp.pad(weights, padding).reshape(*batch, -1, _BLOCK)
    block = _draw(blocks.sum(axis=-1), shares[0])
    within = jnp.take_along_axis(blocks, block[..., None, None], axis=-2)[..., 0, :]
    return block * _BLOCK + _draw(within, shares[1])


def _draw(weights: jax.Array, share: jax.Array) -> jax.Array:
    # Masked, because rounding in the running sum must never pick an entry without weight.
    sums = jnp.where(weights > 0, jnp.cumsum(weights, axis=-1), 0)
    reached = (weights > 0) & (sums >= share * sums.max(axis=-1, keepdims=True))
    return jnp.argmax(reached, axis=-1).astype(jnp.int32)
