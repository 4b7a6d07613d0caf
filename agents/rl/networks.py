"""A network as an algorithm sees it."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from powergrid_jax._xla.loops import on_gpu

from ..core import network as base
from ..core.machine import has_bfloat16
from ..core.network import Observation, Output, Params
from ..core.policy import Objective, PolicyMetadata
from ..core.spec import GameSpec
from ..networks.agent import PolicyAgent
from .config import Config


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class GameNumber:
    """Marks observations with their game, since a user's module may differ from game to game."""

    number: int


class Network:
    """One set of weights for all the games of a run. `init` and `apply` are pure."""

    def __init__(self, config: Config, specs: Sequence[GameSpec], by_game: Sequence[base.Network]):
        self.config, self.specs, self.by_game = config, specs, by_game

    def init(self, key: jax.Array) -> Params:
        return self.by_game[0].init(key)

    @property
    def param_shapes(self) -> Params:
        return self.by_game[0].param_shapes

    def initial_memory(self) -> Any:
        """A seat's memory at the start of a game, or None for a network without one."""
        return self.by_game[0].initial_memory()

    def apply(self, params: Params, observation: Any, legal_action_mask: Any = None) -> Output:
        """Gives `logits` (masked), `policy`, `values`, `features` and `memory`.

        `observation` is that of a batch or a trajectory, with any first axes. With a
        `legal_action_mask`, it is rows as `agents.record` gives them.
        """
        if legal_action_mask is not None:
            inputs = jax.vmap(self.by_game[0].inputs_for)(observation)
            observation = Observation(inputs, jnp.asarray(legal_action_mask))
        if not isinstance(observation, Observation):
            raise ValueError(
                "network.apply takes the `observation` of a batch or a trajectory, or else "
                "recorded rows and their `legal_action_mask`"
            )
        network = self.by_game[observation.game.number if observation.game else 0]
        if not on_gpu():  # whose own products are quick as they are
            precision = self.config.precision
            halved = has_bfloat16() if precision == "auto" else precision == "bfloat16"
            network = network.for_learning(jnp.bfloat16 if halved else jnp.float32)
        return network.run(network.own_params(params), observation)

    def agent(self, params: Params, game: int = 0, sample: bool = False) -> PolicyAgent:
        network = self.by_game[game]
        return PolicyAgent(
            network.own_params(params), self.specs[game], network, self.metadata, sample
        )

    @functools.cached_property
    def metadata(self) -> PolicyMetadata:
        config, first = self.config, self.by_game[0]
        return PolicyMetadata(
            game_name=self.specs[0].name,
            games=tuple(json.dumps(spec.settings) for spec in self.specs),
            feature_names=first.feature_names,
            action_names=first.wrapper.action_names,
            self_play=config.scheme == "self",
            custom=(*first.architecture.users_parts, *config.custom),
            objective=Objective.of(vars(config)),
        )
