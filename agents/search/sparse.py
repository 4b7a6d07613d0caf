"""Work on a tree, in a form that fits into one CPU kernel with the moves around it.

Under `vmap`, a CPU goes through the games one by one, and a GPU takes all at once.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap

T = TypeVar("T")


def change_if(wanted: jax.Array, how: str, array: jax.Array, index: jax.Array, value: Any) -> Any:
    """`array.at[index]`, by "add", "min" or "set". On a CPU it never becomes a scatter."""

    def of_one(wanted: jax.Array, array: jax.Array, index: jax.Array, value: Any) -> jax.Array:
        return getattr(array.at[jnp.where(wanted, index, len(array))], how)(value, mode="drop")

    def of_batch(wanted: jax.Array, arrays: jax.Array, indices: jax.Array, values: Any) -> Any:
        def in_game(game: jax.Array, arrays: jax.Array) -> jax.Array:
            entry = arrays.at[game, indices[game]]
            return getattr(entry, how)(values[game], mode="promise_in_bounds")

        return _for_each(wanted, in_game, arrays)

    return _batched_on_cpu_by(of_batch, of_one)(wanted, array, index, value)


def call_if(wanted: jax.Array, otherwise: T, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments) if wanted else otherwise`. A CPU skips the other games."""

    def of_one(wanted: jax.Array, otherwise: T, *arguments: Any) -> T:
        return jax.tree.map(functools.partial(jnp.where, wanted), function(*arguments), otherwise)

    def of_batch(wanted: jax.Array, otherwise: T, *arguments: Any) -> T:
        def in_game(game: jax.Array, results: T) -> T:
            found = function(*jax.tree.map(lambda leaf: _row(leaf, game), arguments))
            put = functools.partial(
                lax.dynamic_update_index_in_dim, index=game, axis=0, allow_negative_indices=False
            )
            return jax.tree.map(put, results, found)

        return _for_each(wanted, in_game, otherwise)

    return _batched_on_cpu_by(of_batch, of_one)(wanted, otherwise, *arguments)


def _row(array: jax.Array, game: jax.Array) -> jax.Array:
    return lax.dynamic_index_in_dim(array, game, keepdims=False, allow_negative_indices=False)


def _for_each(wanted: jax.Array, work: Callable[[jax.Array, T], T], results: T) -> T:
    def first_from(game: jax.Array) -> jax.Array:
        return lax.while_loop(lambda g: (g < len(wanted)) & ~_row(wanted, g), lambda g: g + 1, game)

    def remain(game: jax.Array, _: T) -> jax.Array:
        return game < len(wanted)

    def one(game: jax.Array, results: T) -> tuple[jax.Array, T]:
        return first_from(game + 1), work(game, results)

    start = first_from(jnp.int32(0)), results
    _, results = lax.while_loop(lambda both: remain(*both), lambda both: one(*both), start)
    return results


def _batched_on_cpu_by(
    of_batch: Callable[..., Any], of_one: Callable[..., Any]
) -> Callable[..., Any]:
    function = custom_vmap(of_one)

    @function.def_vmap
    def rule(size: int, batched: Any, *arguments: Any) -> tuple[Any, Any]:
        arguments = with_batch_axis(size, batched, arguments)
        results = lax.platform_dependent(*arguments, cpu=of_batch, default=jax.vmap(of_one))
        return results, jax.tree.map(lambda _: True, results)

    return function


def with_batch_axis(size: int, batched: Any, arguments: Any) -> Any:
    """The arguments of a `custom_vmap` rule, also those that all games share."""

    def spread(has_axis: bool, leaf: jax.Array) -> jax.Array:
        return leaf if has_axis else jnp.broadcast_to(leaf, (size, *leaf.shape))

    return jax.tree.map(spread, tuple(batched), arguments)
