"""Lets a costly agent spend its time only on the games where it has a choice to make."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap

import powergrid_jax as pg

from .sparse import with_batch_axis

_GAMES_ON_A_GPU = 1024
_BLOCK = 128  # games; fewer waste time on starting kernels, more on idle games

Search = Callable[[jax.Array, pg.State, jax.Array], jax.Array]


@jax.tree_util.register_static
class Searcher:
    """An agent like any other. Under `vmap` it gathers the games that need a search.

    `search(keys, states, wanted)` works on a batch, and may return anything where not `wanted`.
    A CPU gives it `block` games at a time: fewer waste its vectors, and more wait for each other.
    """

    def __init__(self, env: pg.Env, search: Search, block: int, bytes_per_game: int) -> None:
        self._env, self._search, self._bytes_per_game = env, search, bytes_per_game
        self._block = block if jax.default_backend() == "cpu" else _GAMES_ON_A_GPU
        flat = custom_vmap(self._act_in_batch)

        @flat.def_vmap
        def merge_axes(size: int, batched: Any, *arguments: Any) -> tuple[jax.Array, bool]:
            merged = jax.tree.map(
                lambda leaf: lax.collapse(leaf, 0, 2), with_batch_axis(size, batched, arguments)
            )
            return flat(*merged).reshape(size, -1), True

        self._act = jax.jit(lambda *game: flat(*jax.tree.map(lambda leaf: leaf[None], game))[0])

    def __call__(self, key: jax.Array, state: pg.State, to_move: Any = True) -> jax.Array:
        """Where `to_move` is false, it returns some legal action without a search."""
        return self._act(key, state, to_move)

    def bytes_needed(self, games: int) -> int:
        return min(games, self._block) * self._bytes_per_game

    def _act_in_batch(self, keys: jax.Array, states: pg.State, to_move: jax.Array) -> jax.Array:
        wanted = to_move & (states.num_legal_actions > 1)
        first_legal = jax.vmap(self._env.nth_legal_action, in_axes=(0, None))(states, 0)
        return _act_in_blocks(self._search, self._block, keys, states, wanted, first_legal)


def act_where(
    agent: Callable[..., jax.Array],
    keys: jax.Array,
    states: pg.State,
    wanted: jax.Array,
    others: jax.Array,
) -> jax.Array:
    """Any agent's actions in the `wanted` games. The rest get theirs from `others`."""
    if isinstance(agent, Searcher):
        return jnp.where(wanted, jax.vmap(agent)(keys, states, wanted), others)

    def act(keys: jax.Array, states: pg.State, _: jax.Array) -> jax.Array:
        return jax.vmap(lambda key, state: agent(key, state))(keys, states)

    if jax.default_backend() == "cpu":
        return _act_in_blocks(act, _BLOCK, keys, states, wanted, others)
    return jnp.where(wanted, act(keys, states, wanted), others)


def _act_in_blocks(
    act: Search, size: int, keys: jax.Array, states: pg.State, wanted: jax.Array, others: jax.Array
) -> jax.Array:
    """Calls `act` on the `wanted` games, `size` at a time. The rest get theirs from `others`."""
    size, games = min(len(wanted), size), jnp.arange(len(wanted), dtype=jnp.int32)
    before = jnp.cumsum(wanted, dtype=jnp.int32)
    count = before[-1]
    places = jnp.where(wanted, before - 1, count + games - before)
    wanted_first = games.at[places].set(games, unique_indices=True)  # cheaper than a sort

    def one_block(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        start, actions = carry
        block = lax.dynamic_slice_in_dim(wanted_first, start, size)
        found = act(*jax.tree.map(lambda leaf: leaf[block], (keys, states, wanted)))
        return start + size, actions.at[block].set(jnp.where(wanted[block], found, actions[block]))

    return lax.while_loop(lambda carry: carry[0] < count, one_block, (0 * count, others))[1]
