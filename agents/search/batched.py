"""Lets a costly agent spend its time only on the games where it has a choice to make."""

import functools
from typing import Any

import jax
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax._xla.loops import on_gpu
from powergrid_jax.core.agent import BaseAgent, Traits
from powergrid_jax.core.chance import with_our_generator
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import BatchAct, act_in_blocks
from powergrid_jax.core.wrapper import EnvWrapper

from .sparse import with_batch_axis

_GAMES_ON_A_GPU = 1024


@jax.tree_util.register_static
class Searcher(BaseAgent):
    """An agent like any other. Under `vmap` it gathers the games that need a search.

    `search(keys, states, wanted)` works on a batch, and may return anything where not `wanted`.
    A CPU gives it `block` games at a time: fewer waste its vectors, and more wait for each other.
    """

    def __init__(
        self, wrapper: EnvWrapper, search: BatchAct, block: int, bytes_per_game: int, traits: Traits
    ) -> None:
        self._traits = traits._replace(searches=True)
        self._wrapper, self._bytes_per_game = wrapper, bytes_per_game
        self._block = _GAMES_ON_A_GPU if on_gpu() else block
        # JAX keeps a trace while its function lives, so the trace must not lead back to this agent.
        flat = custom_vmap(functools.partial(_act_in_batch, wrapper, search, self._block))

        @flat.def_vmap
        def merge_axes(size: int, batched: Any, *arguments: Any) -> tuple[jax.Array, bool]:
            merged = jax.tree.map(
                lambda leaf: lax.collapse(leaf, 0, 2), with_batch_axis(size, batched, arguments)
            )
            return flat(*merged).reshape(size, -1), True

        self._act = jax.jit(lambda *game: flat(*jax.tree.map(lambda leaf: leaf[None], game))[0])

    @property
    def traits(self) -> Traits:
        return self._traits

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        """Where `to_move` is false, it returns some legal action without a search."""
        return self._act(with_our_generator(key), self._wrapper.with_key(key, state), to_move)

    def bytes_needed(self, games: int) -> int:
        return min(games, self._block) * self._bytes_per_game


def _act_in_batch(
    wrapper: EnvWrapper,
    search: BatchAct,
    block: int,
    keys: jax.Array,
    states: AnyState,
    to_move: Any,
) -> jax.Array:
    wanted = to_move & (jax.vmap(wrapper.status)(states).choices > 1)
    first_legal = jax.vmap(wrapper.nth_legal_action, in_axes=(0, None))(states, 0)
    return act_in_blocks(search, block, keys, states, wanted, first_legal)
