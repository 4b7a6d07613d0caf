"""The general network: the scoring one, which also sees the rules and can play any legal move.

It learns on the shortlist, whose last place goes to a legal move at random. So it learns to score
all moves at the cost of eight, and in play it scores them all.
"""

import collections

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.fences import fence

from ..core.network import Observation, Output, Params
from . import features, general_features, shortlist
from .intentions import usual_kind
from .moves import Moves
from .scoring import Scoring
from .survey import Survey

_MOST_RUNS = 8  # ways to run one plant: a hybrid that needs seven units
_UNLISTED_PRIOR = -4.0  # added to the logit of a move that is not on the shortlist


class General(Scoring):
    move_width = 48

    def observe(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        survey = self._survey(state, seat)
        return self._with_unlisted(survey, (_scramble(survey) % state.num_legal_actions)[None])

    def observe_all(self, state: pg.State, seat: jax.Array) -> tuple[Observation, jax.Array]:
        ranks = jnp.arange(most_legal_actions(self.referee.game), dtype=jnp.int32)
        return self._with_unlisted(self._survey(state, seat), ranks)

    def _survey(self, state: pg.State, seat: jax.Array) -> Survey:
        survey = Survey(self.referee.game, state, seat)
        survey.fuels = fuel_roles(survey.env)
        return survey

    def _with_unlisted(self, survey: Survey, ranks: jax.Array) -> tuple[Observation, jax.Array]:
        """`ranks` are among the legal actions. None is weighed twice."""
        listed, others = shortlist.draw_up(survey)[:-1], shortlist.legal_actions(survey, ranks)
        passing = shortlist.the_pass(survey)
        repeated = (others[:, None] == listed[None]).any(axis=1) | (others == passing)
        others = jnp.where(repeated, shortlist.NO_MOVE, others)
        return self._observation(survey, fence(jnp.concatenate([listed, others])))

    def _columns(self, survey: Survey, moves: Moves) -> dict[str, features.Columns]:
        more = {
            "table": general_features.table(survey),
            "seats": general_features.seats(survey),
            "moves": general_features.moves(moves),
        }
        columns = super()._columns(survey, moves)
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


def _scramble(survey: Survey) -> jax.Array:
    """A number that looks random, from what the observer sees, since observing takes no key."""
    state, mixed = survey.state, jnp.uint32(0)
    for part in (survey.money, state.round, state.auction_bid, survey.market[0], survey.numbers[0]):
        mixed = (mixed + part.astype(jnp.uint32)) * np.uint32(0x9E3779B1)
        mixed ^= mixed >> 15
    return (mixed >> 1).astype(jnp.int32)
