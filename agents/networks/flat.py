"""A multilayer perceptron from the whole observation to a logit for every action."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

from ..core.network import Architecture
from ..core.spec import GameSpec
from .layers import BuiltIn, Layered


class _Perceptron(Layered):
    num_actions: int
    num_values: int

    @nn.compact
    def __call__(self, features: jax.Array) -> tuple[jax.Array, ...]:
        for_policy, for_values = self.trunks(features.astype(jnp.float32))
        logits = self.dense("logits", self.num_actions, gain=0.01)(for_policy)
        return logits, self.dense("values", self.num_values, gain=0.1)(for_values), for_policy


class Flat(BuiltIn):
    def __init__(self, spec: GameSpec, architecture: Architecture) -> None:
        super().__init__(spec.wrapper, architecture)
        assert architecture.layers
        self._module = _Perceptron(
            spec.wrapper.num_actions, spec.most_players, layers=architecture.layers
        )
        self.fits_one_kernel = spec.wrapper.packed and not architecture.observe

    def inputs_for(self, seen: Any) -> jax.Array:
        choices = getattr(self.wrapper.game, "observation_choices", None)
        if choices and not self.architecture.observe:
            seen = _one_hot(seen, choices)
        # Observations are most of a rollout's memory. Only a user's might not fit 16 bits.
        dtype = jnp.float16 if self.fits_one_kernel else jnp.float32
        return jnp.concatenate([leaf.ravel().astype(dtype) for leaf in jax.tree.leaves(seen)])

    def incompatibility(self, feature_names: tuple[str, ...], action_names: tuple[str, ...]) -> str:
        pairs = {
            "actions": (action_names, self.wrapper.action_names),
            "features": (feature_names, self.feature_names),
        }
        for kind, (learned, here) in pairs.items():
            if learned and here and learned != here:
                odd = sorted(set(learned).symmetric_difference(here))
                example = f"only one has {odd[0]!r}" if odd else "their order differs"
                return f"a flat network needs the same {kind}, and {example}"
        return ""


def _one_hot(codes: jax.Array, choices: Sequence[int]) -> jax.Array:
    """Each code has so many `choices`, of which the last also stands for any higher value."""
    values = np.concatenate([np.arange(count, dtype=np.float32) for count in choices])
    clipped = fence(jnp.minimum(codes, np.array(choices, np.float32) - 1))
    return clipped[np.repeat(np.arange(len(choices)), choices)] == values
