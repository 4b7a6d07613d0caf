"""What every network does: observe a game, weigh its choices, and value the seats."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import shown
from powergrid_jax.core.chance import key_from_seed, without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import EnvWrapper

from .imports import imported, qualified_name

Params: TypeAlias = Any  # a tree of arrays, in a form that the network chooses
Observe: TypeAlias = Callable[[AnyState, jax.Array], Any]

NOT_ALLOWED = -1e8  # finite, so that entropies and gradients stay finite too


class Observation(NamedTuple):
    """What a network reads. K is the number of choices that it weighs."""

    inputs: Any  # a tree of arrays
    allowed: jax.Array  # bool[K]
    memory: Any = None  # the observer's, for a network that has one
    game: Any = None  # in a run of several games, which one; it holds no array


class Output(NamedTuple):
    """What a network makes of observations."""

    logits: jax.Array  # float32[..., K]
    values: jax.Array  # float32[..., 1 or at least the seats]: from the observer on
    features: Any = None  # float32[..., width]: a built-in network's last hidden layer
    memory: Any = None  # the observer's next, for a network that has one

    @property
    def policy(self) -> Any:
        """A `distrax.Categorical` over the choices."""
        import distrax  # late, since it takes seconds, and playing does without it

        return distrax.Categorical(self.logits)


class Layers(NamedTuple):
    """The hidden layers of a built-in network."""

    hidden: tuple[int, ...]
    activation: str
    shared_trunk: bool


@dataclasses.dataclass(frozen=True)
class Architecture:
    """Which network it is, and what it observes. This does not depend on the game."""

    kind: str  # a built-in network, or the user's as module:Name
    layers: Layers | None = None
    module: Any = None  # the user's, or what makes it
    observe: Observe | str = ""  # a function, or a method of the game by name; "" for `observe`

    @property
    def names(self) -> dict[str, str]:
        """The names of the network and its observation, as files hold them."""
        observe = self.observe if isinstance(self.observe, str) else qualified_name(self.observe)
        return {"network": self.kind, "observe": observe}

    @property
    def users_parts(self) -> list[str]:
        return [part for part, name in self.names.items() if is_users(name)]

    @property
    def missing(self) -> dict[str, str]:
        """The user's parts that a file has named, and whose code has not been given again."""
        given = {"network": self.module is not None, "observe": callable(self.observe)}
        return {part: self.names[part] for part in self.users_parts if not given[part]}


def are_numbers(logits: jax.Array) -> jax.Array:
    """Along the last axis: whether none is NaN or infinitely large. Minus infinity is a mask."""
    return (logits < jnp.inf).all(axis=-1)


def num_bytes(shapes: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))


def is_users(name: str) -> bool:
    """Whether a network or an observation, as files name it, is the user's code."""
    return ":" in name


def read_network(network: Any) -> tuple[str, Any]:
    """A network's name as files hold it, and the user's module or None."""
    if not isinstance(network, str):
        return qualified_name(network), network
    return network, imported(network) if is_users(network) else None


def read_observe(observe: Any, wrappers: Sequence[EnvWrapper]) -> Observe | str:
    """A method of a game is kept by name, so that it serves other games, and a file can hold it."""
    if isinstance(observe, str):
        observe = imported(observe) if is_users(observe) else observe
    elif not callable(observe):
        raise ValueError(f"`observe` must be a function (state, seat), not {shown(observe)}")
    elif any(wrapper.is_for(getattr(observe, "__self__", None)) for wrapper in wrappers):
        observe = observe.__name__ if observe.__name__.startswith("observe") else observe
    return "" if observe == "observe" else observe


class Network:
    """An architecture, built for one game. Its methods are pure."""

    fits_one_kernel = False  # whether `observe` does
    has_memory = False

    def __init__(self, wrapper: EnvWrapper, architecture: Architecture) -> None:
        self.wrapper, self.architecture = wrapper, architecture

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> Any:
        """A user's code may change between calls, so what was compiled for it is not shared."""
        return id(self) if self.architecture.users_parts else (self.wrapper, self.architecture)

    @property
    def is_built_in(self) -> bool:
        return self.wrapper.is_built_in and not self.architecture.users_parts

    def observe(self, state: AnyState, seat: jax.Array) -> tuple[Observation, jax.Array]:
        """What `seat` sees, and int32[K]: the action that each choice stands for."""
        actions = jnp.arange(self.wrapper.num_actions, dtype=jnp.int32)
        inputs = self.inputs_for(self._observer(state, seat))
        return Observation(inputs, state.legal_action_mask), actions

    def observe_all(self, state: AnyState, seat: jax.Array) -> tuple[Observation, jax.Array]:
        """`observe` for matches, where a network may weigh more choices than in training."""
        return self.observe(state, seat)

    def inputs_for(self, seen: Any) -> Any:
        """What the network reads, if `seen` is what the game's or the user's `observe` returned."""
        return seen

    def init(self, key: jax.Array) -> Params:
        raise NotImplementedError

    def initial_memory(self) -> Any:
        """A seat's memory at the start of a game, or None for a network without one."""
        return None

    def apply(self, params: Params, observation: Observation) -> Output:
        """Runs the network. The logits are not masked yet."""
        raise NotImplementedError

    def for_learning(self, factors: Any) -> "Network":
        """For the trainer on a CPU: the same weights, multiplied as numbers of this type."""
        return self

    def run(self, params: Params, observation: Observation) -> Output:
        """What `apply` gives, with the logits masked."""
        output = self.apply(params, observation)
        return output._replace(logits=jnp.where(observation.allowed, output.logits, NOT_ALLOWED))

    def own_values(self, params: Params, state: AnyState, memories: Any = None) -> jax.Array:
        """float32[seats]: the value of one game to each seat, as it sees and remembers it."""

        def value(seat: jax.Array, memory: Any) -> jax.Array:
            seen, _ = self.observe(state, seat)
            return self.apply(params, seen._replace(memory=memory)).values[0]

        return jax.vmap(value)(jnp.arange(self.wrapper.num_players), memories)

    def own_params(self, params: Params) -> Params:
        """`params`, without the entries that an algorithm has added."""
        return {name: params[name] for name in self.param_shapes}

    @property
    def values_rivals(self) -> bool:
        return True

    def check_seeds(self) -> None:
        """Refuses a network whose first weights are the same for every seed."""

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the observation's features, if they have any."""
        if self.architecture.observe:
            return ()
        return tuple(getattr(self.wrapper.game, "observation_names", ()))

    def incompatibility(self, feature_names: tuple[str, ...], action_names: tuple[str, ...]) -> str:
        """Why a policy that learned these features and actions cannot play here, if so."""
        return ""

    @functools.cached_property
    def observation_shapes(self) -> Observation:
        def first() -> Observation:
            seen, _ = self.observe(self.wrapper.init(key_from_seed(0)), jnp.int32(0))
            return seen._replace(memory=self.initial_memory())

        return jax.eval_shape(first)

    @functools.cached_property
    def param_shapes(self) -> Params:
        return jax.eval_shape(lambda: self.init(key_from_seed(0)))

    @property
    def _blank(self) -> Observation:
        return jax.tree.map(jnp.zeros_like, self.observation_shapes)

    def _observer(self, state: AnyState, seat: jax.Array) -> Any:
        observe, game = self.architecture.observe or "observe", self.wrapper.game
        if isinstance(observe, str):
            if not (observe.startswith("observe") and hasattr(game, observe)):
                raise ValueError(f"`observe`: the game offers no observation {observe!r}")
            observe = getattr(game, observe)
        seen = observe(without_key(state), seat)
        leaves = jax.tree.leaves(seen)
        if not leaves or any(isinstance(leaf, str | bytes) for leaf in leaves):
            raise ValueError(f"observe must return arrays, or a tree of them, not {shown(seen)}")
        return jax.tree.map(jnp.asarray, seen)
