"""Lets each of several agents move in the games of a batch where it is its turn.

The trainer, the arena and the adapters all seat their agents with this.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import shown
from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.masked_vmap import in_blocks
from powergrid_jax.core.agent import BaseAgent, FunctionAgent, Traits
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.host import HostAgent
from powergrid_jax.core.wrapper import EnvWrapper

NOBODY = -1
_BLOCK = 128  # games; fewer waste time on starting kernels, more on idle games

Memories = dict[int, Any]  # by the number of each agent that remembers: [games, seats, ...]
# From keys, states and which of them are wanted, to actions. The others' may be anything.
BatchAct = Callable[[jax.Array, AnyState, jax.Array], jax.Array]


def as_agent(agent: Any, wrapper: EnvWrapper) -> BaseAgent:
    """From any function that users may give as an agent."""
    if isinstance(agent, BaseAgent):
        return agent.for_game(wrapper)
    if not callable(agent):
        raise ValueError(f"an agent is a function act(key, state), not {shown(agent)}")
    if getattr(agent, "on_host", False):
        return HostAgent(agent, wrapper)
    if wrapper.is_for(getattr(agent, "__self__", None)) and agent.__name__ == "random_action":
        return FunctionAgent(agent, Traits(random=True))
    return FunctionAgent(agent)


def act_where(agent: BaseAgent, keys: jax.Array, states: AnyState, wanted: Any, others: Any) -> Any:
    """One agent's actions in the `wanted` games. The rest get theirs from `others`."""
    if isinstance(agent, HostAgent):
        return agent.act_where(states, wanted, others)
    act = jax.vmap(lambda key, state, to_move: agent(key, state, to_move))
    # A search gathers its games itself, and a GPU takes as long for some games as for all.
    if agent.traits.searches or on_gpu():
        return jnp.where(wanted, act(keys, states, wanted), others)
    size = _BLOCK if len(wanted) > 4 * _BLOCK else _BLOCK // 2
    return act_in_blocks(act, size, keys, states, wanted, others)


def step_where(
    agent: BaseAgent, keys: jax.Array, states: AnyState, wanted: Any, others: Any, memories: Any
) -> tuple[jax.Array, Any]:
    """`act_where` for an agent that remembers. `memories` go by game and seat, before and after."""

    def in_one_game(key: jax.Array, state: AnyState, wanted: jax.Array, memories: Any) -> Any:
        action, memory = agent.step(key, state, memory_of(memories, state.current_player))
        return action, with_memory(memories, state.current_player, memory, wanted)

    actions, memories = jax.vmap(in_one_game)(keys, states, wanted, memories)
    return jnp.where(wanted, actions, others), memories


def for_all(memory: Any, *shape: int) -> Any:
    """A copy of `memory` for each game, or each game and seat."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (*shape, *leaf.shape)), memory)


def memory_of(memories: Any, seat: jax.Array) -> Any:
    """In one game."""
    return jax.tree.map(lambda by_seat: by_seat[seat], memories)


def with_memory(memories: Any, seat: jax.Array, memory: Any, wanted: jax.Array) -> Any:
    """One game's `memories`, with that of `seat` replaced if that is `wanted`."""

    def replaced(by_seat: jax.Array, new: jax.Array) -> jax.Array:
        here = wanted & (jnp.arange(len(by_seat)) == seat)
        return jnp.where(here.reshape(-1, *[1] * new.ndim), new[None], by_seat)

    return jax.tree.map(replaced, memories, memory)


def act_in_blocks(
    act: BatchAct, size: int, keys: jax.Array, states: AnyState, wanted: Any, others: Any
) -> jax.Array:
    """Calls `act` on the `wanted` games, `size` at a time. The rest get theirs from `others`."""
    return in_blocks(lambda given, asked: act(*given, asked), size, (keys, states), wanted, others)


class Seating:
    """Numbered agents. `asked` is int[games]: which of them has to choose, or NOBODY.

    The methods take NumPy's arrays on the host, as well as traced ones.
    """

    def __init__(self, agents: Sequence[BaseAgent], names: Sequence[str]) -> None:
        self.agents, self.names = list(agents), list(names)
        # An agent that has several numbers runs once.
        self._numbers: dict[BaseAgent, list[int]] = {}
        for number, agent in enumerate(self.agents):
            self._numbers.setdefault(agent, []).append(number)

    @property
    def distinct(self) -> list[BaseAgent]:
        return list(self._numbers)

    def initial_memories(self, *shape: int) -> Memories:
        remembering = (
            (a, numbers[0]) for a, numbers in self._numbers.items() if a.traits.remembers
        )
        return {number: for_all(agent.initial_memory(), *shape) for agent, number in remembering}

    def act(
        self,
        keys: Any,
        states: AnyState,
        runs: Iterable[tuple[int, Any]],
        at_random: Any,
        memories: Memories,
        run: Callable[..., Any] = lambda function, *arguments: function(*arguments),
    ) -> tuple[Any, Memories]:
        """An action for each game. `at_random` serves where none of the `runs` is asked.

        `run(function, agent, ...)` makes each call, and may compile it.
        """
        actions, memories = at_random, dict(memories)
        for number, wanted in runs:
            batch = self.agents[number], keys, states, wanted, actions
            if number in memories:
                actions, memories[number] = run(step_where, *batch, memories[number])
            else:
                actions = run(act_where, *batch)
        return actions, memories

    def runs(self, asked: Any) -> Iterator[tuple[int, Any]]:
        """The agents that may have work to do, each by its first number, with where it is asked."""
        for agent, numbers in self._numbers.items():
            wanted = _is_among(asked, numbers)
            idle = isinstance(wanted, np.ndarray) and not wanted.any()
            if not (idle or agent.traits.random):
                yield numbers[0], wanted

    def searches(self, asked: Any) -> Any:
        return _is_among(asked, [n for n, a in enumerate(self.agents) if a.traits.searches])

    def on_host(self, asked: Any) -> Any:
        return _is_among(asked, [n for n, a in enumerate(self.agents) if a.traits.on_host])

    def moves_now(self, asked: Any, busy: Any) -> Any:
        """A search takes as long for one game as for dozens, so it waits for all `busy` games."""
        searches = self.searches(asked)
        return busy & ~(searches & (busy & ~searches).any())

    def check(self, wrapper: EnvWrapper) -> None:
        """Traces each agent, so that a mistake shows before anything compiles."""
        for agent in self._numbers:
            if isinstance(agent, FunctionAgent) and not agent.traits.random:
                key = jax.eval_shape(key_from_seed, 0)
                jax.eval_shape(agent, key, jax.eval_shape(wrapper.init, key))

    def raise_failure(self) -> None:
        for agent in self._numbers:
            agent.raise_failure()


def _is_among(asked: Any, numbers: Sequence[int]) -> Any:
    return (asked[..., None] == np.array(numbers, np.int32, ndmin=asked.ndim + 1)).any(axis=-1)
