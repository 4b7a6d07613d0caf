"""A tree of arrays as one vector of words.

A compiled call pays for each array that goes in or out, and a state has about a hundred.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax.core.chance import is_key

T = TypeVar("T")


def to_words(tree: Any) -> jax.Array:
    """int32[words]. Flags take a word each, and so do small numbers that fill no whole words."""

    def words(leaf: jax.Array) -> jax.Array:
        if is_key(leaf):
            leaf = jax.random.key_data(leaf)
        if _takes_a_word_each(leaf):
            leaf = leaf.astype(_wide(leaf))
        elif (per_word := 4 // leaf.dtype.itemsize) > 1:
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
        stored = jax.eval_shape(jax.random.key_data, shape) if is_key(shape) else shape
        dtype = _wide(stored) if _takes_a_word_each(stored) else stored.dtype
        end = start + stored.size * dtype.itemsize // 4
        leaf = words[..., start:end].view(dtype).astype(stored.dtype)
        leaf = leaf.reshape(words.shape[:-1] + stored.shape)
        leaves.append(jax.random.wrap_key_data(leaf, dtype=shape.dtype) if is_key(shape) else leaf)
        start = end
    tree: T = jax.tree.unflatten(structure, leaves)
    return tree


def _takes_a_word_each(leaf: Any) -> bool:
    return bool(leaf.dtype == bool or leaf.size * leaf.dtype.itemsize % 4)


def _wide(leaf: Any) -> np.dtype[Any]:
    return np.dtype(np.float32 if jnp.issubdtype(leaf.dtype, jnp.floating) else np.int32)
