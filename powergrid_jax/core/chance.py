"""Random keys, and games that take one at every step."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

# JAX's other generators read only the first key of a batch, so that games would depend on each
# other. Under `unsafe_rbg`, folding in the same number twice even gives the first key back.
GENERATOR = "threefry2x32"


def key_from_seed(seed: Any) -> jax.Array:
    """The same key, whichever generator is JAX's default."""
    return jax.random.key(seed, impl=GENERATOR)


def key_from_words(words: jax.Array) -> jax.Array:
    """From uint32[..., 2]."""
    return jax.random.wrap_key_data(words, impl=GENERATOR)


def with_our_generator(key: jax.Array) -> jax.Array:
    """For a key that a caller made."""
    words = jax.random.key_data(key)
    return key_from_words(words if len(words) == 2 else words[:2] ^ words[2:])


def is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def stacked(trees: Sequence[Any]) -> Any:
    """One batch from single states. NumPy joins small arrays much faster, but it takes no keys."""

    def stack(*leaves: Any) -> Any:
        has_keys = hasattr(leaves[0], "dtype") and is_key(leaves[0])
        return jnp.stack(leaves) if has_keys else np.stack(leaves)

    return jax.tree.map(stack, *trees)


def with_new_keys(key: jax.Array, state: Any) -> Any:
    """`state`, with every key in it drawn afresh, so that it no longer tells what is to come."""
    leaves, structure = jax.tree.flatten(state)
    for number, leaf in enumerate(leaves):
        if hasattr(leaf, "dtype") and is_key(leaf):
            shape = jax.random.key_data(leaf).shape
            words = jax.random.bits(jax.random.fold_in(key, number), shape, jnp.uint32)
            leaves[number] = jax.random.wrap_key_data(words, dtype=leaf.dtype)
    return jax.tree.unflatten(structure, leaves)


class KeyedState(NamedTuple):
    """A state of a game whose `step` takes a key. It shows that state's attributes as its own."""

    game_state: Any
    next_key: jax.Array

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.game_state, name)


def without_key(state: Any) -> Any:
    """The state as its game made it, which is what the user's functions get."""
    return state.game_state if isinstance(state, KeyedState) else state


def step_needs_key(game: Any, state: Any) -> bool:
    """While tracing. In Pgx every `step` has an optional key, and some fail without it."""
    parameters = inspect.signature(game.step).parameters
    if "key" not in parameters:
        return False
    try:
        game.step(state, jnp.int32(0))
    except Exception:  # any other fault shows again in the call with a key
        return True
    return False
