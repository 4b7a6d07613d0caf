"""A tree of arrays as one vector of words.

A compiled call pays for each array that goes in or out, and a state has about a hundred.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

T = TypeVar("T")


def to_words(tree: Any) -> jax.Array:
    """int32[words]. A flag takes a word; any other leaf must fill whole words."""

    def words(leaf: jax.Array) -> jax.Array:
        if leaf.dtype == bool:
            return leaf.astype(jnp.int32)
        if (per_word := 4 // leaf.dtype.itemsize) > 1:
            leaf = leaf.reshape(-1, per_word)
        return lax.bitcast_convert_type(leaf, jnp.int32)

    return jnp.concatenate([words(leaf).reshape(-1) for leaf in jax.tree.leaves(tree)])


def from_words(words: Any, like: T) -> T:
    """The inverse, for a tree with the shapes and types of `like`.

    It works on NumPy's arrays as on JAX's, and keeps any axes before the last.
    """
    shapes, structure = jax.tree.flatten(like)
    leaves, start = [], 0
    for shape in shapes:
        flags = shape.dtype == bool
        end = start + (shape.size if flags else shape.size * shape.dtype.itemsize // 4)
        part = words[..., start:end]
        leaf = part != 0 if flags else part.view(shape.dtype)
        leaves.append(leaf.reshape(words.shape[:-1] + shape.shape))
        start = end
    tree: T = jax.tree.unflatten(structure, leaves)
    return tree
