"""The moves of everybody but the learner. On a CPU, an opponent works only where it is to move."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax import lax

import powergrid_jax as pg

from ..arena.match import load_lineup
from ..core.policy import PolicyAgent
from ..loading import Agent
from ..networks.base import Network
from ..search.batched import Searcher, act_where
from .config import Config
from .league import Scheme


class Opponents:
    def __init__(self, config: Config, env: pg.Env, network: Network, names: Sequence[str]) -> None:
        self._env, self._network, self._scheme = env, network, Scheme(config)
        self._fixed = config.scheme == "fixed"
        self.agents = load_lineup(for_each_seat(names, env) if self._fixed else names, env)
        self.all_random = not self._scheme.slots and set(self.agents) <= {env.random_action}

    def act(
        self,
        keys: jax.Array,
        states: pg.State,
        past: Any,
        members: jax.Array,
        places: jax.Array,
    ) -> jax.Array:
        """An action in each game. Where `places`, counted from the learner, is 0, a random one."""
        actions = jax.vmap(self._env.random_action)(keys, states)
        chooses = (places > 0) & (states.num_legal_actions > 1)
        for agent in dict.fromkeys(self.agents):
            if agent != self._env.random_action:
                wanted = chooses & self._plays([agent], members, places)
                actions = act_where(agent, keys, states, wanted, actions)

        def by_past_policy(slot: jax.Array, actions: jax.Array) -> jax.Array:
            params = jax.tree.map(lambda leaf: leaf[slot], past)
            wanted = chooses & (members == self._scheme.first_past + slot)
            agent = PolicyAgent(self._env, self._network, params, True)
            return act_where(agent, keys, states, wanted, actions)

        if self._scheme.slots:
            actions = lax.fori_loop(0, self._scheme.slots, by_past_policy, actions)
        return actions

    def must_search(self, states: pg.State, members: jax.Array, places: jax.Array) -> jax.Array:
        searchers = [agent for agent in self.agents if isinstance(agent, Searcher)]
        chooses = (places > 0) & (states.num_legal_actions > 1)
        return chooses & self._plays(searchers, members, places)

    def _plays(self, some: Sequence[Agent], members: jax.Array, places: jax.Array) -> jax.Array:
        numbers = np.flatnonzero([agent in some for agent in self.agents]) + 1
        return ((places if self._fixed else members)[:, None] == numbers).any(axis=1)


def for_each_seat(names: Sequence[str], env: pg.Env) -> list[str]:
    seats = env.num_players - 1
    if len(names) not in (1, seats):
        raise ValueError(
            f"--opponents takes one agent or {seats} in a game of {env.num_players} players, "
            f"not {len(names)}"
        )
    return list(names) * (seats // len(names))
