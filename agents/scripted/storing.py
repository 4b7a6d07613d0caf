"""Keeps XLA's CPU compiler from copying a long computation into every kernel that reads it."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax

T = TypeVar("T")


def stored(tree: T) -> T:
    """Returns `tree`, which the CPU computes once. Other devices are left alone."""

    def through_a_branch(tree: T) -> T:
        # XLA fuses across anything else, and removes a branch whose condition it knows.
        always = lax.optimization_barrier(jnp.bool_(True))
        return lax.cond(always, lambda: tree, lambda: jax.tree.map(jnp.zeros_like, tree))

    return lax.platform_dependent(tree, cpu=through_a_branch, default=lambda tree: tree)
