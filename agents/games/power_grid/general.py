"""The general network: the scoring one, which also sees the rules and can play any legal move.

It learns on the shortlist, whose last place goes to a legal move at random. So it learns to score
all moves at the cost of eight, and in play it scores them all.
"""

import collections

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence

from ...core.network import Observation, Output, Params
from . import features, general_features, shortlist
from .action_encoding import usual_kind
from .derived_features import DerivedFeatures
from .moves import Moves
from .scoring import Scoring

_MOST_RUNS = 8  # ways to run one plant: a hybrid that needs seven units
_UNLISTED_PRIOR = -4.0  # added to the logit of a move that is not on the shortlist


class General(Scoring):
    move_width = 48

    def observe(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        derived = self._derived(state, seat)
        return self._with_unlisted(derived, (_scramble(derived) % state.num_legal_actions)[None])

    def observe_all(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        ranks = jnp.arange(most_legal_actions(self.wrapper.game), dtype=jnp.int32)
        return self._with_unlisted(self._derived(state, seat), ranks)

    def _derived(self, state: pg.State, seat: jax.Array) -> DerivedFeatures:
        derived = DerivedFeatures(self.wrapper.game, state, seat)
        derived.fuels = fuel_roles(derived.env)
        return derived

    def _with_unlisted(
        self, derived: DerivedFeatures, ranks: jax.Array
    ) -> tuple[Observation, jax.Array]:
        """`ranks` are among the legal actions. None is weighed twice."""
        listed, others = shortlist.draw_up(derived)[:-1], shortlist.legal_actions(derived, ranks)
        passing = shortlist.the_pass(derived)
        repeated = (others[:, None] == listed[None]).any(axis=1) | (others == passing)
        others = jnp.where(repeated, shortlist.NO_MOVE, others)
        return self._observation(derived, fence(jnp.concatenate([listed, others])))

    def _columns(self, derived: DerivedFeatures, moves: Moves) -> dict[str, features.Columns]:
        more = {
            "table": general_features.table(derived),
            "seats": general_features.seats(derived),
            "moves": general_features.moves(moves),
        }
        columns = super()._columns(derived, moves)
        for part, named in more.items():
            assert not named.keys() & columns[part].keys()
            columns[part] |= named
        return columns

    def apply(self, params: Params, observation: Observation) -> Output:
        output = super().apply(params, observation)
        logits = output.logits
        unlisted = jnp.broadcast_to(np.arange(logits.shape[-1]) >= shortlist.SIZE, logits.shape)
        return output._replace(logits=logits + _UNLISTED_PRIOR * unlisted)


def fuel_roles(env: pg.Env) -> dict[str, int]:
    """The rule sets give these roles to different fuels."""
    first, second = env.figures["hybrid_fuels"]
    plain, uranium = (fuel for fuel in range(len(env.fuels)) if fuel not in (first, second))
    return {"plain": plain, "hybrid_1": first, "hybrid_2": second, "uranium": uranium}


def most_legal_actions(env: pg.Env) -> int:
    """In any state of this game, the pass included."""
    kinds = collections.Counter(usual_kind(meaning.kind) for meaning in env.action_meanings)
    kinds["auction"], kinds["run"] = shortlist.SIZE, _MOST_RUNS * env.figures["max_plants"]
    return 1 + max(kinds.values())


def _scramble(derived: DerivedFeatures) -> jax.Array:
    """A number that looks random, from what the observer sees, since observing takes no key."""
    state, mixed = derived.state, jnp.uint32(0)
    for part in (
        derived.money,
        state.round,
        state.auction_bid,
        derived.market[0],
        derived.numbers[0],
    ):
        mixed = (mixed + part.astype(jnp.uint32)) * np.uint32(0x9E3779B1)
        mixed ^= mixed >> 15
    return (mixed >> 1).astype(jnp.int32)
