"""The one compiled call behind a step of an adapter: deal, move, let opponents reply, observe."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.kernels import FEW_GAMES, one_kernel
from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.programs import program
from powergrid_jax.core.chance import key_from_words
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import NOBODY, Memories
from powergrid_jax.core.wrapper import MAX_MOVES, WAIT
from powergrid_jax.interop.opponents import Opponents
from powergrid_jax.interop.words import from_words, to_words

T = TypeVar("T")

# An order is int32[4]: a command, the learner's seat, and two words of chance for a deal.
ORDER_SIZE = 4
DEAL = -2  # beside WAIT, the command that is not an action
EVERY_SEAT = -1  # the learner is whoever moves
MOST_REFUSALS = 1000  # masked actions in a row, after which a game is truncated

# On a CPU. Fewer games at once waste time on starting kernels; more waste it on idle games.
DEALS_AT_ONCE = 32
GAMES_AT_ONCE = 256


class Report(NamedTuple):
    """What a call brings back to the host. B: games. A: actions. P: seats."""

    observations: np.ndarray  # float32[B, features]: the learner's
    masks: np.ndarray  # bool[B, A]
    rewards: np.ndarray  # float32[B, P]: for all moves of the call
    wins: np.ndarray  # float32[B, P]: those who share first place share the win
    movers: np.ndarray  # int[B]
    actions: np.ndarray  # int[B]: the last that was tried
    terminated: np.ndarray  # bool[B]
    truncated: np.ndarray  # bool[B]
    illegal: np.ndarray  # bool[B]: the mover's last action was, and changed nothing

    @property
    def finished(self) -> np.ndarray:
        return self.terminated | self.truncated


class _Game(NamedTuple):
    state: AnyState
    chance: jax.Array  # uint32[2]: the key of the deal, counted on by one for each move
    refusals: jax.Array  # int32: illegal actions since the last move
    memories: Memories  # the opponents'
    # A built-in game does without these two.
    moves: jax.Array | None  # int32
    returns: jax.Array | None  # float32[P]


class _Progress(NamedTuple):
    """Of one call."""

    learner: jax.Array  # int32[B]
    actions: jax.Array  # int32[B]: ordered and not yet played, or WAIT
    tried: jax.Array  # int32[B]: the last action
    rewards: jax.Array  # float32[B, P]
    illegal: jax.Array  # bool[B]


class _Left(NamedTuple):
    games: Any
    wanted: jax.Array  # bool[B]: those that still need work


@jax.tree_util.register_static
class Program:
    """Works on int32[B, words]: a row for each game, which stays on the device."""

    def __init__(self, opponents: Opponents) -> None:
        self._opponents, self._seating = opponents, opponents.seating
        self._wrapper = opponents.wrapper
        self._like = jax.eval_shape(self._deal_one, jax.ShapeDtypeStruct((ORDER_SIZE,), np.int32))
        self.num_words: int = jax.eval_shape(to_words, self._like).size
        self.is_built_in = opponents.is_built_in
        self._compiled: Callable[..., Any] = (
            jax.jit(self._in_few_kernels, donate_argnums=0)
            if self.is_built_in
            else program(Program._in_few_kernels, self)
        )

    def play(self, rows: jax.Array, orders: np.ndarray) -> tuple[jax.Array, Report]:
        """Uses `rows` up. Afterwards each game is finished, or waits for a move from outside."""
        rows, results = self._compiled(rows, orders)
        # Copies, since JAX's own buffers are read-only, and PyTorch complains of those.
        observations, masks, rest = map(np.array, results)
        players, flags = self._wrapper.num_players, rest[:, -3:].T != 0
        rewards, wins, numbers = rest[:, :players], rest[:, players:-5], rest[:, -5:-3].astype(int)
        return rows, Report(observations, masks, rewards, wins, *numbers.T, *flags)

    def states(self, rows: np.ndarray) -> AnyState:
        """Of one row, or of many."""
        game: _Game = from_words(rows, self._like)
        return game.state

    def _in_few_kernels(self, rows: jax.Array, orders: jax.Array) -> tuple[jax.Array, Any]:
        # A large batch, or a user's agent or game, may have a scatter or a sort.
        small = len(rows) <= min(FEW_GAMES, DEALS_AT_ONCE)
        ours = self._wrapper.packed and not self._opponents.given
        return (one_kernel(self._play) if small and ours else self._play)(rows, orders)

    def _play(self, rows: jax.Array, orders: jax.Array) -> tuple[jax.Array, Any]:
        commands = orders[:, 0]
        rows, _ = _in_parts(self._deal, (rows, orders), commands == DEAL, DEALS_AT_ONCE)
        progress = _Progress(
            learner=orders[:, 1],
            actions=jnp.maximum(commands, WAIT),
            tried=commands,
            rewards=jnp.zeros((len(rows), self._wrapper.num_players), jnp.float32),
            illegal=jnp.zeros(len(rows), bool),
        )
        rows, progress = _in_parts(self._move_on, (rows, progress), commands != WAIT, GAMES_AT_ONCE)
        return rows, jax.vmap(self._results)(from_words(rows, self._like), progress)

    def _deal_one(self, order: jax.Array) -> _Game:
        chance = lax.bitcast_convert_type(order[2:], jnp.uint32)
        none, nothing = jnp.int32(0), jnp.zeros(self._wrapper.num_players, jnp.float32)
        totals = (None, None) if self._wrapper.is_built_in else (none, nothing)
        memories = self._seating.initial_memories(self._wrapper.num_players)
        return _Game(self._wrapper.init(key_from_words(chance)), chance, none, memories, *totals)

    def _deal(self, part: Any, wanted: jax.Array, _: Any) -> tuple[Any, jax.Array]:
        rows, orders = part
        dealt = jax.vmap(to_words)(jax.vmap(self._deal_one)(orders))
        return (jnp.where(wanted[:, None], dealt, rows), orders), jnp.zeros_like(wanted)

    def _move_on(self, part: Any, _: jax.Array, may_leave: Any) -> tuple[Any, jax.Array]:
        rows, progress = part
        games, progress = lax.while_loop(
            lambda carry: self._busy(*carry).sum() > may_leave,
            lambda carry: self._move(*carry),
            (from_words(rows, self._like), progress),
        )
        return (jax.vmap(to_words)(games), progress), self._busy(games, progress)

    def _move(self, games: _Game, progress: _Progress) -> tuple[_Game, _Progress]:
        ordered, asked = progress.actions != WAIT, self._asked(games.state, progress)
        moves = self._seating.moves_now(asked, self._busy(games, progress))
        chance = games.chance + moves[:, None] * np.array([[0, 1]], np.uint32)
        at_random = jax.vmap(self._wrapper.random_action)(key_from_words(chance), games.state)
        asked = jnp.where(moves & ~ordered, asked, NOBODY)
        # Host agents answer between calls, where they can raise, wait for a person and use JAX.
        runs = [
            r for r in self._seating.runs(asked) if not self._seating.agents[r[0]].traits.on_host
        ]
        keys = key_from_words(chance)
        replies, memories = self._seating.act(keys, games.state, runs, at_random, games.memories)
        actions = jnp.where(ordered | ~moves, progress.actions, replies)
        states, rewards, refused = jax.vmap(self._wrapper.play)(games.state, actions)
        illegal = moves & refused
        # An illegal action changes nothing, not even the opponents' later choices.
        chance = jnp.where(illegal[:, None], games.chance, chance)
        refusals = jnp.where(moves & ~illegal, 0, games.refusals + illegal)
        games = games._replace(state=states, chance=chance, refusals=refusals, memories=memories)
        if games.moves is not None and games.returns is not None:
            games = games._replace(
                moves=games.moves + (moves & ~illegal), returns=games.returns + rewards
            )
        return games, progress._replace(
            actions=jnp.full_like(actions, WAIT),
            tried=jnp.where(moves, actions, progress.tried),
            rewards=progress.rewards + rewards,
            illegal=progress.illegal | illegal,
        )

    def _asked(self, states: AnyState, progress: _Progress) -> jax.Array:
        place = (states.current_player - _learner(states, progress)) % self._wrapper.num_players
        return jnp.where(jax.vmap(self._wrapper.status)(states).choices > 1, place - 1, NOBODY)

    def _busy(self, games: _Game, progress: _Progress) -> jax.Array:
        states = games.state
        # An opponent that plays an illegal move would otherwise be asked for ever.
        stopped = jax.vmap(self._wrapper.status)(states).finished | progress.illegal
        stopped |= _is_cut_off(games)
        stopped |= self._seating.on_host(self._asked(states, progress))
        replies = (states.current_player != _learner(states, progress)) & ~stopped
        return (progress.actions != WAIT) | replies

    def _results(self, game: _Game, progress: _Progress) -> tuple[jax.Array, ...]:
        """The small results share an array, because each array costs a transfer."""
        state = game.state
        truncated = state.truncated | _is_cut_off(game) & ~state.terminated
        numbers = jnp.stack([state.current_player, progress.tried])
        flags = jnp.stack([state.terminated, truncated, progress.illegal])
        rest = [progress.rewards, self._wrapper.wins(state, game.returns), numbers, flags]
        observation = self._wrapper.observe(state, _learner(state, progress))
        observation = jnp.asarray(observation, jnp.float32)
        return observation, state.legal_action_mask, jnp.concatenate(rest, dtype=jnp.float32)


def _is_cut_off(game: _Game) -> jax.Array:
    """Whether the adapter ends a game that might otherwise go on for ever."""
    too_long = game.moves is not None and game.moves >= MAX_MOVES
    return (game.refusals >= MOST_REFUSALS) | too_long


def _learner(state: AnyState, progress: _Progress) -> jax.Array:
    return jnp.where(progress.learner == EVERY_SEAT, state.current_player, progress.learner)


def _in_parts(
    work: Callable[[T, jax.Array, Any], tuple[T, jax.Array]], games: T, wanted: jax.Array, size: int
) -> T:
    """Works on the `wanted` games, `size` at a time, until none is left.

    Opponents need three moves on average, but dozens in some game of a large batch.
    `work(part, wanted, may_leave)` returns the part, and which of its games are still wanted. It
    may leave that many unfinished; they are then gathered with others.
    """
    count = len(wanted)

    def on_all(left: _Left) -> _Left:
        return _Left(*work(left.games, left.wanted, 0))

    def on_some(left: _Left) -> _Left:
        # A short last part is filled up with the last game, whose copies are dropped again.
        (chosen,) = jnp.nonzero(left.wanted, size=size, fill_value=count)
        part = jax.tree.map(lambda leaf: leaf.at[chosen].get(mode="clip"), left)
        done = _Left(
            *work(part.games, part.wanted, jnp.where(left.wanted.sum() > size, size // 3, 0))
        )
        return jax.tree.map(lambda old, new: old.at[chosen].set(new, mode="drop"), left, done)

    step = on_some if count > size and not on_gpu() else on_all
    return lax.while_loop(lambda left: left.wanted.any(), step, _Left(games, wanted)).games
