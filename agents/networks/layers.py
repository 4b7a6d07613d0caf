"""The layers that the built-in networks share."""

import copy
from typing import Any, Self

import flax.linen as nn
import jax

from ..core.network import Layers, Network, Observation, Output, Params
from .products import product

_ACTIVATIONS = {"relu": nn.relu, "tanh": nn.tanh}


class Layered(nn.Module, kw_only=True):
    """Its methods are for a compact `__call__`, which returns logits, values and features."""

    layers: Layers
    factors: Any = None  # the type for `product`, or None for the plain one

    @nn.nowrap
    def dense(self, name: str, width: int, gain: float = 2**0.5) -> nn.Dense:
        def multiply(inputs: jax.Array, weights: jax.Array, *_: Any, **__: Any) -> jax.Array:
            return product(self.factors, inputs, weights)

        first, dot = nn.initializers.orthogonal(gain), multiply if self.factors else None
        return nn.Dense(width, kernel_init=first, dot_general=dot, name=name)

    @nn.nowrap
    def trunks(self, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The last hidden layer for the policy, and that for the values."""
        activation = _ACTIVATIONS[self.layers.activation]

        def trunk(name: str, features: jax.Array) -> jax.Array:
            for depth, width in enumerate(self.layers.hidden):
                features = activation(self.dense(f"{name}_{depth}", width)(features))
            return features

        policy = trunk("trunk", features)
        return policy, policy if self.layers.shared_trunk else trunk("value_trunk", features)


class BuiltIn(Network):
    _module: Layered

    def for_learning(self, factors: Any) -> Self:
        learner = copy.copy(self)
        learner._module = self._module.clone(factors=factors)  # noqa: SLF001
        return learner

    def init(self, key: jax.Array) -> Params:
        return self._module.init(key, self._blank.inputs)

    def apply(self, params: Params, observation: Observation) -> Output:
        outputs: Any = self._module.apply(params, observation.inputs)
        return Output(*outputs)
