"""Completes any game: it turns away illegal moves, lists the legal ones, and says who won."""

import functools
import inspect
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.entries import shown
from powergrid_jax.core.game import AnyState, Game, Start, check_members, state_shapes
from powergrid_jax.core.packed import when

WAIT = -1  # not an action, so it changes nothing


class Status(NamedTuple):
    mover: jax.Array  # int32
    choices: jax.Array  # int32: how many actions are legal
    terminated: jax.Array
    finished: jax.Array  # terminated or truncated


class Move(NamedTuple):
    state: AnyState
    rewards: jax.Array  # float32[seats]: 0 if nothing has changed
    illegal: jax.Array


class Referee:
    """Its methods are pure functions of one game. Making one checks the game.

    `start`, if given, takes the place of the game's `init`.
    """

    def __init__(self, game: Game, start: Start | None = None) -> None:
        # A packed game ignores illegal actions itself, and its states and it offer all of the
        # below. The class is asked, since a user's wrapper may pass on attributes but not moves.
        self.packed: bool = getattr(type(game), "is_packed", False)
        check_members(game)
        self.game: Any = game
        self.num_players, self.num_actions = int(game.num_players), int(game.num_actions)
        self._start = start
        self._shapes = None if self.packed and not start else state_shapes(game, start)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Referee) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> Any:
        """A user's code may change between calls, so what was compiled for it is not shared."""
        return self.game if self._shapes is None else id(self)

    def is_for(self, game: Any) -> bool:
        """A user's games are not compared, since they may hold arrays."""
        return self.game is game or (self.packed and self.game == game)

    def check_same_game(self, what: str, other: "Referee") -> None:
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
        return self.game._shortest_game if self._shapes is None else 1

    def init(self, key: jax.Array) -> AnyState:
        return self._with_fixed_types((self._start or self.game.init)(key))

    def step(self, state: AnyState, action: jax.Array) -> AnyState:
        """An illegal action, or any in a finished game, leaves the game as it is."""
        if self.packed:
            return self.game.step(state, action)
        moves = self.is_legal(state, action) & ~self.status(state).finished
        legal = jnp.where(moves, action, self.nth_legal_action(state, 0)).astype(jnp.int32)
        return when(moves, self._with_fixed_types(self.game.step(state, legal)), state)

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
            return jnp.asarray(self.game.random_action(key, state), jnp.int32)
        choices = self.status(state).choices
        return self.nth_legal_action(state, jax.random.randint(key, (), 0, choices))

    def resample_hidden(self, key: jax.Array, state: AnyState) -> AnyState:
        """A game that does not offer this is taken to hide nothing."""
        if hasattr(self.game, "resample_hidden"):
            return self._with_fixed_types(self.game.resample_hidden(key, state))
        return state

    def places(self, state: AnyState) -> jax.Array:
        """int32[seats], for a finished game: how many seats are ahead."""
        if self.packed:
            return state.places
        merit = jnp.asarray(state.winners if hasattr(state, "winners") else state.rewards)
        return (merit[None, :] > merit[:, None]).sum(axis=1, dtype=jnp.int32)

    def wins(self, state: AnyState) -> jax.Array:
        """float32[seats]: the winners share 1. Nobody wins a game that has not terminated."""
        won = state.winners if hasattr(state, "winners") else self.places(state) == 0
        won = jnp.asarray(won) & state.terminated
        return (won / won.sum().clip(min=1)).astype(jnp.float32)

    def outcome(self, state: AnyState) -> jax.Array:
        """float32[seats], for a terminated game: (seats * wins - 1) / (seats - 1).

        That is 1 for a sole winner and 0 for a draw. A player alone gets its last reward, squashed.
        """
        if self.num_players == 1:
            return jnp.tanh(jnp.asarray(state.rewards, jnp.float32))
        return (self.num_players * self.wins(state) - 1) / (self.num_players - 1)

    def position(self, state: AnyState, seat: int) -> Any:
        """What `seat` sees, as plain Python values. For a game that offers `position`."""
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
            is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
            return leaf if is_key else lax.convert_element_type(jnp.asarray(leaf), like.dtype)

        return state if self._shapes is None else jax.tree.map(fixed, state, self._shapes)
