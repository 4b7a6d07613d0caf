"""What the environments of the built-in games have in common."""

import functools
from collections.abc import Hashable, Mapping
from types import ModuleType
from typing import Any, ClassVar, Generic, TypeVar

import jax
import numpy as np

from powergrid_jax._io.entries import plain, shown
from powergrid_jax._xla.states import as_index, index_below

StateT = TypeVar("StateT", bound=Any)


class BuiltInEnv(Generic[StateT]):
    """A game, from its `make`. It holds no state.

    The methods that take a key, an action or a seat are pure functions of one game, to be batched
    with `jax.vmap`. Those for set-ups, positions, results and pictures work on Python's values.
    """

    game: ClassVar[str]
    """Its name in files and flags."""
    is_packed = True
    """It tells code for any game that `step` ignores illegal actions and has no scatter or sort."""
    _engine: ModuleType
    _observations: ModuleType

    def __init__(self, rules: Any, reward: Hashable, settings: Mapping[str, Any]) -> None:
        self._rules, self._reward, self._settings = rules, reward, settings
        self._identity = rules, reward, settings["observation"]

    def __eq__(self, other: object) -> bool:
        """Whether both are the same game, however their arguments and files were spelt."""
        return isinstance(other, BuiltInEnv) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `make` for this game, fit for JSON. A user's board is there in full."""
        return plain(self._settings)

    @property
    def num_players(self) -> int:
        """How many seats there are."""
        return self._rules.num_players

    @property
    def board_name(self) -> str:
        """Such as "germany"."""
        return self._rules.board.name

    @functools.cached_property
    def action_names(self) -> tuple[str, ...]:
        """A name for each action. An action is an index into these."""
        return tuple(self._rules.action_meanings)

    @functools.cached_property
    def action_meanings(self) -> tuple[Any, ...]:
        """For each action: its `kind`, and the plant, city, route or card that it is about."""
        return tuple(self._rules.action_meanings.values())

    @property
    def num_actions(self) -> int:
        """How many actions there are, legal or not."""
        return len(self.action_names)

    @functools.cached_property
    def observation_names(self) -> tuple[str, ...]:
        """A name for each number that `observe` returns."""
        return self._observations.feature_names(
            self._settings["observation"], self._rules, self._shapes
        )

    @property
    def observation_size(self) -> int:
        """How many numbers `observe` returns."""
        return len(self.observation_names)

    def init(self, key: jax.Array) -> StateT:
        """A new game. It holds all its chance, so `step` needs no key."""
        return self._engine.init(self._rules, self._reward, key)

    def observe(self, state: StateT, seat: jax.Array | int) -> jax.Array:
        """float32[observation_size]: what `seat` sees. A traced seat out of range is clipped."""
        table, observer = self._one_game(state)._table, index_below("seat", seat, self.num_players)
        name = self._settings["observation"]
        return self._observations.observe(name, self._rules, table, observer)

    def random_action(self, key: jax.Array, state: StateT) -> jax.Array:
        """One of the legal actions, each equally likely."""
        return self._engine.random_action(key, self._one_game(state))

    def nth_legal_action(self, state: StateT, n: jax.Array | int) -> jax.Array:
        """The legal action with `n` legal actions before it, or the last. Cheap, for search."""
        return self._engine.nth_legal_action(self._one_game(state), as_index("n", n))

    def resample_hidden(self, key: jax.Array, state: StateT) -> StateT:
        """The same table, with a fresh draw of all that the player to move cannot see.

        The result does not depend on what was hidden, so a search from it cannot cheat.
        """
        return self._engine.resample_hidden(key, self._one_game(state))

    def winners(self, state: StateT) -> list[int]:
        """The seats in first place. Empty unless the game has terminated."""
        return [int(seat) for seat in np.flatnonzero(self._one_game(state).winners)]

    @functools.cached_property
    def _shapes(self) -> Any:
        return jax.eval_shape(lambda: self.init(jax.random.key(0)))._table

    def _listed(self, settings: Mapping[str, Any]) -> str:
        arguments = {key: repr(value) for key, value in settings.items()}
        if not isinstance(settings["board"], str):
            arguments["board"] = f"{{'name': {self.board_name!r}, ...}}"
        return ", ".join(f"{key}={value}" for key, value in arguments.items())

    def _one_game(self, state: StateT) -> StateT:
        if not isinstance(state, self._engine.State):
            raise ValueError(f"expected a State of {self.game}, not {shown(state)}")
        if state._rules is not self._rules and state._rules != self._rules:
            raise ValueError(f"this state comes from another game than {self!r}")
        if shape := np.shape(state.illegal):
            raise ValueError(f"expected one game, not a batch of shape {shape}; use jax.vmap")
        return state
