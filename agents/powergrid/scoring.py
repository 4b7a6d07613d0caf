"""A network that scores each plant, purchase and city from its own features.

One small layer reads every seat, and another every move of the shortlist. So what is learned about
one rival or one city holds for all, and the weights fit any number of players.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

import powergrid_jax as pg
from powergrid_jax.core.fences import fence

from ..networks.base import Network, Sight, dense
from . import features, shortlist
from .survey import Survey

_SEAT_WIDTH, _MOVE_WIDTH = 32, 32


class Scoring(Network):
    @nn.nowrap
    def see(self, env: pg.Env, state: pg.State, seat: jax.Array) -> tuple[Sight, jax.Array]:
        columns, moves = _columns(env, state, seat)
        inputs = {part: _stacked(named) for part, named in columns.items()}
        inputs["seats"] = inputs["seats"][:, (seat + jnp.arange(env.num_players)) % env.num_players]
        return Sight(inputs, moves.allowed), moves.actions

    @nn.nowrap
    def feature_names(self, env: pg.Env) -> list[str]:
        names: list[str] = []

        def collect() -> None:
            columns, _ = _columns(env, env.init(jax.random.key(0)), jnp.int32(0))
            names.extend(f"{part}.{name}" for part, named in columns.items() for name in named)

        jax.eval_shape(collect)
        return names

    @nn.compact
    def __call__(self, sight: Sight) -> tuple[jax.Array, jax.Array]:
        table = sight.inputs["table"].astype(jnp.float32)
        seats, moves = (sight.inputs[part].astype(jnp.float32).mT for part in ("seats", "moves"))
        present = seats[..., :1]  # seats are padded with zeros when tables of several sizes mix
        each_seat = nn.relu(dense("seat", _SEAT_WIDTH)(seats)) * present
        me, *rivals = jnp.unstack(each_seat, axis=-2)
        strongest = rivals[0]
        for rival in rivals[1:]:
            strongest = jnp.maximum(strongest, rival)
        average = sum(rivals) / (present.sum(axis=-2) - 1).clip(min=1)
        for_policy, for_values = self._trunks(jnp.concatenate([table, me, strongest, average], -1))

        # The table shifts each move's hidden layer, and says how much each unit counts.
        shift = dense("move_shift", _MOVE_WIDTH, gain=0.5)(for_policy)[..., None, :]
        each_move = nn.relu(dense("move", _MOVE_WIDTH)(moves) + shift)
        weights = dense("move_weights", _MOVE_WIDTH + 1, gain=0.01)(for_policy)
        # As a product and a sum, XLA would join this with the layers above in one slow kernel.
        scores = jnp.einsum("...mh,...h->...m", each_move, weights[..., 1:])
        logits = jnp.concatenate([weights[..., :1], scores], axis=-1)

        # A share of one prize suits the reward for winning, and the rest any other reward.
        shift = dense("seat_shift", _SEAT_WIDTH, gain=0.5)(for_values)[..., None, :]
        outlook = nn.relu(dense("outlook", _SEAT_WIDTH)(each_seat) + shift)
        claim, rest = jnp.unstack(dense("values", 2, gain=0.1)(outlook), axis=-1)
        players = present.sum(axis=-2).clip(min=2)
        share = jax.nn.softmax(3 * claim - 1e4 * (1 - present[..., 0]))
        return logits, (players * share - 1) / (players - 1) + rest


def _columns(
    env: pg.Env, state: pg.State, seat: jax.Array
) -> tuple[dict[str, features.Columns], shortlist.Shortlist]:
    survey = Survey(env, state, seat)
    moves = shortlist.draw_up(survey)
    parts = {"table": features.table(survey), "seats": features.seats(survey)}
    return parts | {"moves": moves.features}, moves


def _stacked(columns: features.Columns) -> jax.Array:
    """Clipped, since a price of what cannot be bought, or idle money, would swamp the rest."""
    arrays = jnp.broadcast_arrays(*(jnp.float32(column) for column in columns.values()))
    return fence(jnp.stack(arrays)).clip(-5, 5).astype(jnp.float16)
