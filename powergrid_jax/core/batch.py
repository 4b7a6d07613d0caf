"""Many games at once, each starting again when it ends."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.entries import Entry
from powergrid_jax.core.fences import fence
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.core.packed import when
from powergrid_jax.core.referee import Referee
from powergrid_jax.core.serializing import serializable

MAX_GAMES = 1 << 24


class _Spares(NamedTuple):
    """Games dealt ahead. One is used up once its number is below its slot's count of games."""

    states: AnyState
    numbers: jax.Array  # uint32[B]


@serializable
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Batch:
    """The games in progress. Every leaf has the games as its first axis."""

    states: AnyState
    _seeds: jax.Array  # uint32[B, 2]: with `_dealt`, the key of a slot's next game
    _dealt: jax.Array  # uint32[B]
    _spares: _Spares

    def with_states(self, states: AnyState) -> "Batch":
        """For those who step the games themselves, and call `restart` when it suits them."""
        return dataclasses.replace(self, states=states)


class Transition(NamedTuple):
    """One move in every game."""

    state: AnyState
    action: jax.Array
    next_state: AnyState  # before any restart, so it holds a finished game's result
    extra: Any  # what the policy returned beside the action, or None


class BatchEnv:
    """`num_envs` games of any `env`. Its methods are pure: call them inside your own `jax.jit`."""

    def __init__(self, env: Game | Referee, num_envs: int) -> None:
        self._referee = env if isinstance(env, Referee) else Referee(env)
        self.env = self._referee.game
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
        chex.assert_shape(actions, (self.num_envs,), exception_type=ValueError)
        reached = jax.vmap(self._reach)(batch.states, actions)
        finished = jax.vmap(lambda state: state.terminated | state.truncated)(reached)
        return self.restart(batch.with_states(reached), finished), reached

    @jax.named_scope("restart")
    def restart(self, batch: Batch, where: jax.Array) -> Batch:
        """Replaces the games marked in bool[num_envs] with new ones."""
        chex.assert_shape(where, (self.num_envs,), exception_type=ValueError)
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
        spares = lax.platform_dependent(batch._spares, cpu=deal_when_short, default=deal_spares)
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
            record: what to keep of each move. By default a dict of `player`, `action`, `rewards`,
                `terminated`, `truncated`, `illegal` and `extra`.

        Returns:
            The batch after the last move, and the records, stacked as [num_moves, num_envs, ...].
        """

        def move(batch: Batch, key: jax.Array) -> tuple[Batch, Any]:
            chosen = jax.vmap(act)(jax.random.split(key, self.num_envs), batch.states)
            actions, extra = chosen if isinstance(chosen, tuple) else (chosen, None)
            following, reached = self.step(batch, actions)
            transition = Transition(batch.states, actions, reached, extra)
            return following, record(transition) if record else jax.vmap(self._summary)(transition)

        length = Entry(num_moves, "num_moves").integer(1, 1 << 30)
        return lax.scan(move, batch, jax.random.split(key, length))

    def _reach(self, state: AnyState, action: jax.Array) -> AnyState:
        after = self._referee.step(state, action)
        if self._referee.packed:
            return after
        # An illegal action must not pay the rewards of the move before it a second time.
        moved = self._referee.is_legal(state, action)
        return jax.tree.map(lambda leaf: leaf * moved if leaf is after.rewards else leaf, after)

    def _summary(self, move: Transition) -> dict[str, Any]:
        referee, after = self._referee, move.next_state
        illegal = after.illegal if referee.packed else ~referee.is_legal(move.state, move.action)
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
        keys = jax.random.wrap_key_data(seeds, impl="threefry2x32")
        return jax.vmap(self._referee.init)(jax.vmap(jax.random.fold_in)(keys, dealt))
