"""Costly work that few games of a batch need. Under `vmap`, a `cond` would do it for all."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.packed import Bool, Int, lookup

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
        if not len(wanted):
            return results
        if block == 1:
            return _one_by_one(work, given, wanted, results)
        return in_blocks(lambda some, _: jax.vmap(work)(some), block, given, wanted, results)

    @in_games.def_vmap
    def in_more_games(size: int, is_batched: Any, *arguments: Any) -> tuple[jax.Array, bool]:
        def flat(leaf: jax.Array, batched: bool) -> jax.Array:
            leaf = leaf if batched else jnp.broadcast_to(leaf, (size, *leaf.shape))
            return lax.collapse(leaf, 0, 2)

        results = in_games(*jax.tree.map(flat, list(arguments), is_batched))
        return results.reshape(size, arguments[0].shape[-1], *like.shape), True

    return in_games(*jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], (wanted, given)))[0]


def in_blocks(
    work: Callable[[T, jax.Array], jax.Array], size: int, given: T, wanted: Any, others: Any
) -> jax.Array:
    """`work(given, wanted)` in the `wanted` games, `size` at a time. The rest keep `others`."""
    size, games = min(len(wanted), size), jnp.arange(len(wanted), dtype=jnp.int32)
    before = jnp.cumsum(wanted, dtype=jnp.int32)
    count = before[-1]
    places = jnp.where(wanted, before - 1, count + games - before)
    wanted_first = games.at[places].set(games, unique_indices=True)  # cheaper than a sort

    def one_block(number: jax.Array, results: jax.Array) -> jax.Array:
        block = lax.dynamic_slice_in_dim(wanted_first, number * size, size)
        # Wanted games fill the block up, since another could keep a loop going for long.
        read = jnp.where(wanted[block], block, block[0])
        found = work(jax.tree.map(lambda leaf: leaf[read], given), wanted[block])
        return results.at[block].set(jax.vmap(jnp.where)(wanted[block], found, results[block]))

    return lax.fori_loop(0 * count, (count + size - 1) // size, one_block, others)


def _one_by_one(
    work: Callable[[T], jax.Array], given: T, wanted: jax.Array, others: jax.Array
) -> jax.Array:
    games = jnp.arange(len(wanted), dtype=jnp.int32)

    def last_before(limit: Int) -> jax.Array:
        return jnp.where(wanted & (games < limit), games, -1).max()

    def one_game(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        game, results = carry
        found = work(jax.tree.map(lambda leaf: lookup(leaf, game), given))
        return last_before(game), lax.dynamic_update_index_in_dim(results, found, game, 0)

    start = last_before(len(wanted)), others
    return lax.while_loop(lambda carry: carry[0] >= 0, one_game, start)[1]
