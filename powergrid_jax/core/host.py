"""Agents in plain Python: a rule bot, a person, a language model."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import shown
from powergrid_jax._xla.programs import program
from powergrid_jax.core.agent import BaseAgent, Traits, name_of
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import WAIT, EnvWrapper

Choose = Callable[[Any, int, list[str]], str]


def host_agent(choose: Choose) -> Choose:
    """Marks `choose(position, seat, legal)`, which returns one of the legal names, as an agent.

    It is called once for each of its decisions that has more than one legal action. `position`
    hides what `seat` cannot see.
    """
    if not callable(choose):
        raise ValueError(
            f"host_agent takes a function (position, seat, legal), not {shown(choose)}"
        )

    @functools.wraps(choose, updated=())
    def marked(*arguments: Any, **keywords: Any) -> str:
        return choose(*arguments, **keywords)

    vars(marked)["on_host"] = True
    return marked


class HostAgent(BaseAgent):
    """Such a function, in one game."""

    def __init__(self, choose: Choose, wrapper: EnvWrapper) -> None:
        self._choose, self._wrapper, self.__name__ = choose, wrapper, name_of(choose)
        self._failure: BaseException | None = None

    @functools.cached_property
    def _describe(self) -> Callable[..., Any]:
        return program(_describe, self._wrapper)

    @property
    def traits(self) -> Traits:
        return Traits(on_host=True)

    def for_game(self, wrapper: EnvWrapper) -> "HostAgent":
        return HostAgent(self._choose, wrapper)

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        if isinstance(state.terminated, jax.core.Tracer):
            raise ValueError(
                f"the host agent {name_of(self._choose)} cannot run under jit or vmap; "
                "give it to agents.match or agents.train"
            )
        status = self._wrapper.status(state)
        if status.choices == 1 or status.finished or not to_move:
            return self._wrapper.nth_legal_action(state, 0)
        states = jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], state)
        return jnp.asarray(self.act_where(states, np.ones(1, bool), np.full(1, WAIT))[0])

    def act_where(self, states: AnyState, wanted: Any, others: Any) -> Any:
        """Its actions in the `wanted` games of a batch. The rest get theirs from `others`."""
        batch = states, self._describe(states), wanted, others
        if not isinstance(wanted, jax.core.Tracer):
            return self._answer(*batch)
        like = jax.ShapeDtypeStruct(wanted.shape, jnp.int32)
        return jax.pure_callback(self._answer_a_program, like, *batch, vmap_method="sequential")

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _answer_a_program(self, *batch: Any) -> np.ndarray:
        # JAX would turn an exception into one of its own.
        if self._failure is None:
            try:
                return self._answer(*batch)
            except BaseException as error:
                self._failure = error
        return np.full(len(batch[-1]), WAIT, np.int32)

    def _answer(self, states: AnyState, seen: Any, wanted: Any, others: Any) -> np.ndarray:
        wrapper, names = self._wrapper, self._wrapper.action_names
        actions, games = np.array(others, np.int32), np.flatnonzero(np.asarray(wanted))
        if not len(games):
            return actions
        states, (seats, masks, observations) = jax.device_get((states, seen))
        for game in games:
            state, observation = jax.tree.map(operator.itemgetter(game), (states, observations))
            seat, legal = int(seats[game]), [names[i] for i in np.flatnonzero(masks[game])]
            position = observation or wrapper.position(state, seat)
            answer = self._choose(position, seat, list(legal))
            if not isinstance(answer, str) or answer not in legal:
                raise wrapper.illegal_move(name_of(self._choose), str(answer), state)
            actions[game] = names.index(answer)
        return actions


def _describe(wrapper: EnvWrapper, states: AnyState) -> tuple[jax.Array, jax.Array, dict[str, Any]]:
    """Movers and masks. In a game without `position`, the mover's observation stands for it."""

    def of_one(state: AnyState) -> tuple[jax.Array, jax.Array, dict[str, Any]]:
        seat, game = wrapper.status(state).mover, wrapper.game
        seen = {} if hasattr(game, "position") else {"observation": wrapper.observe(state, seat)}
        return seat, state.legal_action_mask, seen

    return jax.vmap(of_one)(states)
