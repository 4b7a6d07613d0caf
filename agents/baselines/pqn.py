"""Q-learning on many games at once, without a replay buffer or a target network.

After the PQN of Gallici et al. (2025), "Simplifying Deep Temporal Difference Learning". It differs
in two ways, so that any of our networks serves: there is no layer normalisation, and it explores
by a softmax of the Q-values, not epsilon-greedily. The network's outputs are read as in a dueling
network:

    Q(s, a) = value(s) + temperature * (logit(s, a) - max logit(s))

The value is then the highest Q-value, so the targets of `rl.gae` are those of Peng's Q(lambda). The
likeliest action is the greedy one.
"""

from typing import Any

import jax
import jax.numpy as jnp

from .. import rl


class PQN(rl.Algorithm):
    splits_games = True
    temperature = 0.05  # in units of reward: a move that is worse by this is tried e times less

    def update(
        self, key: jax.Array, params: Any, state: Any, trajectories: list[rl.Trajectory]
    ) -> tuple[Any, Any, dict[str, jax.Array]]:
        batches = list(map(self.make_batch, trajectories))
        return self.sgd_epochs(key, self.loss, params, state, trajectories, batches)

    def make_batch(self, trajectory: rl.Trajectory) -> rl.Batch:
        # Only in a seat's own rows is its value the highest Q-value.
        gamma, gae_lambda = self.settings.gamma, self.settings.gae_lambda
        advantages, targets = rl.gae(trajectory, gamma, gae_lambda, own_values=True)
        return rl.Batch.of(trajectory, advantages, targets)

    def loss(self, params: Any, batch: rl.Batch) -> tuple[jax.Array, dict[str, jax.Array]]:
        output = self.network.apply(params, batch.observation)
        chosen = jnp.take_along_axis(output.logits, batch.action[:, None], axis=1)[:, 0]
        regret = (batch.weight > 0) * self.temperature * (output.logits.max(axis=1) - chosen)
        # The observer's value comes first. Those of its rivals do not depend on the action.
        q = output.values[:, : batch.targets.shape[1]].at[:, 0].subtract(regret)
        loss = (batch.value_weight * ((q - batch.targets) ** 2).sum(axis=1)).mean()
        return loss, {"q_loss": loss}
