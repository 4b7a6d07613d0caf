"""A network that scores each plant, purchase and city from its own features.

One small layer reads every seat, and another every move of the shortlist. So what is learned about
one rival or one city holds for all, and the weights fit any number of players.

As `general`, it also sees the rules, and can play any legal move: while it learns, the last place
of the shortlist goes to one at random. So it learns to score all moves at the cost of eight, and in
play it scores them all.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import largest
from powergrid_jax.core.wrapper import EnvWrapper

from ...core.network import Architecture, Observation, Output, Params
from ...networks.featured import Featured
from ...networks.layers import Layered
from . import features, general_features, shortlist
from .derived_features import DerivedFeatures
from .moves import Moves

_SEAT_WIDTH = 32
_UNLISTED_PRIOR = -4.0  # added to the logit of a move that is not on the shortlist


class Scoring(Featured):
    def __init__(self, wrapper: EnvWrapper, architecture: Architecture) -> None:
        super().__init__(wrapper, architecture)
        assert architecture.layers
        self._is_general = architecture.kind == "general"
        self._module = _Scorer(
            layers=architecture.layers, move_width=48 if self._is_general else 32
        )

    def observe(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        return self._observe(state, seat, shortlist.one_at_random)

    def observe_all(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        return self._observe(state, seat, shortlist.every_rank)

    def apply(self, params: Params, observation: Observation) -> Output:
        output = super().apply(params, observation)
        if not self._is_general:
            return output
        unlisted = np.arange(output.logits.shape[-1]) >= shortlist.SIZE
        prior = jnp.broadcast_to(np.float32(_UNLISTED_PRIOR * unlisted), output.logits.shape)
        return output._replace(logits=output.logits + prior)

    def _observe(
        self, state: pg.State, seat: jax.Array, ranks: Callable[[DerivedFeatures], jax.Array]
    ) -> tuple[Observation, jax.Array]:
        """`ranks` says which of the legal actions `general` weighs beside the shortlist."""
        derived, players = DerivedFeatures(self.wrapper.game, state, seat), self.wrapper.num_players
        if self._is_general:
            derived.fuels = general_features.fuel_roles(derived.env)
            actions = shortlist.with_unlisted(derived, ranks(derived))
        else:
            actions = shortlist.draw_up(derived)
        moves = Moves(derived, actions)
        columns = {
            "table": features.table(derived),
            "seats": features.seats(derived),
            "moves": moves.features(),
        }
        if self._is_general:
            columns["table"] |= general_features.table(derived)
            columns["seats"] |= general_features.seats(derived)
            columns["moves"] |= general_features.moves(moves)

        inputs = self._inputs(columns)
        inputs["seats"] = fence(inputs["seats"])[(derived.seat + jnp.arange(players)) % players]
        passing = shortlist.the_pass(derived)[None]
        allowed = jnp.concatenate([derived.legal[passing], actions != shortlist.NO_MOVE])
        choices = jnp.concatenate([passing, actions.clip(0)]).astype(jnp.int32)
        return Observation(inputs, allowed), choices


class _Scorer(Layered):
    move_width: int

    @nn.compact
    def __call__(self, inputs: dict[str, jax.Array]) -> tuple[jax.Array, ...]:
        dense = self.dense
        table, seats, moves = (inputs[p].astype(jnp.float32) for p in ("table", "seats", "moves"))
        # With the seats as the first axis, each is one block of memory.
        each_seat = fence(nn.relu(dense("seat", _SEAT_WIDTH)(jnp.moveaxis(seats, -2, 0))))
        me, *rivals = jnp.unstack(each_seat)
        pooled = jnp.concatenate([me, largest(rivals), sum(rivals) / len(rivals)], axis=-1)
        for_policy, for_values = self.trunks(table, pooled)

        # The table shifts each move's hidden layer, and says how much each unit counts.
        shift = dense("move_shift", self.move_width, gain=0.5)(for_policy)[..., None, :]
        each_move = nn.relu(dense("move", self.move_width)(moves) + shift)
        weights = dense("move_weights", self.move_width + 1, gain=0.01)(for_policy)
        # As a product and a sum, XLA would join this with the layers above in one slow kernel.
        scores = jnp.einsum("...mh,...h->...m", each_move, weights[..., 1:])
        logits = jnp.concatenate([weights[..., :1], scores], axis=-1)

        # A share of one prize suits the reward for winning, and the rest any other reward.
        shift = dense("seat_shift", _SEAT_WIDTH, gain=0.5)(for_values)[None]
        outlook = nn.relu(dense("outlook", _SEAT_WIDTH)(each_seat) + shift)
        claim, rest = fence(jnp.unstack(dense("values", 2, gain=0.1)(outlook), axis=-1))
        share = jax.nn.softmax(3 * claim, axis=0)
        values = (len(share) * share - 1) / len(rivals) + rest
        return logits, jnp.moveaxis(values, 0, -1), for_policy
