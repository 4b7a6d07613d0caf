"""All that the trainer, the arena and the searches know of a game beyond its protocol."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax import render
from powergrid_jax._io.entries import listing, plain, shown
from powergrid_jax.core.game import AnyState, Game, Start
from powergrid_jax.core.wrapper import EnvWrapper

from .imports import qualified_name
from .network import Architecture, Network

Option = bool | int | float | str


class BuiltIn(NamedTuple):
    about: str
    make: Callable[..., Any]  # takes the game, then options with defaults, and returns an agent

    @property
    def options(self) -> dict[str, Option]:
        parameters = list(inspect.signature(self.make).parameters.values())[1:]
        return {p.name: p.default for p in parameters if isinstance(p.default, Option)}


class Sale(NamedTuple):
    """The choices of a bidder."""

    passing: int  # an action
    bids: dict[int, int]  # by amount: the action that bids it, after `GameSpec.before_bid`


class StatsCollector(Protocol):
    """Follows a batch of games, for an analysis of how they were played."""

    def watch(self, before: AnyState, after: AnyState) -> jax.Array:
        """What to note of a move. It stays on the device until a block of moves is read."""

    def note(self, actions: np.ndarray, watched: np.ndarray) -> None: ...

    def ledger(self, last_states: AnyState) -> Any:
        """The statistics so far: a named tuple of arrays, with a row for each game."""


class Analysis(Protocol):
    """What the ledger of a StatsCollector says about each agent."""

    def overview(self, name: str) -> Mapping[str, Any]:
        """The columns that this analysis adds to the report's first table."""

    def add_sections(self, report: Any) -> None: ...


@jax.tree_util.register_static
class GameSpec:
    """This class serves any game. A game's own folder supplies a subclass that knows more.

    Methods that take a state are pure functions of one game. P: seats.
    """

    game_name: ClassVar[str] = ""  # of a built-in game, in files and flags
    make: ClassVar[Callable[..., Game]]  # a built-in game, from its settings
    agents: ClassVar[Mapping[str, BuiltIn]] = {}  # beside those that play any game
    other_champions: ClassVar[Mapping[str, str]] = {}  # by name: what each is
    former_champions: ClassVar[Mapping[int, str]] = {}  # of those, by the version of the names
    usual_rival: ClassVar[str] = "random"  # to measure a new policy against
    # A run is evaluated against these. From weak to strong, so that one of them tells any two
    # policies apart.
    eval_opponents: ClassVar[Sequence[str]] = ("random",)
    networks: ClassVar[Sequence[str]] = ("flat",)  # the first is the default
    options: ClassVar[Sequence[str]] = ()  # that `variant` takes
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # of the trainer's settings
    has_rounds: ClassVar[bool] = False
    has_shaping: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_static(cls)

    def __init__(self, game: Game) -> None:
        self.game: Any = game
        self.wrapper = EnvWrapper(game)
        self.is_built_in = self.wrapper.is_built_in

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GameSpec) and self.wrapper == other.wrapper

    def __hash__(self) -> int:
        return hash(self.wrapper)

    # Which game it is

    @property
    def name(self) -> str:
        return self.game_name or qualified_name(self.game)

    @property
    def settings(self) -> dict[str, Any]:
        """The game's options as files hold them, in the types of JSON."""
        settings = plain(getattr(self.game, "settings", {}))
        return json.loads(json.dumps(settings, default=repr)) if isinstance(settings, dict) else {}

    @property
    def most_players(self) -> int:
        """The most seats that a network may give values for."""
        return self.wrapper.num_players

    def describe(self) -> str:
        return f"{type(self.game).__name__}, with {self.wrapper.num_players} players"

    def variant(self, **changes: Any) -> Game:
        raise ValueError(f"{self.name} has no {listing(changes)} to change; pass a list of games")

    def differences(self, home: Mapping[str, Any]) -> dict[str, Any]:
        """The options in `home`, a policy's own game, that play differently from this game's."""
        return {key: value for key, value in home.items() if self.settings.get(key) != value}

    def observed_as(self, home: Mapping[str, Any]) -> "GameSpec":
        """This game, with the kind of observation that the settings `home` give."""
        observation = home.get("observation", "full")
        if "observation" not in self.options or observation == self.game.settings["observation"]:
            return self
        return type(self)(self.variant(observation=observation))

    # Training

    def training_defaults(self) -> dict[str, Any]:
        """The settings that replace the flags' defaults. These were chosen on connect four."""
        return {
            "total_steps": 20_000_000,
            "rollout_length": 32,
            "keep": 1.0,
            "epochs": 3,
            "learning_rate": 3e-3,
            "gae_lambda": 0.9,
            "entropy_coef": 0.1,
        }

    def network(self, architecture: Architecture) -> Network:
        """Builds one of the `networks` that only this game has."""
        raise ValueError(
            f"unknown `network` {architecture.kind!r} for {self.describe()}; "
            f"valid choices: {listing(self.networks)}, or your own as module:Name"
        )

    def champion(self) -> Path:
        raise ValueError(f"there is no champion for {self.name}; name a policy")

    def other_champion(self, name: str) -> Path:
        """The file of one of the `other_champions`."""
        raise NotImplementedError

    def potential(self, state: AnyState) -> jax.Array:
        """float32[P]: a first guess at the values, for shaping."""
        return jnp.zeros(self.wrapper.num_players, jnp.float32)

    def margin(self, state: AnyState) -> jax.Array:
        """float32[P], for a terminated game: by how much each seat won or lost."""
        return jnp.zeros(self.wrapper.num_players, jnp.float32)

    def first_steps(self) -> np.ndarray:
        """int[actions]: what begins each action, for a network that cannot play it whole."""
        return np.arange(self.wrapper.num_actions)

    # Search

    def result(self, state: AnyState) -> jax.Array:
        """float32[P], from -1 to 1: what a terminated game is worth to a search.

        A game that is won by returns has `wrapper.lead` in the place of this and `heuristic`.
        """
        return self.wrapper.outcome(state)

    def heuristic(self, state: AnyState) -> jax.Array:
        """Like `result`, but for any state."""
        return jnp.where(state.terminated, self.result(state), 0.0)

    @property
    def most_choices(self) -> int:
        """The most legal actions that a search need look at."""
        return self.wrapper.num_actions

    @property
    def one_move_reveals(self) -> bool:
        """Whether the heuristic, one move on, can depend on something hidden."""
        return True

    # Advice

    def legal_moves(self, state: AnyState) -> dict[int, str]:
        """By action: the move in words. For a state that is not traced."""
        legal = np.flatnonzero(state.legal_action_mask).tolist()
        if not self.is_built_in:
            return {action: self.wrapper.action_names[action] for action in legal}
        return dict(zip(legal, render.legal_moves(state).values(), strict=True))

    def sale(self, state: AnyState) -> Sale | None:
        """For a state that is not traced, if the mover may either bid or pass."""
        return None

    def before_bid(self, state: AnyState, amount: Any) -> AnyState:
        """The state in which the action of `Sale.bids` bids this amount. With 0 it is `state`."""
        return state

    # The arena

    def starting_with(self, start: Start | None) -> Self:
        """The same game, with any `start` in the place of its `init`."""
        if start is None:
            return self
        if not callable(start):
            raise ValueError(f"`start` must be a function of a key, not {shown(start)}")
        spec = copy.copy(self)
        spec.wrapper, spec.is_built_in = EnvWrapper(self.game, start), False
        return spec

    def rounds(self, state: AnyState) -> jax.Array:
        """int32: the rounds that have begun, apart from one that a truncation cut off."""
        return jnp.int32(0)

    def details(self, state: AnyState) -> dict[str, jax.Array]:
        """int32[P] each: what to keep of a finished game, beside the places."""
        return {}

    def stats_collector(self, first_states: AnyState, count: int) -> StatsCollector:
        """A collector of statistics for the first `count` games of a batch."""
        raise ValueError(f"the games of {self.name} cannot be analysed")

    def analysis(
        self, results: Any, ledger: Mapping[str, np.ndarray], names: Sequence[str]
    ) -> Analysis:
        raise NotImplementedError

    @property
    def save_game(self) -> Callable[..., None]:
        """A function like `powergrid_jax.save_game`."""
        raise ValueError(f"the games of {self.name} cannot be saved")
