"""The layers that the built-in networks share."""

import copy
from collections.abc import Callable
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import total

from ..core.network import Layers, Network, Observation, Output, Params
from .products import product

_ACTIVATIONS = {"relu": nn.relu, "tanh": nn.tanh}


class Layered(nn.Module, kw_only=True):
    """Its methods are for a compact `__call__`, which returns logits, values and features."""

    layers: Layers
    factors: Any = None  # the type for `product`, or None for the plain one

    @nn.nowrap
    def dense(self, name: str, width: int, gain: float = 2**0.5) -> Callable[..., jax.Array]:
        """A layer. Its input may come in parts, so that features get no gradient in vain."""

        def layer(*parts: jax.Array) -> jax.Array:
            def multiply(_: jax.Array, weights: jax.Array, *__: Any, **___: Any) -> jax.Array:
                rows = jnp.split(
                    weights, np.cumsum([part.shape[-1] for part in parts[:-1]], dtype=int)
                )
                return total(product(self.factors, *both) for both in zip(parts, rows, strict=True))

            first, dot = nn.initializers.orthogonal(gain), multiply if self.factors else None
            inputs = jnp.concatenate(parts, axis=-1)
            return nn.Dense(width, kernel_init=first, dot_general=dot, name=name)(inputs)

        return layer

    @nn.nowrap
    def trunks(self, *parts: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The last hidden layer for the policy, and that for the values."""
        activation = _ACTIVATIONS[self.layers.activation]

        def trunk(name: str) -> jax.Array:
            inputs = parts
            for depth, width in enumerate(self.layers.hidden):
                inputs = (activation(self.dense(f"{name}_{depth}", width)(*inputs)),)
            return inputs[0]

        policy = trunk("trunk")
        return policy, policy if self.layers.shared_trunk else trunk("value_trunk")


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
