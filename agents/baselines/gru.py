"""A network with a memory, for `rl.RecurrentPPO`. It reads the game's own observation."""

import flax.linen as nn
import jax
import jax.numpy as jnp

_MOST_SEATS = 6


class GRU(nn.Module):
    num_actions: int
    width: int = 64

    def initial_memory(self) -> jax.Array:
        return jnp.zeros(self.width)

    @nn.compact
    def __call__(self, observation: jax.Array, memory: jax.Array) -> tuple[jax.Array, ...]:
        seen = nn.relu(nn.Dense(self.width)(observation))
        memory, _ = nn.GRUCell(self.width)(memory, seen)
        both = jnp.concatenate([seen, memory])
        # Small outputs make the first policy nearly uniform.
        logits, values = nn.Dense(self.num_actions)(both), nn.Dense(_MOST_SEATS)(both)
        return 0.1 * logits, 0.1 * values, memory
