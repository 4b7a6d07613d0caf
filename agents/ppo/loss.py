"""The clipped objective of PPO (Schulman et al., 2017), over the allowed choices."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp

from ..core.network import Observation
from .config import Hyperparameters
from .imitation import NO_CHOICE


class Samples(NamedTuple):
    """N: samples. S: seats, counted from the observer."""

    observation: Observation
    choice: jax.Array  # int32[N]
    teacher_choice: jax.Array  # int32[N], or NO_CHOICE
    log_prob: jax.Array  # float32[N]
    advantage: jax.Array  # float32[N]
    weight: jax.Array  # float32[N]: 0 where the game sat out; 1 on average
    targets: jax.Array  # float32[N, S]: for the values
    target_weights: jax.Array  # float32[N, S]: a row sums to 1, or to 0 for a finished game
    stands_for: Any = None  # float32[N], in a minibatch: see `draw_rows`


def categorical(logits: jax.Array) -> Any:
    import distrax  # late, since it takes seconds, and a mistake in the flags should not wait

    return distrax.Categorical(logits)


def ppo_loss(
    hyper: Hyperparameters, logits: jax.Array, values: jax.Array, samples: Samples
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """L = L_policy + value_coef * mean((V - target)^2) - entropy_coef * mean(H), where

        L_policy = -mean(min(r * A, clip(r, 1 - clip_range, 1 + clip_range) * A)),

    and r is the probability of the choice now over that when it was made. Where a teacher of
    weight w has chosen, the term is (1 - w) times that, less w * log p(the teacher's choice).
    Also returns each term, for the metrics. There the entropy, the KL divergence and the clip
    fraction are those of all decisions, though the minibatch favours some.
    """
    chex.assert_equal_shape([logits, samples.observation.allowed])
    policy = categorical(logits)
    log_ratio = jnp.where(samples.weight > 0, policy.log_prob(samples.choice) - samples.log_prob, 0)
    ratio = jnp.exp(log_ratio)
    clipped = ratio.clip(1 - hyper.clip_range, 1 + hyper.clip_range)
    cross_entropy = -policy.log_prob(samples.teacher_choice.clip(0))
    terms = {
        "policy_loss": -jnp.minimum(ratio * samples.advantage, clipped * samples.advantage),
        "imitation_loss": jnp.where(samples.teacher_choice == NO_CHOICE, 0, cross_entropy),
        "entropy": policy.entropy(),
        "approx_kl": ratio - 1 - log_ratio,
        "clip_fraction": ratio != clipped,
    }
    means = {name: (term * samples.weight).mean() for name, term in terms.items()}
    errors = values[:, : samples.targets.shape[1]] - samples.targets
    means["value_loss"] = (samples.target_weights * errors**2).sum(axis=1).mean()
    by_rewards = samples.weight * (1 - hyper.imitating * (samples.teacher_choice != NO_CHOICE))
    loss = (
        (by_rewards * terms["policy_loss"]).mean()
        + hyper.imitating * means["imitation_loss"]
        + hyper.value_coef * means["value_loss"]
        - hyper.entropy_coef * means["entropy"]
    )
    in_rollout = samples.weight * samples.stands_for
    of_all = ("entropy", "approx_kl", "clip_fraction")
    return loss, means | {name: (terms[name] * in_rollout).mean() for name in of_all}
