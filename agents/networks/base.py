"""What every network does: see a game, weigh its choices, and value the seats."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

import powergrid_jax as pg

_ACTIVATIONS = {"relu": nn.relu, "tanh": nn.tanh}
_NOT_ALLOWED = -1e8  # finite, so that entropies and gradients stay finite too


class Sight(NamedTuple):
    """K: the choices that the network weighs."""

    inputs: dict[str, jax.Array]  # float16, since they are most of a rollout's memory
    allowed: jax.Array  # bool[K]


class Network(nn.Module):
    hidden: tuple[int, ...]
    activation: str
    shared_trunk: bool

    @nn.nowrap
    def see(self, env: pg.Env, state: pg.State, seat: jax.Array) -> tuple[Sight, jax.Array]:
        """What `seat` sees of one game, and int32[K]: the action that each choice stands for."""
        raise NotImplementedError

    @nn.nowrap
    def feature_names(self, env: pg.Env) -> list[str]:
        raise NotImplementedError

    @nn.nowrap
    def initial_params(self, env: pg.Env, key: jax.Array) -> Any:
        shapes = jax.eval_shape(lambda: self.see(env, env.init(key), jnp.int32(0))[0])
        return self.init(key, jax.tree.map(jnp.zeros_like, shapes))

    @nn.nowrap
    def run(self, params: Any, sight: Sight) -> tuple[jax.Array, jax.Array]:
        """Masked logits [..., K], and values [..., at least the seats], from the observer on."""
        outputs: Any = self.apply(params, sight)
        logits, values = outputs
        return jnp.where(sight.allowed, logits, _NOT_ALLOWED), values

    def _trunks(self, features: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The last hidden layer for the policy, and that for the values."""
        policy = self._trunk("trunk", features)
        return policy, policy if self.shared_trunk else self._trunk("value_trunk", features)

    def _trunk(self, name: str, features: jax.Array) -> jax.Array:
        for depth, width in enumerate(self.hidden):
            features = _ACTIVATIONS[self.activation](dense(f"{name}_{depth}", width)(features))
        return features


def dense(name: str, width: int, gain: float = 2**0.5) -> nn.Dense:
    return nn.Dense(width, kernel_init=nn.initializers.orthogonal(gain), name=name)
