"""The layers that the built-in networks share."""

import flax.linen as nn
import jax

from ..core.network import Layers

_ACTIVATIONS = {"relu": nn.relu, "tanh": nn.tanh}


def dense(name: str, width: int, gain: float = 2**0.5) -> nn.Dense:
    return nn.Dense(width, kernel_init=nn.initializers.orthogonal(gain), name=name)


def trunks(layers: Layers, features: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Inside a compact module: the last hidden layer for the policy, and that for the values."""

    def trunk(name: str, features: jax.Array) -> jax.Array:
        for depth, width in enumerate(layers.hidden):
            features = _ACTIVATIONS[layers.activation](dense(f"{name}_{depth}", width)(features))
        return features

    policy = trunk("trunk", features)
    return policy, policy if layers.shared_trunk else trunk("value_trunk", features)
