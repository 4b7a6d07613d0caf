"""A network that scores each card, set of tickets and route from its own features.

One small layer reads all moves of a kind. So what is learned about one route holds for all, and
the weights fit any board and any number of players.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from powergrid_jax import ticket_to_ride
from powergrid_jax._xla.fences import fence
from powergrid_jax.core.wrapper import EnvWrapper

from ...core.network import Architecture, Observation
from ...networks.featured import Featured
from ...networks.layers import Layered
from . import features
from .derived_features import DerivedFeatures

_KINDS = {"draws": features.draws, "keeps": features.keeps, "claims": features.claims}
_MOVE_WIDTH = 32


class Scoring(Featured):
    def __init__(self, wrapper: EnvWrapper, architecture: Architecture, most_players: int) -> None:
        super().__init__(wrapper, architecture)
        assert architecture.layers
        self._module = _Scorer(most_players, layers=architecture.layers)

    def observe(
        self, state: ticket_to_ride.State, seat: jax.Array
    ) -> tuple[Observation, jax.Array]:
        derived = DerivedFeatures(self.wrapper.game, state, seat)
        moves = {kind: listed(derived) for kind, listed in _KINDS.items()}
        columns = {"table": features.table(derived)} | {k: m.features for k, m in moves.items()}
        actions = fence(jnp.concatenate([kind.actions for kind in moves.values()]))
        offered = jnp.concatenate([kind.offered for kind in moves.values()])
        inputs = self._inputs(columns)
        return Observation(inputs, offered & fence(state.legal_action_mask)[actions]), actions


class _Scorer(Layered):
    num_values: int

    @nn.compact
    def __call__(self, inputs: dict[str, jax.Array]) -> tuple[jax.Array, ...]:
        dense, seen = self.dense, {part: x.astype(jnp.float32) for part, x in inputs.items()}
        for_policy, for_values = self.trunks(seen["table"])

        def scores(kind: str) -> jax.Array:
            """The table shifts each move's hidden layer, and says how much each unit counts."""
            shift = dense(f"{kind}_shift", _MOVE_WIDTH, gain=0.5)(for_policy)[..., None, :]
            each_move = nn.relu(dense(kind, _MOVE_WIDTH)(seen[kind]) + shift)
            weights = dense(f"{kind}_weights", _MOVE_WIDTH, gain=0.01)(for_policy)
            return jnp.einsum("...mh,...h->...m", each_move, weights)

        logits = jnp.concatenate(list(map(scores, _KINDS)), axis=-1)
        return logits, dense("values", self.num_values, gain=0.1)(for_values), for_policy
