"""Magnetic mirror descent.

From Sokota et al. (2023), "A Unified Approach to Reinforcement Learning, Quantal Response
Equilibria, and Two-Player Zero-Sum Games". It adds two terms to PPO's loss:

    temperature * KL(policy, magnet) + proximity * KL(policy, the policy that played the rollout)

The magnet is an average of past policies. Its pull keeps self-play from going round in circles.
"""

from typing import Any

import jax
import optax

from .. import rl


class MMD(rl.PPO):
    temperature = 0.05
    proximity = 0.1
    magnet_rate = 0.05  # the newest policy's share of the magnet, at each update

    def init_extra(self, params: Any) -> dict[str, Any]:
        return {"magnet": params, "previous": params}

    def update_extra(self, extra: dict[str, Any], params: Any) -> dict[str, Any]:
        magnet = optax.incremental_update(params, extra["magnet"], self.magnet_rate)
        return {"magnet": magnet, "previous": params}

    def loss(self, params: Any, extra: Any, batch: rl.Batch) -> tuple[jax.Array, dict[str, Any]]:
        loss, metrics = super().loss(params, extra, batch)
        policy = self.network.apply(params, batch.observation).policy

        def divergence(other_params: Any) -> jax.Array:
            other = self.network.apply(other_params, batch.observation).policy
            return (batch.weight * policy.kl_divergence(other)).mean()

        to_magnet, to_previous = divergence(extra["magnet"]), divergence(extra["previous"])
        loss += self.temperature * to_magnet + self.proximity * to_previous
        return loss, metrics | {"magnet_kl": to_magnet}
