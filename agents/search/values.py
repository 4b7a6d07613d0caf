"""What a position is worth to a search that runs on top of a policy."""

from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp

from powergrid_jax.core.game import AnyState

from ..core.spec import GameSpec

if TYPE_CHECKING:  # flax takes a second or two, and the scripts do without it
    from ..networks.agent import PolicyAgent


class Values:
    """The return that the policy was trained for: the rewards on the way, plus its value.

    Values in the units of another reward cannot be added to this game's. Then only the result
    counts: who wins, or the rewards in a game that is won by returns.
    """

    def __init__(self, spec: GameSpec, policy: "PolicyAgent") -> None:
        self._wrapper, metadata = spec.wrapper, policy.metadata
        self.are_learned = "reward" not in metadata.custom and any(
            home.get("reward") == spec.settings.get("reward") for home in metadata.settings
        )
        self.counts_rewards = self.are_learned or spec.wrapper.wins_by_returns
        self.gamma = metadata.objective.gamma if self.are_learned else 1.0

    def to_come(self, state: AnyState, policys_values: jax.Array) -> jax.Array:
        """float32[seats], from the policy's `full_values`."""
        if self.are_learned:
            return policys_values
        result = 0.0 if self.counts_rewards else self._wrapper.outcome(state)
        return jnp.where(state.terminated, result, jnp.zeros_like(policys_values))
