"""PPO for a network with a memory."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.seating import for_all, memory_of, with_memory

from ..core.network import Params
from .ppo import PPO
from .rollout import advances_memory
from .trajectory import Batch, Trajectory


class RecurrentPPO(PPO):
    """Its minibatches hold whole rollouts of some games, through which gradients flow back in time.

    A seat's memory at its first decision of a rollout is taken as it was. So what the network
    learns to remember is what helps within `rollout_length` decisions of all seats together.
    """

    needs_sequences = True

    def make_batch(self, params: Params, extra: Any, trajectory: Trajectory) -> Batch:
        is_observer = jax.nn.one_hot(trajectory.seat, trajectory.values.shape[-1], dtype=bool)
        moves_on = advances_memory(trajectory.decided, trajectory.observation)
        sequence = is_observer, moves_on, trajectory.finished
        return super().make_batch(params, extra, trajectory)._replace(sequence=sequence)

    def prepare_minibatch(self, params: Params, minibatch: Batch) -> Batch:
        """Puts the memories that the present weights give in the place of the stored ones."""

        def one_row(carry: tuple[Any, jax.Array], row: Any) -> tuple[Any, Any]:
            (memories, is_known), (observation, (is_observer, moves_on, finished)) = carry, row
            seat = is_observer.argmax()
            memories = with_memory(memories, seat, observation.memory, ~is_known[seat])
            memory = memory_of(memories, seat)
            following = self.network.apply(params, observation._replace(memory=memory)).memory
            memories = with_memory(memories, seat, following, moves_on)
            return (memories, (is_known | is_observer) & ~finished), memory

        def one_game(rows: Any) -> Any:
            players = rows[1][0].shape[-1]
            start = for_all(self.network.initial_memory(), players), jnp.zeros(players, bool)
            return lax.scan(one_row, start, rows)[1]

        rows = jax.tree.map(
            lambda leaf: leaf.reshape(self.settings.rollout_length, -1, *leaf.shape[1:]),
            (minibatch.observation, minibatch.sequence),
        )
        memories = jax.vmap(one_game, in_axes=1, out_axes=1)(rows)
        memory = jax.tree.map(lambda leaf: lax.collapse(leaf, 0, 2), memories)
        return minibatch._replace(observation=minibatch.observation._replace(memory=memory))
