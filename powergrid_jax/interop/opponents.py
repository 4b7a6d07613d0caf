"""The agents that play inside an adapter."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.entries import shown
from powergrid_jax.env import Env
from powergrid_jax.state import State

Agent = Callable[..., jax.Array]
Agents = Agent | Sequence[Agent] | None


class Opponents:
    """A place counts seats clockwise from the learner's. Without `agents`, all play at random."""

    def __init__(self, game: Env, agents: Agents = None) -> None:
        self.game, self.given = game, agents is not None
        listed = _one_for_each(game, agents if self.given else game.random_action)
        # An agent that fills several places runs once. Agents need not be hashable.
        self._agents: dict[int, tuple[Agent, list[int]]] = {}
        for place, agent in enumerate(listed, start=1):
            self._agents.setdefault(id(agent), (agent, []))[1].append(place)
        self._identity = game, self.given and tuple(map(id, listed))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opponents) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def act(self, key: jax.Array, state: State, place: jax.Array) -> jax.Array:
        """The action of the agent in `place`. For place 0 it may be anything."""
        action = jnp.int32(0)
        for agent, places in self._agents.values():
            to_move = _is_among(place, places)
            told = {"to_move": to_move} if _searches(agent) else {}
            action = jnp.where(to_move, _checked(agent(key, state, **told)), action)
        return action

    def must_search(self, state: State, place: jax.Array) -> jax.Array:
        """Whether an agent that takes `to_move` has a choice to make."""
        searchers = [
            p for agent, places in self._agents.values() if _searches(agent) for p in places
        ]
        return _is_among(place, searchers) & (state.num_legal_actions > 1)


def _one_for_each(game: Env, agents: Any) -> list[Agent]:
    others = game.num_players - 1
    listed = list(agents) if isinstance(agents, list | tuple) else [agents]
    for agent in listed:
        if not callable(agent):
            raise ValueError(
                f"opponents: expected functions act(key, state), not {shown(agent)}; "
                "agents.load(name, game) makes one from a name"
            )
    if len(listed) not in (1, others):
        raise ValueError(
            f"opponents: expected one for all other seats, or one for each of the {others}, "
            f"not {len(listed)}"
        )
    return listed * (others // len(listed))


def _searches(agent: Agent) -> bool:
    return "to_move" in inspect.signature(agent).parameters


def _is_among(place: jax.Array, places: Sequence[int]) -> jax.Array:
    return np.int32(sum(1 << member for member in places)) >> place & 1 == 1


def _checked(action: Any) -> jax.Array:
    array = jnp.asarray(action) if isinstance(action, int | np.generic | jax.Array) else None
    if array is None or array.shape or not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(f"an opponent must return one whole number, not {shown(action)}")
    return array.astype(jnp.int32)
