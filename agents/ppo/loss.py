"""The clipped objective of PPO (Schulman et al., 2017), over legal actions."""

from typing import NamedTuple

import chex
import distrax
import jax
import jax.numpy as jnp

from agents.ppo.config import Config


class Samples(NamedTuple):
    """N: samples. A: actions. S: the seats that learn, counted from the observer."""

    observation: jax.Array  # float16[N, features]
    legal: jax.Array  # bool[N, A]
    action: jax.Array  # int32[N]
    log_prob: jax.Array  # float32[N]
    advantage: jax.Array  # float32[N]
    targets: jax.Array  # float32[N, S]: for the value network
    weight: jax.Array  # float32[N]: 0 where the game sat out; 1 on average


def ppo_loss(
    config: Config, logits: jax.Array, values: jax.Array, samples: Samples
) -> tuple[jax.Array, dict[str, jax.Array]]:
    chex.assert_equal_shape([logits, samples.legal])
    policy = distrax.Categorical(logits)
    log_ratio = policy.log_prob(samples.action) - samples.log_prob
    ratio = jnp.exp(jnp.where(samples.weight > 0, log_ratio, 0.0))
    clipped = ratio.clip(1 - config.clip_range, 1 + config.clip_range)
    errors = values[:, : samples.targets.shape[1]] - samples.targets
    terms = {
        "policy_loss": -jnp.minimum(ratio * samples.advantage, clipped * samples.advantage),
        "value_loss": (errors**2).mean(axis=1),
        "entropy": policy.entropy(),
        "approx_kl": ratio - 1 - log_ratio,
        "clip_fraction": ratio != clipped,
    }
    means = {name: (term * samples.weight).mean() for name, term in terms.items()}
    loss = (
        means["policy_loss"]
        + config.value_coef * means["value_loss"]
        - config.entropy_coef * means["entropy"]
    )
    return loss, means
