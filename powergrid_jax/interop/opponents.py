"""The agents that play inside an adapter."""

from collections.abc import Callable, Sequence
from typing import Any

from powergrid_jax._io.entries import shown
from powergrid_jax.core.agent import BaseAgent, FunctionAgent, Traits, name_of
from powergrid_jax.core.game import Game
from powergrid_jax.core.seating import Seating, as_agent
from powergrid_jax.core.wrapper import EnvWrapper

Agents = Callable[..., Any] | Sequence[Callable[..., Any]] | None


class Opponents:
    """Agent 0 sits after the learner, and so on clockwise. Without `agents`, all are random."""

    def __init__(self, game: Any, agents: Agents = None) -> None:
        self.game, self.wrapper, self._agents = game, EnvWrapper(game), agents
        self.given = agents is not None
        listed = _one_for_each(game, agents if self.given else self.wrapper.random_action)
        known = tuple(map(id, listed))
        seated = {key: self._seated(agent) for key, agent in zip(known, listed, strict=True)}
        self.seating = Seating([seated[key] for key in known], list(map(name_of, listed)))
        self.seating.check(self.wrapper)
        built_in = (not self.given) or all(agent.is_built_in for agent in self.seating.agents)
        # A user's agent or game may change, so what was traced for it serves no other environment.
        self.is_built_in = built_in and self.wrapper.is_built_in
        self._identity = (self.wrapper, self.given and tuple(self.seating.agents))

    def _seated(self, agent: Callable[..., Any]) -> BaseAgent:
        if self.given:
            return as_agent(agent, self.wrapper)
        return FunctionAgent(agent, Traits(random=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Opponents) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Opponents, (self.game, self._agents)


def _one_for_each(game: Game, agents: Any) -> list[Callable[..., Any]]:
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
