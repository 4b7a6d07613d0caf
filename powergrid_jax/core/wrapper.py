"""Completes any game: it turns away illegal moves, lists the legal ones, and says who won."""

import functools
import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._io.entries import printable, shown
from powergrid_jax._xla.packed import when
from powergrid_jax.core.chance import (
    KeyedState,
    is_key,
    with_new_keys,
    with_our_generator,
    without_key,
)
from powergrid_jax.core.game import AnyState, Game, Start, check_members, state_shapes

WAIT = -1  # not an action, so it changes nothing
NOT_A_NUMBER = -(1 << 20)  # nor is this, which a network chooses when its outputs are NaN
MAX_MOVES = 10_000  # after which a user's game is truncated, since it may have no end
NAN_IN_NETWORK = "its network gave NaN or infinity; look for one in its weights or its observation"
_ROUNDING = 1e-6  # relative: returns that differ by no more are equal


class Status(NamedTuple):
    mover: jax.Array  # int32
    choices: jax.Array  # int32: how many actions are legal
    terminated: jax.Array
    finished: jax.Array  # terminated or truncated


class Move(NamedTuple):
    state: AnyState
    rewards: jax.Array  # float32[seats]: 0 if nothing has changed
    illegal: jax.Array


@jax.tree_util.register_static
class EnvWrapper:
    """Its methods are pure functions of one game. Making one checks the game.

    `start`, if given, takes the place of the game's `init`.
    """

    def __init__(self, game: Game, start: Start | None = None) -> None:
        # A packed game ignores illegal actions itself, and its states and it offer all of the
        # below. The class is asked, since a game around it may pass on attributes but not moves.
        self.packed: bool = getattr(type(game), "is_packed", False)
        check_members(game)
        self.game: Any = game
        self.num_players, self.num_actions = int(game.num_players), int(game.num_actions)
        self._start = start
        self._shapes = None if self.packed and not start else state_shapes(game, start)
        self.is_built_in = self._shapes is None  # so that no code of the user's takes part
        # A game that names no `winners` is won by the highest return, which its caller has to sum.
        self.wins_by_returns = not (self.packed or hasattr(self._shapes, "winners"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvWrapper) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> Any:
        """A user's code may change between calls, so what was compiled for it is not shared."""
        return self.game if self.is_built_in else id(self)

    def is_for(self, game: Any) -> bool:
        """A user's games are not compared, since they may hold arrays."""
        return self.game is game or (self.packed and self.game == game)

    def check_same_game(self, what: str, other: "EnvWrapper") -> None:
        """Refuses what was made for this built-in game, in another of them."""
        if self.packed and other.packed and self.game.game != other.game.game:
            raise ValueError(
                f"{what} belongs to the game {self.game.game}, not to {other.game.game}"
            )

    @functools.cached_property
    def action_names(self) -> tuple[str, ...]:
        return tuple(map(str, getattr(self.game, "action_names", range(self.num_actions))))

    @property
    def shortest_game(self) -> int:
        """In moves: no game from `init` ends sooner."""
        return self.game._shortest_game if self.is_built_in else 1

    def init(self, key: jax.Array) -> AnyState:
        state = (self._start or self.game.init)(key)
        return self._with_fixed_types(self.with_key(key, state))

    def with_key(self, key: jax.Array, state: AnyState) -> AnyState:
        """`state`, with the key for its next step if the game needs one and it has none."""
        if isinstance(self._shapes, KeyedState) and not isinstance(state, KeyedState):
            return KeyedState(state, with_our_generator(jax.random.fold_in(key, 1 << 30)))
        return state

    def step(self, state: AnyState, action: jax.Array) -> AnyState:
        """An illegal action, or any in a finished game, leaves the game as it is."""
        if self.packed:
            return self.game.step(state, action)
        moves = self.is_legal(state, action) & ~self.status(state).finished
        legal = jnp.where(moves, action, self.nth_legal_action(state, 0)).astype(jnp.int32)
        if isinstance(state, KeyedState):
            key, next_key = jax.random.split(state.next_key)
            after = KeyedState(self.game.step(state.game_state, legal, key=key), next_key)
        else:
            after = self.game.step(state, legal)
        return when(moves, self._with_fixed_types(after), state)

    def observe(self, state: AnyState, seat: Any) -> Any:
        return self.game.observe(without_key(state), seat)

    def play(self, state: AnyState, action: jax.Array) -> Move:
        after = self.step(state, action)
        if self.packed:
            return Move(after, after.rewards, after.illegal)
        legal, finished = self.is_legal(state, action), self.status(state).finished
        rewards = jnp.where(legal & ~finished, after.rewards, 0).astype(jnp.float32)
        return Move(after, rewards, ~legal)

    def is_legal(self, state: AnyState, action: jax.Array) -> jax.Array:
        return (state.legal_action_mask & (jnp.arange(self.num_actions) == action)).any()

    def status(self, state: AnyState) -> Status:
        choices = state.num_legal_actions if self.packed else jnp.sum(state.legal_action_mask)
        terminated = jnp.asarray(state.terminated)
        mover = jnp.asarray(state.current_player, jnp.int32)
        return Status(mover, choices.astype(jnp.int32), terminated, terminated | state.truncated)

    def nth_legal_action(self, state: AnyState, n: jax.Array | int) -> jax.Array:
        """The legal action with `n` legal actions before it, or the last."""
        if self.packed:
            return self.game.nth_legal_action(state, n)
        so_far = jnp.cumsum(state.legal_action_mask)
        return jnp.argmax(so_far > jnp.minimum(n, so_far[-1] - 1)).astype(jnp.int32)

    def random_action(self, key: jax.Array, state: AnyState) -> jax.Array:
        if hasattr(self.game, "random_action"):
            return jnp.asarray(self.game.random_action(key, without_key(state)), jnp.int32)
        choices = self.status(state).choices
        return self.nth_legal_action(state, jax.random.randint(key, (), 0, choices))

    def resample_hidden(self, key: jax.Array, state: AnyState) -> AnyState:
        """A game that does not offer this is taken to hide nothing but the keys in its state."""
        redraw = getattr(self.game, "resample_hidden", with_new_keys)
        return self._with_fixed_types(self.with_key(key, redraw(key, without_key(state))))

    def places(self, state: AnyState, returns: jax.Array | None) -> jax.Array:
        """int32[seats], for a finished game: how many seats are ahead. Only a winner has 0.

        `returns`, the sum of each seat's rewards, is needed only if `wins_by_returns`.
        """
        if self.packed:
            return state.places
        if not self.wins_by_returns:
            winners = jnp.asarray(state.winners)
            return ~winners * winners.sum(dtype=jnp.int32).clip(min=1)
        assert returns is not None
        ahead = returns[None, :] - returns[:, None] > _ROUNDING * jnp.abs(returns).max()
        return ahead.sum(axis=1, dtype=jnp.int32)

    def wins(self, state: AnyState, returns: jax.Array | None) -> jax.Array:
        """float32[seats]: the winners share 1. Nobody wins a game that has not terminated."""
        won = self.places(state, returns) == 0 if self.wins_by_returns else state.winners
        won = jnp.asarray(won) & state.terminated
        return (won / won.sum().clip(min=1)).astype(jnp.float32)

    def outcome(self, state: AnyState) -> jax.Array:
        """float32[seats], for a terminated game that names its winners.

        It is (seats * wins - 1) / (seats - 1), which is 1 for a sole winner and 0 for a draw.
        """
        return (self.num_players * self.wins(state, None) - 1) / max(self.num_players - 1, 1)

    def lead(self, returns: jax.Array) -> jax.Array:
        """float32[seats], from -1 to 1: each seat's return less the best other one, squashed.

        A search of a game that `wins_by_returns` seeks this, since it cannot know what the seats
        were paid before. A player alone has only its own return.
        """
        if self.num_players > 1:
            is_own = np.eye(self.num_players, dtype=bool)
            returns -= jnp.where(is_own, -jnp.inf, returns[None]).max(axis=1)
        return jax.nn.soft_sign(returns)

    def position(self, state: AnyState, seat: int) -> Any:
        """What `seat` sees, as plain Python values. For a game that offers `position`."""
        state = without_key(state)
        if "seat" in inspect.signature(self.game.position).parameters:
            return self.game.position(state, seat=seat)
        return self.game.position(state)

    def illegal_move(self, agent: str, move: Any, state: AnyState) -> ValueError:
        """The error to raise. `move` is an index, or whatever a host agent returned."""
        names, seat = self.action_names, int(state.current_player)
        legal = [
            name for name, ok in zip(names, state.legal_action_mask.tolist(), strict=True) if ok
        ]
        move = move.tolist() if hasattr(move, "tolist") else move
        agent = printable(agent)
        if move == NOT_A_NUMBER:
            return ValueError(f"{agent} in seat {seat} cannot choose: {NAN_IN_NETWORK}")
        is_action = type(move) is int and 0 <= move < len(names)
        position = self.position(state, seat) if hasattr(self.game, "position") else state
        if not legal:
            return ValueError(
                f"the game has no legal action, and has not ended\nposition: {position}"
            )
        return ValueError(
            f"{agent} in seat {seat} played an illegal move, "
            f"{shown(names[move] if is_action else move)}\n"
            f"legal moves: {', '.join(legal)}\nposition: {position}"
        )

    def _with_fixed_types(self, state: AnyState) -> AnyState:
        """A loop needs the same types on every pass, which hand-written games seldom keep."""

        def fixed(leaf: Any, like: jax.ShapeDtypeStruct) -> jax.Array:
            return leaf if is_key(like) else lax.convert_element_type(jnp.asarray(leaf), like.dtype)

        return state if self.is_built_in else jax.tree.map(fixed, state, self._shapes)
