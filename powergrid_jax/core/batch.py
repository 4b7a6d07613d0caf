"""Many games at once, each starting again when it ends."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._io.entries import Entry
from powergrid_jax._io.serializing import serializable
from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import by_device, scan_in_blocks
from powergrid_jax._xla.packed import when
from powergrid_jax.core.chance import key_from_words
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.core.wrapper import EnvWrapper

T = TypeVar("T")

MAX_GAMES = 1 << 24
_MOST_STOCKED = 1 << 16  # games of all slots, unless that is less than one each
_LONGEST_BLOCK = 64  # moves; beyond that, the deal no longer counts


class _Spares(NamedTuple):
    """Games dealt ahead. One is used up once its number is below its slot's count of games."""

    states: AnyState
    numbers: jax.Array  # uint32[B]


class _Stock(NamedTuple):
    """All the games that the slots can need in a block of moves."""

    states: AnyState  # [depth * B]: every slot's first, then every slot's second, and so on
    first: jax.Array  # uint32[B]: the number of a slot's first


@serializable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Batch:
    """The games in progress are its `states`. Every leaf has the games as its first axis."""

    states: AnyState
    _seeds: jax.Array  # uint32[B, 2]: with `_dealt`, the key of a slot's next game
    _dealt: jax.Array  # uint32[B]
    _spares: _Spares | _Stock

    def with_states(self, states: AnyState) -> "Batch":
        """For those who step the games themselves, and call `restart` when it suits them."""
        return dataclasses.replace(self, states=states)


class Transition(NamedTuple):
    """One move in every game. Each array has the games as its first axis.

    Attributes:
        state: before the move.
        action: the move.
        next_state: after it and before any restart, so it holds a finished game's result.
        extra: what `act` returned beside the action, or None.
    """

    state: AnyState
    action: jax.Array
    next_state: AnyState
    extra: Any


class BatchEnv:
    """`num_envs` games of any `env`. Its methods are pure: call them inside your own `jax.jit`."""

    def __init__(self, env: Game | EnvWrapper, num_envs: int) -> None:
        self._wrapper = env if isinstance(env, EnvWrapper) else EnvWrapper(env)
        self.env = self._wrapper.game
        self.num_envs = Entry(num_envs, "num_envs").integer(1, MAX_GAMES)

    def init(self, key: jax.Array) -> Batch:
        """`key` decides all the games that this batch will ever deal, each an independent draw."""
        seeds = jax.random.bits(key, (self.num_envs, 2), jnp.uint32)
        none_yet = jnp.zeros_like(seeds[:, 0])
        states = self._deal(seeds, none_yet)
        spares = jax.tree.map(jnp.copy, states)  # so that a batch can be donated
        return Batch(states, seeds, none_yet + 1, _Spares(spares, none_yet))

    def step(self, batch: Batch, actions: jax.Array) -> tuple[Batch, AnyState]:
        """Plays one action in each game.

        Returns the batch, in which finished games have been replaced by new ones, and the states
        that the actions led to, from which to read rewards, results and last observations.
        """
        reached = self._reach_all(batch.states, actions)
        return self._restart_finished(batch, reached), reached

    @jax.named_scope("restart")
    def restart(self, batch: Batch, where: jax.Array) -> Batch:
        """Replaces the games marked in bool[num_envs] with new ones."""
        chex.assert_shape(where, (self.num_envs,), exception_type=ValueError)
        if isinstance(stock := batch._spares, _Stock):
            slots = jnp.arange(self.num_envs, dtype=jnp.uint32)
            place = (batch._dealt - stock.first) * self.num_envs + slots
            new = jax.tree.map(lambda leaf: leaf.at[place].get(mode="clip"), stock.states)
            states = jax.vmap(when)(where, new, batch.states)
            return Batch(states, batch._seeds, batch._dealt + where, stock)
        # With the old games stored, XLA can write the new ones straight into a loop's carry.
        where, old = fence((where, batch.states))

        def deal_spares(spares: _Spares) -> _Spares:
            # Reading the old numbers keeps XLA from moving the deal out of the loop below.
            numbers = jnp.maximum(spares.numbers, batch._dealt)
            return _Spares(self._deal(batch._seeds, numbers), numbers)

        def deal_when_short(spares: _Spares) -> _Spares:
            # A deal costs many moves, so deal only when a slot needs a second spare. This loop runs
            # once or not at all; unlike a conditional, it does not copy the spares in that case.
            return lax.while_loop(
                lambda spares: jnp.any(where & (spares.numbers < batch._dealt)), deal_spares, spares
            )

        # A GPU would stall on that test. The games are the same either way.
        spares = by_device(batch._spares, cpu=deal_when_short, gpu=deal_spares)
        states = jax.vmap(when)(where, spares.states, old)
        return Batch(states, batch._seeds, batch._dealt + where, spares)

    def rollout(
        self,
        key: jax.Array,
        batch: Batch,
        act: Callable[[jax.Array, AnyState], Any],
        num_moves: int,
        record: Callable[[Transition], Any] | None = None,
    ) -> tuple[Batch, Any]:
        """Plays `num_moves` moves in every game, in one scan.

        Args:
            key: used up for the policy alone.
            batch: where to start.
            act: `act(key, state)`, for one game, returns an action, or an action and any arrays.
            num_moves: the length of the rollout.
            record: gets the `Transition` of the whole batch, unlike `act`, and returns what to keep
                of it. By default a dict of `player`, `action`, `rewards`, `terminated`,
                `truncated`, `illegal` and `extra`.

        Returns:
            The batch after the last move, and the records, stacked as [num_moves, num_envs, ...].
        """

        @jax.jit  # so that the forms for both devices share one trace of the user's functions
        def play(states: AnyState, key: jax.Array) -> tuple[AnyState, Any]:
            chosen = jax.vmap(act)(jax.random.split(key, self.num_envs), states)
            actions, extra = chosen if isinstance(chosen, tuple) else (chosen, None)
            reached = self._reach_all(states, actions)
            transition = Transition(states, actions, reached, extra)
            return reached, record(transition) if record else jax.vmap(self._summary)(transition)

        def move(batch: Batch, key: jax.Array) -> tuple[Batch, Any]:
            reached, kept = play(batch.states, key)
            return self._restart_finished(batch, reached), kept

        def in_blocks(batch: Batch, keys: jax.Array) -> tuple[Batch, Any]:
            return scan_with_stock(self, move, batch, keys, self._wrapper.shortest_game)

        keys = jax.random.split(key, Entry(num_moves, "num_moves").integer(1, 1 << 30))
        return by_device(batch, keys, cpu=functools.partial(lax.scan, move), gpu=in_blocks)

    def _restart_finished(self, batch: Batch, reached: AnyState) -> Batch:
        finished = jax.vmap(lambda state: state.terminated | state.truncated)(reached)
        return self.restart(batch.with_states(reached), finished)

    def _reach_all(self, states: AnyState, actions: jax.Array) -> AnyState:
        chex.assert_shape(actions, (self.num_envs,), exception_type=ValueError)
        return jax.vmap(self._reach)(states, actions)

    def _reach(self, state: AnyState, action: jax.Array) -> AnyState:
        after = self._wrapper.step(state, action)
        if self._wrapper.packed:
            return after
        # An illegal action must not pay the rewards of the move before it a second time.
        moved = self._wrapper.is_legal(state, action)
        return jax.tree.map(lambda leaf: leaf * moved if leaf is after.rewards else leaf, after)

    def _summary(self, move: Transition) -> dict[str, Any]:
        wrapper, after = self._wrapper, move.next_state
        illegal = after.illegal if wrapper.packed else ~wrapper.is_legal(move.state, move.action)
        return {
            "player": move.state.current_player,
            "action": move.action,
            "rewards": after.rewards,
            "terminated": after.terminated,
            "truncated": after.truncated,
            "illegal": illegal,
            "extra": move.extra,
        }

    def _deal(self, seeds: jax.Array, dealt: jax.Array) -> AnyState:
        keys = key_from_words(seeds)
        return jax.vmap(self._wrapper.init)(jax.vmap(jax.random.fold_in)(keys, dealt))


def scan_with_stock(
    games: BatchEnv,
    body: Callable[[T, jax.Array], tuple[T, Any]],
    carry: T,
    inputs: jax.Array,
    shortest_game: int,
) -> tuple[T, Any]:
    """`lax.scan` for a GPU: new games are dealt once for a block of passes.

    `carry` holds one `Batch`, which `body` restarts once. A game that it deals must last at least
    `shortest_game` passes, which says how many games a slot can need in a block.
    """
    most = max(1, _MOST_STOCKED // games.num_envs)
    longest = min(len(inputs), _LONGEST_BLOCK, most * shortest_game)
    # Best a divisor, since a last, shorter block is a second loop to compile.
    block = min(range(longest, longest // 2, -1), key=lambda block: len(inputs) % block > 0)
    depth = -(-block // shortest_game)

    def deal(carry: T) -> _Stock:
        batch = _batch_in(carry)
        numbers = batch._dealt[None] + jnp.arange(depth, dtype=jnp.uint32)[:, None]
        seeds = jnp.tile(batch._seeds, (depth, 1))
        return _Stock(games._deal(seeds, numbers.ravel()), batch._dealt)

    def one_pass(stock: _Stock, carry: T, given: jax.Array) -> tuple[T, Any]:
        carry, results = body(_with_spares(carry, stock), given)
        return _with_spares(carry, None), results

    bare = _with_spares(carry, None)
    last, results = scan_in_blocks(deal, one_pass, bare, inputs, block, games.num_envs)
    return _with_spares(last, _batch_in(carry)._spares), results


def _batch_in(carry: Any) -> Batch:
    (batch,) = filter(_is_batch, jax.tree.leaves(carry, is_leaf=_is_batch))
    return batch


def _is_batch(node: Any) -> bool:
    return isinstance(node, Batch)


def _with_spares(carry: T, spares: Any) -> T:
    def replaced(node: Any) -> Any:
        return dataclasses.replace(node, _spares=spares) if _is_batch(node) else node

    return jax.tree.map(replaced, carry, is_leaf=_is_batch)
