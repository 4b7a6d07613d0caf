"""A network that scores each plant, purchase and city from its own features.

One small layer reads every seat, and another every move of the shortlist. So what is learned about
one rival or one city holds for all, and the weights fit any number of players.
"""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax.core.wrapper import EnvWrapper

from ...core.network import Architecture, Observation
from ...networks.featured import Featured
from ...networks.layers import Layered
from . import features, shortlist
from .derived_features import DerivedFeatures
from .moves import Moves
from .shaping import over_seats

_SEAT_WIDTH = 32


class Scoring(Featured):
    move_width = 32

    def __init__(self, wrapper: EnvWrapper, architecture: Architecture) -> None:
        super().__init__(wrapper, architecture)
        assert architecture.layers
        self._module = _Scorer(layers=architecture.layers, move_width=self.move_width)

    def observe(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        derived = DerivedFeatures(self.wrapper.game, state, seat)
        return self._observation(derived, shortlist.draw_up(derived))

    def _observation(
        self, derived: DerivedFeatures, actions: jax.Array
    ) -> tuple[Observation, jax.Array]:
        """Of the pass and these `actions`."""
        columns, players = self._columns(derived, Moves(derived, actions)), derived.env.num_players
        inputs = self._inputs(columns)
        inputs["seats"] = fence(inputs["seats"])[(derived.seat + jnp.arange(players)) % players]
        passing = shortlist.the_pass(derived)[None]
        allowed = jnp.concatenate([derived.legal[passing], actions != shortlist.NO_MOVE])
        choices = jnp.concatenate([passing, actions.clip(0)]).astype(jnp.int32)
        return Observation(inputs, allowed), choices

    def _columns(self, derived: DerivedFeatures, moves: Moves) -> dict[str, features.Columns]:
        return {
            "table": features.table(derived),
            "seats": features.seats(derived),
            "moves": moves.features(),
        }


class _Scorer(Layered):
    move_width: int

    @nn.compact
    def __call__(self, inputs: dict[str, jax.Array]) -> tuple[jax.Array, ...]:
        dense = self.dense
        table, seats, moves = (inputs[p].astype(jnp.float32) for p in ("table", "seats", "moves"))
        present = seats[..., :1]  # so that an empty seat, all zeros, counts for nothing
        each_seat = fence(nn.relu(dense("seat", _SEAT_WIDTH)(seats)) * present)
        me, *rivals = fence(jnp.unstack(each_seat, axis=-2))
        strongest = functools.reduce(jnp.maximum, rivals)
        players = over_seats(jnp.add, present[..., 0]).clip(min=2)
        average = sum(rivals) / (players - 1)
        for_policy, for_values = self.trunks(jnp.concatenate([table, me, strongest, average], -1))

        # The table shifts each move's hidden layer, and says how much each unit counts.
        shift = dense("move_shift", self.move_width, gain=0.5)(for_policy)[..., None, :]
        each_move = nn.relu(dense("move", self.move_width)(moves) + shift)
        weights = dense("move_weights", self.move_width + 1, gain=0.01)(for_policy)
        # As a product and a sum, XLA would join this with the layers above in one slow kernel.
        scores = jnp.einsum("...mh,...h->...m", each_move, weights[..., 1:])
        logits = jnp.concatenate([weights[..., :1], scores], axis=-1)

        # A share of one prize suits the reward for winning, and the rest any other reward.
        shift = dense("seat_shift", _SEAT_WIDTH, gain=0.5)(for_values)[..., None, :]
        outlook = nn.relu(dense("outlook", _SEAT_WIDTH)(each_seat) + shift)
        claim, rest = jnp.unstack(dense("values", 2, gain=0.1)(outlook), axis=-1)
        claim = fence(3 * claim - 1e4 * (1 - present[..., 0]))
        weight = fence(jnp.exp(claim - lax.stop_gradient(over_seats(jnp.maximum, claim))))
        share = weight / over_seats(jnp.add, weight)
        return logits, (players * share - 1) / (players - 1) + rest, for_policy
