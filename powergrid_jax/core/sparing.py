"""Costly work that few games of a batch need. Under `vmap`, a `cond` would do it for all."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax.core.loops import on_gpu
from powergrid_jax.core.packed import Bool, lookup

T = TypeVar("T")

_BLOCK_ON_GPU = 256  # games


def only_if(wanted: Bool, work: Callable[[T], jax.Array], given: T, block: int) -> jax.Array:
    """`work(given)` if wanted, and otherwise zeros. `work` must close over no traced value.

    A batch gives `work` its wanted games, `block` at a time on a CPU. A block of 1 needs no
    scatter. On a GPU the host waits to learn whether any game is left.
    """
    work, block = jax.jit(work), _BLOCK_ON_GPU if on_gpu() else block
    like = jax.eval_shape(work, given)

    @custom_vmap
    def in_games(wanted: jax.Array, given: T) -> jax.Array:
        results = jnp.zeros_like(wanted, like.dtype, shape=(len(wanted), *like.shape))
        size = min(block, len(wanted))
        if size == 0:
            return results

        def do_some(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            return _do_one(work, given, *carry) if block == 1 else _do(work, given, size, *carry)

        return lax.while_loop(lambda carry: carry[0].any(), do_some, (wanted, results))[1]

    @in_games.def_vmap
    def in_more_games(size: int, is_batched: Any, *arguments: Any) -> tuple[jax.Array, bool]:
        def flat(leaf: jax.Array, batched: bool) -> jax.Array:
            leaf = leaf if batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
            return lax.collapse(leaf, 0, 2)

        results = in_games(*jax.tree.map(flat, list(arguments), is_batched))
        return results.reshape(size, arguments[0].shape[-1], *like.shape), True

    return in_games(*jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], (wanted, given)))[0]


def _do_one(
    work: Callable[[T], jax.Array], given: T, waiting: jax.Array, results: jax.Array
) -> tuple[jax.Array, jax.Array]:
    games = jnp.arange(len(waiting), dtype=jnp.int32)
    game = jnp.where(waiting, games, 0).max()
    result = work(jax.tree.map(lambda leaf: lookup(leaf, game), given))
    return waiting & (games != game), lax.dynamic_update_index_in_dim(results, result, game, 0)


def _do(
    work: Callable[[T], jax.Array], given: T, size: int, waiting: jax.Array, results: jax.Array
) -> tuple[jax.Array, jax.Array]:
    _, games = lax.top_k(waiting.astype(jnp.float32), size)
    games = jnp.where(waiting[games], games, games[0])  # a short block repeats its first game
    found = jax.vmap(work)(jax.tree.map(lambda leaf: leaf[games], given))
    return waiting.at[games].set(False), results.at[games].set(found)
