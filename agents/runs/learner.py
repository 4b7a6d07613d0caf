"""Calls any algorithm for the trainer, and names its mistakes while it is traced."""

import inspect
import types
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import lax

from powergrid_jax._io.entries import listing, shown
from powergrid_jax.core.chance import is_key
from powergrid_jax.core.game import check_array, described

from ..core import network as base
from ..core.imports import qualified_name
from ..core.network import Params
from ..rl import optimizers
from ..rl.algorithm import DEVICES, mean_over_devices
from ..rl.config import Hyperparameters
from ..rl.minibatches import Layout
from ..rl.networks import Network
from ..rl.trajectory import Trajectory

# The keys of a row of the metrics that are the runner's own.
RUNNERS_METRICS = (
    *("update", "seed", "steps", "moves", "seconds", "moves_per_second", "memory_mb", "decisions"),
    *("games", "truncated", "illegal", "mean_rounds", "mean_return", "results", "results_by_game"),
    *("win_rate", "win_rates", "win_rate_interval", "eval_return"),
)
_OFFERED = ("network", "optimizer", "settings")  # to the constructor of an algorithm


def class_of(algorithm: Any) -> Any:
    """An algorithm may be given as a `functools.partial` of its class."""
    return getattr(algorithm, "func", algorithm)


class Learner:
    """An algorithm's class, and the user's optimizer if there is one."""

    def __init__(self, kind: Any, optimizer: optax.GradientTransformation | None = None) -> None:
        self._make, self._optimizer = kind, optimizer
        self._class = class_of(kind)
        self._name = f"the algorithm {qualified_name(self._class).partition(':')[2]}"
        if not isinstance(self._class, type):
            raise ValueError(f"`algorithm` must be a name or a class, not {shown(kind)}")
        if missing := [name for name in ("init", "update") if not hasattr(self._class, name)]:
            raise ValueError(f"{self._name} lacks the methods {listing(missing)}")
        if not (optimizer is None or isinstance(optimizer, optax.GradientTransformation)):
            raise ValueError(
                f"`optimizer` must be an Optax transformation, such as optax.adam(1e-3), "
                f"not {shown(optimizer)}"
            )
        self.needs_sequences: bool = getattr(self._class, "needs_sequences", False)
        self._splits_games: bool = getattr(self._class, "splits_games", False)

    def check_network(self, network: base.Network) -> None:
        if network.has_memory and not self.needs_sequences:
            raise ValueError(
                f"the network has a memory, which {self._name} does not train; use rl.RecurrentPPO"
            )
        if self.needs_sequences and not network.has_memory:
            raise ValueError(f"{self._name} needs a network with a method initial_memory")

    def algorithm(self, network: Network, layout: Layout, hyper: Hyperparameters) -> Any:
        """An instance for one trace, since the settings that may change are traced values."""
        config = network.config
        settings = dict(config) | hyper._asdict() | {"layout": layout}
        built_in = optimizers.muon if config.optimiser == "muon" else optimizers.adam
        optimizer = self._optimizer or built_in(
            hyper.learning_rate, config.max_grad_norm, config.weight_decay
        )
        if self._splits_games:
            optimizer = _on_mean_gradients(optimizer)
        offered = dict(
            zip(_OFFERED, (network, optimizer, types.SimpleNamespace(**settings)), strict=True)
        )
        parameters = inspect.signature(self._make).parameters
        if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            offered = {name: value for name, value in offered.items() if name in parameters}
        return self._call("__init__", self._make, **offered)

    def init(self, algorithm: Any, key: jax.Array, params: Params) -> tuple[Params, Any]:
        """The first weights, with any of the algorithm's own, and its first state."""
        names = set(params)
        if hasattr(algorithm, "init_params"):
            params = self._call("init_params", algorithm.init_params, key, params)
        if not (isinstance(params, dict) and names <= params.keys()):
            raise ValueError(f"init_params of {self._name} must return params | {{its own}}")
        state = self._call("init", algorithm.init, params)
        return self._as_arrays("weights", params), self._as_arrays("state", state)

    def update(
        self, algorithm: Any, key: jax.Array, params: Params, state: Any, played: list[Trajectory]
    ) -> tuple[tuple[Params, Any], dict[str, jax.Array]]:
        if not self._splits_games:
            played = lax.all_gather(played, DEVICES, axis=1, tiled=True)
        result = self._call("update", algorithm.update, key, params, state, played)
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[2], dict)):
            raise ValueError(
                f"update of {self._name} must return (params, state, a dict of metrics), "
                f"not {described(result)}"
            )
        for name, value in result[2].items():
            check_array(f"the metric {name!r} of {self._name}", value, (), "number")
            if not isinstance(name, str) or name in RUNNERS_METRICS:
                raise ValueError(f"{self._name} cannot call a metric {name!r}; choose another name")
        metrics = {name: jnp.asarray(value, jnp.float32) for name, value in result[2].items()}
        new = self._like("weights", params, result[0]), self._like("state", state, result[1])
        return new, mean_over_devices(metrics)

    def devices_agree(self, tree: Any) -> jax.Array:
        """Whether all devices have the same `tree`, by a checksum."""
        if lax.axis_size(DEVICES) == 1 or not self._splits_games:
            return jnp.bool_(True)
        numbers = (jnp.float32(leaf) for leaf in jax.tree.leaves(tree) if not is_key(leaf))
        checksum = sum(lax.bitcast_convert_type(x, jnp.int32).sum(dtype=jnp.int32) for x in numbers)
        return lax.pmax(checksum, DEVICES) == lax.pmin(checksum, DEVICES)

    def _call(self, what: str, function: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            inspect.signature(function).bind(*arguments, **keywords)
        except TypeError as error:
            wanted = {
                "__init__": f"any of {listing(_OFFERED)}",
                "init_params": "(key, params)",
                "init": "(params)",
                "update": "(key, params, state, trajectories)",
            }
            raise ValueError(f"{what} of {self._name} must take {wanted[what]}: {error}") from None
        return function(*arguments, **keywords)

    def _as_arrays(self, what: str, tree: Any) -> Any:
        def as_array(leaf: Any) -> jax.Array:
            if not isinstance(leaf, bool | int | float) and not hasattr(leaf, "dtype"):
                raise ValueError(f"the {what} of {self._name} must be arrays, not {shown(leaf)}")
            array = jnp.asarray(leaf)
            return array if is_key(array) else array.astype(array.dtype)  # no weak type

        return jax.tree.map(as_array, tree)

    def _like(self, what: str, old: Any, new: Any) -> Any:
        """`new`, which must have the shapes and types of `old`."""
        new = self._as_arrays(what, new)
        if len(set(map(jax.tree.structure, (old, new)))) > 1:
            raise ValueError(f"an update of {self._name} must keep the structure of its {what}")

        def checked(path: Any, before: jax.Array, after: jax.Array) -> jax.Array:
            was_float, is_float = (jnp.issubdtype(x.dtype, jnp.floating) for x in (before, after))
            if before.shape != after.shape or (is_float and not was_float):
                raise ValueError(
                    f"an update of {self._name} turns its {what}{jax.tree_util.keystr(path)} "
                    f"from {described(before)} into {described(after)}"
                )
            return after if is_key(after) else after.astype(before.dtype)

        return jax.tree.map_with_path(checked, old, new)


def _on_mean_gradients(optimizer: optax.GradientTransformation) -> optax.GradientTransformation:
    def update(gradients: Params, state: Any, params: Params = None) -> tuple[Params, Any]:
        return optimizer.update(mean_over_devices(gradients), state, params)

    return optax.GradientTransformation(optimizer.init, update)
