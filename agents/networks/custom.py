"""A user's flax module: written for one game, and batched and checked here."""

import functools
import inspect
import sys
from typing import Any

import flax.errors
import flax.linen as nn
import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import listing, shown
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import check_array, described

from ..core.network import Architecture, Network, Observation, Output, Params
from ..core.spec import GameSpec
from ..core.tensorfiles import by_name

_USE_LAYER_NORM = "only parameters are trained and saved. LayerNorm can take the place of BatchNorm"
_NO_DROPOUT = "a policy must give the same odds when it plays and when it learns, so no Dropout"


class CustomNetwork(Network):
    def __init__(self, spec: GameSpec, architecture: Architecture) -> None:
        super().__init__(spec.wrapper, architecture)
        self._name, self._most_players = f"the network {architecture.kind}", spec.most_players
        self._spec, self._takes_rngs = spec, "rngs" in _parameters(architecture.module)
        self._module = _module_for(spec, architecture, key_from_seed(0))
        self.has_memory = hasattr(self._module, "initial_memory")

    def init(self, key: jax.Array) -> Params:
        if nnx := _nnx_for(self._module):
            module = (
                _module_for(self._spec, self.architecture, key)
                if self._takes_rngs
                else self._module
            )
            return nnx.to_pure_dict(nnx.state(module, nnx.Param))
        self._check_call()
        variables = self._module.init(key, *self._arguments(self._blank))
        if others := sorted(set(variables) - {"params"}):
            raise ValueError(f"{self._name} keeps {listing(others)}, and {_USE_LAYER_NORM}")
        return variables

    def check_seeds(self) -> None:
        if _nnx_for(self._module) and not self._takes_rngs:
            raise ValueError(
                f"{self._name} brings its own first weights, so all of `num_seeds` would start "
                "alike; pass its class, with a parameter called rngs"
            )

    def initial_memory(self) -> Any:
        if not self.has_memory:
            return None
        module = self._module
        first = (
            module.initial_memory()
            if _nnx_for(module)
            else module.apply({}, method="initial_memory")
        )
        if not jax.tree.leaves(first):
            raise ValueError(
                f"initial_memory of {self._name} must return arrays, not {shown(first)}"
            )
        return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.asarray(leaf).dtype), first)

    def apply(self, params: Params, observation: Observation) -> Output:
        apply = functools.partial(self._apply_to_one, params)
        for _ in observation.allowed.shape[:-1]:
            apply = jax.vmap(apply)
        return apply(observation)

    @functools.cached_property
    def values_rivals(self) -> bool:
        output = jax.eval_shape(self.apply, self.param_shapes, self.observation_shapes)
        return len(output.values) >= self.wrapper.num_players

    def _apply_to_one(self, params: Params, observation: Observation) -> Output:
        self._check_call()
        apply = self._apply_nnx if _nnx_for(self._module) else self._apply_linen
        outputs = apply(params, *self._arguments(observation))
        name, players = self._name, self.wrapper.num_players
        if not isinstance(outputs, tuple | list) or len(outputs) != 2 + self.has_memory:
            wanted = "(logits, value, memory)" if self.has_memory else "(logits, value)"
            raise ValueError(f"{name} must return {wanted}, not {described(outputs)}")
        logits, values, *memory = outputs
        check_array(f"the logits of {name}", logits, (self.wrapper.num_actions,), "number")
        if getattr(values, "shape", None) not in ((), (1,), (players,), (self._most_players,)):
            raise ValueError(
                f"the value of {name} must be one number, or one for each of the {players} "
                f"seats, not {described(values)}"
            )
        output = Output(logits.astype(jnp.float32), values.reshape(-1).astype(jnp.float32))
        return output._replace(memory=self._like(observation.memory, *memory)) if memory else output

    def _arguments(self, observation: Observation) -> tuple[Any, ...]:
        return (observation.inputs, observation.memory)[: 1 + self.has_memory]

    def _like(self, old: Any, new: Any) -> Any:
        """The `new` memory, in the types of the `old`."""
        before, after = (jax.tree.map(jnp.shape, memory) for memory in (old, new))
        if before != after:
            raise ValueError(
                f"{self._name} gets a memory of the shape {before}, and returns one of {after}"
            )
        return jax.tree.map(lambda was, now: jnp.asarray(now, was.dtype), old, new)

    def _check_call(self) -> None:
        _, *others = inspect.signature(self._module.__call__).parameters.values()
        if self.has_memory and not others:
            raise ValueError(
                f"{self._name} has initial_memory, so it must take (observation, memory)"
            )
        if needed := [p.name for p in others[self.has_memory :] if _is_required(p)]:
            raise ValueError(
                f"{self._name} needs {listing(needed)} too, but gets only the observation, and "
                "a memory if it has a method initial_memory"
            )

    def _apply_linen(self, params: Params, *inputs: Any) -> Any:
        try:
            return self._module.apply(params, *inputs)
        except flax.errors.InvalidRngError as error:
            cause = str(error).partition(" (https")[0]
            raise ValueError(
                f"{self._name} draws random numbers ({cause}); {_NO_DROPOUT}"
            ) from None

    def _apply_nnx(self, params: Params, *inputs: Any) -> Any:
        """Variables that are no parameters may serve as constants, but a call must change none."""
        nnx = _nnx_for(self._module)
        graph, _, rest = nnx.split(self._module, nnx.Param, ...)
        module = nnx.merge(graph, params, rest, copy=True)
        if statistics := by_name(nnx.to_pure_dict(nnx.state(module, nnx.BatchStat))):
            raise ValueError(f"{self._name} keeps {listing(statistics)}, and {_USE_LAYER_NORM}")
        before = by_name(nnx.to_pure_dict(nnx.state(module)))
        outputs = module(*inputs)
        after = by_name(nnx.to_pure_dict(nnx.state(module)))
        if changed := [name for name, value in before.items() if after.get(name) is not value]:
            counts = by_name(nnx.to_pure_dict(nnx.state(module, nnx.RngCount)))
            if drawn := [name for name in changed if name in counts]:
                raise ValueError(f"{self._name} draws random numbers ({drawn[0]}); {_NO_DROPOUT}")
            raise ValueError(
                f"{self._name} changes {listing(changed)} when called, which is not kept"
            )
        return outputs


def _nnx_for(module: Any) -> Any:
    """`flax.nnx`, for one of its modules. It is not imported here, as a new JAX can break it."""
    nnx = sys.modules.get("flax.nnx")
    return nnx if nnx and isinstance(module, nnx.Module) else None


def _is_module(module: Any) -> bool:
    return isinstance(module, nn.Module) or bool(_nnx_for(module))


def _is_required(parameter: inspect.Parameter) -> bool:
    is_rest = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not is_rest


def _parameters(maker: Any) -> dict[str, inspect.Parameter]:
    """Those of a class or function that makes a module. A module itself has none."""
    if _is_module(maker) or not callable(maker):
        return {}
    partial = maker if isinstance(maker, functools.partial) else functools.partial(maker)
    if isinstance(partial.func, type):  # NNX's metaclass hides the signature of a class
        initialise = inspect.getattr_static(partial.func, "__init__")
        partial = functools.partial(initialise, None, *partial.args, **partial.keywords)
    return dict(inspect.signature(partial).parameters)


def _module_for(spec: GameSpec, architecture: Architecture, key: jax.Array) -> Any:
    """A class or a function is called with those of the game's sizes that it asks for."""
    module, wrapper = architecture.module, spec.wrapper
    if not _is_module(module) and callable(module):
        parameters = _parameters(module)
        offered = {"env": spec.game, "num_actions": wrapper.num_actions}
        offered["num_players"] = wrapper.num_players
        needed = [name for name, parameter in parameters.items() if _is_required(parameter)]
        if unknown := [name for name in needed if name not in (*offered, "rngs")]:
            raise ValueError(
                f"the network {architecture.kind} needs {listing(unknown)}, and can be given only "
                f"{listing(offered)}, rngs; give the others defaults, or pass a flax module"
            )
        given = {name: value for name, value in offered.items() if name in needed}
        if "rngs" in parameters:
            from flax import nnx

            given["rngs"] = nnx.Rngs(key)
        module = module(**given)
    if not _is_module(module):
        raise ValueError(f"`network` must be a name or a flax module, not {shown(module)}")
    return module
