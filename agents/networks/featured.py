"""The built-in networks that work out named features of their own, as the scoring ones do."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from powergrid_jax._xla.columns import as_float16_rows
from powergrid_jax.core.wrapper import EnvWrapper

from ..core.network import Architecture
from .layers import BuiltIn


class Featured(BuiltIn):
    def __init__(self, wrapper: EnvWrapper, architecture: Architecture) -> None:
        super().__init__(wrapper, architecture)
        if architecture.observe:
            raise ValueError(
                f"`observe` needs `network` flat or your own; {architecture.kind} has its own "
                "features"
            )

    @property
    def feature_names(self) -> tuple[str, ...]:
        _ = self.observation_shapes  # which traces `observe`, once for both
        return self._names

    def inputs_for(self, seen: Any) -> Any:
        raise ValueError(
            f"the network {self.architecture.kind} has its own features, and reads no observation; "
            "take the flat one or your own, or teach this one with `imitate`"
        )

    def _inputs(self, columns: Mapping[str, Mapping[str, Any]]) -> dict[str, jax.Array]:
        """For `observe`: an array for each part, with its features along the last axis."""
        self._names = tuple(f"{part}.{name}" for part, named in columns.items() for name in named)
        return {part: _stacked(named) for part, named in columns.items()}


def _stacked(columns: Mapping[str, Any]) -> jax.Array:
    """Clipped, since a price of what cannot be bought, or a hoard, would swamp the rest."""
    clipped = (jnp.float32(column).clip(-5, 5) for column in columns.values())
    return as_float16_rows(jnp.broadcast_arrays(*clipped))
