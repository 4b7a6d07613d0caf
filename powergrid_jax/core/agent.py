"""What an agent is, and the one way to tell what it can do: its `traits`."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState, check_array
from powergrid_jax.core.wrapper import NAN_IN_NETWORK, NOT_A_NUMBER, EnvWrapper

Agent = Callable[[jax.Array, AnyState], jax.Array]


class Traits(NamedTuple):
    random: bool = False  # it plays the game's own random action, which is drawn anyway
    searches: bool = False  # it is costly, and takes `to_move`, false where it need not think
    on_host: bool = False  # it is plain Python
    judges: bool = False  # it has `judge(state)`
    peeks: bool = False  # it sees what is hidden from the players
    remembers: bool = False  # it plays by `step`, with a memory for each of its seats
    away: str = ""  # how this game differs from those that its policy was trained on


class BaseAgent:
    """`agent(key, state)` gives the action of the player to move, in one game."""

    @property
    def traits(self) -> Traits:
        return Traits()

    @property
    def is_built_in(self) -> bool:
        """Whether it runs none of the user's code, so that equal agents always play alike."""
        return False

    def __call__(self, key: jax.Array, state: AnyState, to_move: Any = True) -> jax.Array:
        check_one_game(state)
        action = self.act(key, state, to_move)
        if not isinstance(action, jax.core.Tracer) and action == NOT_A_NUMBER:
            raise ValueError(f"{name_of(self)} cannot choose: {NAN_IN_NETWORK}")
        return action

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        raise NotImplementedError

    def initial_memory(self) -> Any:
        """A seat's at the start of a game. None for an agent that does not remember."""
        return None

    def step(self, key: jax.Array, state: AnyState, memory: Any) -> tuple[jax.Array, Any]:
        """The action, and the mover's next memory. It is for decisions, not for forced moves."""
        return self(key, state), memory

    def judge(self, state: AnyState, memory: Any = None) -> tuple[jax.Array, jax.Array]:
        """The probability of each action, and the value of the game to each seat."""
        raise ValueError("only a trained policy can judge a position")

    @property
    def policy(self) -> Any:
        """The weights and architecture of a trained agent, which can move to other games."""
        raise AttributeError("only a trained agent has a policy")

    def for_game(self, wrapper: EnvWrapper) -> "BaseAgent":
        """An agent that fits several games is made ready for this one."""
        return self

    def raise_failure(self) -> None:
        """After a compiled program: raises what a host agent raised inside it, if anything."""

    def bytes_needed(self, games: int) -> int:
        """A generous estimate of the memory for a move in this many games."""
        return 0


@jax.tree_util.register_static
class FunctionAgent(BaseAgent):
    """A pure function `act(key, state)`. One that takes `to_move` too counts as a search."""

    def __init__(self, function: Callable[..., Any], traits: Traits | None = None) -> None:
        signature = inspect.signature(function)
        self._function, self.__name__ = function, name_of(function)
        self._traits = traits or Traits(searches="to_move" in signature.parameters)
        try:
            signature.bind("key", "state", **self._told(True))
        except TypeError:
            raise ValueError(
                f"the agent {name_of(function)} must take (key, state); mark a plain Python "
                "function of (position, seat, legal) with agents.host_agent"
            ) from None

    @property
    def traits(self) -> Traits:
        return self._traits

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        action = self._function(key, without_key(state), **self._told(to_move))
        check_array(f"the action of {name_of(self._function)}", action, (), "whole number")
        return jnp.asarray(action).astype(jnp.int32)

    def _told(self, to_move: Any) -> dict[str, Any]:
        return {"to_move": to_move} if self._traits.searches else {}


def check_one_game(state: AnyState) -> None:
    if shape := jnp.shape(state.terminated):
        raise ValueError(
            f"an agent plays one game, not a batch of shape {shape}; "
            "use jax.vmap(agent)(keys, states)"
        )


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
