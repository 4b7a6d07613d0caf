"""A user's flax module: written for one game, and batched and checked here."""

import functools
import inspect
import sys
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from powergrid_jax.core.entries import listing, shown
from powergrid_jax.core.game import check_array, described

from ..core.kit import Kit
from ..core.network import Design, Network, Observation, Params


class CustomNetwork(Network):
    def __init__(self, kit: Kit, design: Design) -> None:
        super().__init__(kit.referee, design)
        self._module, self._most_players = _module_for(kit, design), kit.most_players

    def init(self, key: jax.Array) -> Params:
        if nnx := _nnx_for(self._module):  # which has its first weights already
            return nnx.to_pure_dict(nnx.state(self._module, nnx.Param))
        variables = self._module.init(key, self._blank.inputs)
        if others := sorted(set(variables) - {"params"}):
            raise ValueError(
                f"the network {self.design.kind} keeps {listing(others)}, and only params are "
                "trained and saved; LayerNorm can take the place of BatchNorm"
            )
        return variables

    def apply(self, params: Params, observation: Observation) -> tuple[jax.Array, jax.Array]:
        apply = functools.partial(self._apply_to_one, params)
        for _ in observation.allowed.shape[:-1]:
            apply = jax.vmap(apply)
        return apply(observation.inputs)

    @functools.cached_property
    def values_rivals(self) -> bool:
        _, values = jax.eval_shape(self.apply, self.param_shapes, self.observation_shapes)
        return len(values) >= self.referee.num_players

    def _apply_to_one(self, params: Params, inputs: Any) -> tuple[jax.Array, jax.Array]:
        if nnx := _nnx_for(self._module):
            graph, _, *rest = nnx.split(self._module, nnx.Param, ...)
            module: Any = nnx.merge(graph, params, *rest, copy=True)
            outputs = module(inputs)
        else:
            outputs = self._module.apply(params, inputs)

        name, players = f"the network {self.design.kind}", self.referee.num_players
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            raise ValueError(f"{name} must return (logits, value), not {described(outputs)}")
        logits, values = outputs
        check_array(f"the logits of {name}", logits, (self.referee.num_actions,), "number")
        if getattr(values, "shape", None) not in ((), (1,), (players,), (self._most_players,)):
            raise ValueError(
                f"the value of {name} must be one number, or one for each of the {players} "
                f"seats, not {described(values)}"
            )
        return logits.astype(jnp.float32), values.reshape(-1).astype(jnp.float32)


def _nnx_for(module: Any) -> Any:
    """`flax.nnx`, for one of its modules. It is not imported here, as a new JAX can break it."""
    nnx = sys.modules.get("flax.nnx")
    return nnx if nnx and isinstance(module, nnx.Module) else None


def _is_module(module: Any) -> bool:
    return isinstance(module, nn.Module) or bool(_nnx_for(module))


def _module_for(kit: Kit, design: Design) -> Any:
    """A class or a function is called with those of the game's sizes that it asks for."""
    module = design.module
    if not _is_module(module) and callable(module):
        referee, parameters = kit.referee, inspect.signature(module).parameters.values()
        offered = {"env": kit.game, "num_actions": referee.num_actions}
        offered["num_players"] = referee.num_players
        needed = [
            p.name
            for p in parameters
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        if unknown := [name for name in needed if name not in offered]:
            raise ValueError(
                f"the network {design.kind} needs {listing(unknown)}, and can be given only "
                f"{listing(offered)}; give the others defaults, or pass a flax module"
            )
        module = module(**{name: offered[name] for name in needed})
    if not _is_module(module):
        raise ValueError(f"`network` must be a name or a flax module, not {shown(module)}")
    return module
