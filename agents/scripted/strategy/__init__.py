"""How the expert decides. Its weights may be traced, so that a search compiles only once."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.fences import fence

from ...powergrid.intentions import ActionTable, Intentions
from ...powergrid.survey import Survey
from .. import knobs
from . import auction, building, ending, fuel


def act(
    key: jax.Array, survey: Survey, table: ActionTable, weights: jax.Array | np.ndarray
) -> jax.Array:
    """`weights` is float32[stages, knobs]."""
    # A network within two cities of the end is as near to it as matters.
    w = knobs.at_progress(weights, survey.most_cities / jnp.maximum(survey.end - 2, 1))
    last_round = ending.chance_of_last_round(survey, w)
    plant, bid_limit, discard = auction.decide(survey, table, w, last_round)
    wants = Intentions(
        plant=plant,
        bid_limit=bid_limit,
        discard=discard,
        fuel=fuel.to_buy(survey, w, last_round),
        city=building.next_city(survey, w, last_round),
        run=survey.slots_to_run(w["thrift"].clip(0, 1)),
    )
    return table.action(key, survey, fence(wants))
