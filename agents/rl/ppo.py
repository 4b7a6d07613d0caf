"""Proximal policy optimisation (Schulman et al., 2017), for any number of seats.

An update makes a batch of each trajectory, normalises the advantages, and takes gradient steps on
the loss. To change it, subclass `PPO`: docs/algorithms.md has examples.

Its settings are `gamma`, `gae_lambda`, `clip_range`, `value_coef` and `entropy_coef`.
`sgd_epochs` reads `epochs`, `minibatch_size` and `keep`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from ..core.network import Params
from .advantages import gae
from .algorithm import Algorithm, Metrics, mean_over_devices
from .imitation import NO_CHOICE
from .trajectory import Batch, Trajectory


class State(NamedTuple):
    optimizer: optax.OptState
    extra: Any  # a subclass's own


class PPO(Algorithm):
    """Override `loss`, `make_batch`, `init_params`, `init_extra` or `update_extra`."""

    splits_games = True

    def init(self, params: Params) -> State:
        return State(self.optimizer.init(params), self.init_extra(params))

    def init_extra(self, params: Params) -> Any:
        """Any pytree that a subclass wants to keep from update to update. Checkpoints hold it."""
        return None

    def update_extra(self, extra: Any, params: Params) -> Any:
        """Called once at the end of each update, with the new weights."""
        return extra

    def make_batch(self, params: Params, extra: Any, trajectory: Trajectory) -> Batch:
        """Works out what the loss needs of a whole trajectory, before that is shuffled."""
        advantages, targets = gae(trajectory, self.settings.gamma, self.settings.gae_lambda)
        return Batch.of(trajectory, advantages, targets)

    def loss(self, params: Params, extra: Any, batch: Batch) -> tuple[jax.Array, Metrics]:
        """The loss of a minibatch, and numbers for the log.

            L = -mean(min(r * A, clip(r, 1 - clip_range, 1 + clip_range) * A))
                + value_coef * mean((V - target)^2) - entropy_coef * mean(H)

        Here r is the probability of the action now over that when it was chosen, A its advantage,
        and H the policy's entropy.
        """
        settings, output = self.settings, self.network.apply(params, batch.observation)
        policy = output.policy

        log_ratio = jnp.where(batch.weight > 0, policy.log_prob(batch.action) - batch.log_prob, 0)
        ratio = jnp.exp(log_ratio)
        clipped = ratio.clip(1 - settings.clip_range, 1 + settings.clip_range)
        surrogate = -jnp.minimum(ratio * batch.advantage, clipped * batch.advantage)

        errors = output.values[:, : batch.targets.shape[1]] - batch.targets
        value_loss = (batch.value_weight * (errors**2).mean(axis=1)).mean()
        entropy = policy.entropy()

        # While the learner imitates, a teacher's move takes that share of the surrogate's place.
        is_taught = batch.teacher_action != NO_CHOICE
        cross_entropy = jnp.where(is_taught, -policy.log_prob(batch.teacher_action.clip(0)), 0)
        taught = settings.imitating * is_taught
        by_decision = (1 - taught) * surrogate + taught * cross_entropy
        by_decision -= settings.entropy_coef * entropy
        loss = (batch.weight * by_decision).mean() + settings.value_coef * value_loss

        return loss, {
            "policy_loss": (batch.weight * surrogate).mean(),
            "imitation_loss": (batch.weight * cross_entropy).mean(),
            "value_loss": value_loss,
            "entropy": (batch.weight * entropy).mean(),
            "approx_kl": (batch.weight * (ratio - 1 - log_ratio)).mean(),
            "clip_fraction": (batch.weight * (ratio != clipped)).mean(),
        }

    def update(
        self, key: jax.Array, params: Params, state: State, trajectories: list[Trajectory]
    ) -> tuple[Params, State, Metrics]:
        """There is a trajectory for each kind of game in the run, so mostly one."""
        batches = normalised([self.make_batch(params, state.extra, t) for t in trajectories])

        def loss(params: Params, minibatch: Batch) -> tuple[jax.Array, Metrics]:
            return self.loss(params, state.extra, self.prepare_minibatch(params, minibatch))

        params, optimizer_state, metrics = self.sgd_epochs(
            key, loss, params, state.optimizer, trajectories, batches
        )
        return params, State(optimizer_state, self.update_extra(state.extra, params)), metrics

    def prepare_minibatch(self, params: Params, minibatch: Batch) -> Batch:
        """What has to be worked out again with the present weights, before the loss."""
        return minibatch


def normalised(batches: list[Batch]) -> list[Batch]:
    """A = (A - mean) / deviation, over all decisions. The weights then have a mean of 1."""
    rows = sum(batch.weight[:-1].size for batch in batches)  # the last row is never learned from

    def mean(of: Callable[[Batch], Any]) -> jax.Array:
        return mean_over_devices(sum((b.weight * of(b)).sum() for b in batches) / rows)

    decided = mean(lambda _: 1).clip(min=1e-9)
    centre = mean(lambda batch: batch.advantage) / decided
    deviation = jnp.sqrt(mean(lambda batch: (batch.advantage - centre) ** 2) / decided)
    return [
        batch._replace(
            advantage=(batch.advantage - centre) / (deviation + 1e-8), weight=batch.weight / decided
        )
        for batch in batches
    ]
