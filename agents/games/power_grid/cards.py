"""Plants as numbers that add up, so that a set of plants is the sum of its cards."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Load:
    """What some plants supply and burn in one run. All the arrays have one shape, of int32.

    The fuels are a tuple and not an axis, since XLA's CPU code is slow along short axes.
    """

    powers: jax.Array
    needs: tuple[jax.Array, ...]  # for each fuel, of the plants that burn nothing else
    either: jax.Array  # the needs of the hybrids

    @property
    def units(self) -> jax.Array:
        return sum(self.needs, self.either)

    def map(self, function: Callable[..., jax.Array], *others: "Load") -> "Load":
        columns = ((load.powers, *load.needs, load.either) for load in (self, *others))
        powers, *needs, either = map(function, *columns)
        return Load(powers, tuple(needs), either)

    def __add__(self, other: "Load") -> "Load":
        return self.map(jnp.add, other)

    def __sub__(self, other: "Load") -> "Load":
        return self.map(jnp.subtract, other)

    def only_if(self, condition: jax.Array) -> "Load":
        return self.map(lambda column: jnp.where(condition, column, 0))


class Cards:
    """Looks up a whole card with one gather."""

    def __init__(self, env: pg.Env, state: pg.State) -> None:
        faces, self._hybrid = env.plant_cards(state), len(env.fuels)
        kind = jnp.where(faces.fuels.sum(axis=1) > 1, self._hybrid, faces.fuels.argmax(axis=1))
        self._codes = faces.powers << 16 | faces.needs << 8 | kind

    def __getitem__(self, numbers: jax.Array) -> Load:
        code = fence(self._codes.at[numbers].get(mode="promise_in_bounds"))
        *needs, either = (
            jnp.where(code & 255 == kind, code >> 8 & 255, 0) for kind in range(self._hybrid + 1)
        )
        return Load(code >> 16, tuple(needs), either)
