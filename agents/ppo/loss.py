"""The clipped objective of PPO (Schulman et al., 2017), over the allowed choices."""

from typing import NamedTuple

import chex
import distrax
import jax
import jax.numpy as jnp

from ..networks.base import Sight
from .config import Dials
from .imitation import NO_LESSON


class Samples(NamedTuple):
    """N: samples. S: seats, counted from the observer."""

    sight: Sight
    choice: jax.Array  # int32[N]
    lesson: jax.Array  # int32[N]: the teacher's choice, or NO_LESSON
    log_prob: jax.Array  # float32[N]
    advantage: jax.Array  # float32[N]
    weight: jax.Array  # float32[N]: 0 where the game sat out; 1 on average
    targets: jax.Array  # float32[N, S]: for the values
    target_weights: jax.Array  # float32[N, S]: a row sums to 1, or to 0 for a finished game


def ppo_loss(
    dials: Dials, logits: jax.Array, values: jax.Array, samples: Samples
) -> tuple[jax.Array, dict[str, jax.Array]]:
    chex.assert_equal_shape([logits, samples.sight.allowed])
    policy = distrax.Categorical(logits)
    log_ratio = jnp.where(samples.weight > 0, policy.log_prob(samples.choice) - samples.log_prob, 0)
    ratio = jnp.exp(log_ratio)
    clipped = ratio.clip(1 - dials.clip_range, 1 + dials.clip_range)
    surprise = -policy.log_prob(samples.lesson.clip(0))
    terms = {
        "policy_loss": -jnp.minimum(ratio * samples.advantage, clipped * samples.advantage),
        "imitation_loss": jnp.where(samples.lesson == NO_LESSON, 0, surprise),
        "entropy": policy.entropy(),
        "approx_kl": ratio - 1 - log_ratio,
        "clip_fraction": ratio != clipped,
    }
    means = {name: (term * samples.weight).mean() for name, term in terms.items()}
    errors = values[:, : samples.targets.shape[1]] - samples.targets
    means["value_loss"] = (samples.target_weights * errors**2).sum(axis=1).mean()
    loss = (
        jnp.where(dials.imitating > 0, means["imitation_loss"], means["policy_loss"])
        + dials.value_coef * means["value_loss"]
        - dials.entropy_coef * means["entropy"]
    )
    return loss, means
