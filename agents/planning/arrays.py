"""What lets one function serve both the plain algorithms, in NumPy, and the planner, in JAX."""

from typing import Any, TypeAlias, TypeVar

import jax
import numpy as np

Array: TypeAlias = np.ndarray | jax.Array
SameArray = TypeVar("SameArray", np.ndarray, jax.Array)


def library(array: Array) -> Any:
    """`numpy` or `jax.numpy`, whichever made the array."""
    return array.__array_namespace__()


def best(allowed: Array, *merits: Array) -> Array:
    """The flat index of the allowed entry with the highest first merit.

    Later merits break ties, and then the lowest index does. All broadcast against `allowed`.
    """
    xp = library(allowed)
    for merit in merits:
        allowed = allowed & (merit == xp.where(allowed, merit, merit.min()).max())
    return xp.argmax(allowed)
