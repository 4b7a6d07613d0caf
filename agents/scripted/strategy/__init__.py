"""How the expert decides. Its weights may be traced, so that a search compiles only once."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

from ...games.power_grid.action_encoding import ActionTable, ChoicesByTask
from ...games.power_grid.derived_features import DerivedFeatures
from .. import expert_params
from . import auction, building, ending, fuel


def act(
    key: jax.Array, derived: DerivedFeatures, table: ActionTable, weights: jax.Array | np.ndarray
) -> jax.Array:
    """`weights` is float32[stages, params]."""
    # A network within two cities of the end is as near to it as matters.
    w = expert_params.at_progress(weights, derived.most_cities / jnp.maximum(derived.end - 2, 1))
    last_round = ending.chance_of_last_round(derived, w)
    plant, bid_limit, discard = auction.decide(derived, table, w, last_round)
    wants = ChoicesByTask(
        plant=plant,
        bid_limit=bid_limit,
        discard=discard,
        fuel=fuel.to_buy(derived, w, last_round),
        city=building.next_city(derived, w, last_round),
        run=derived.slots_to_run(w["thrift"].clip(0, 1)),
    )
    return table.action(key, derived, fence(wants))
