"""A score for every action, in Elektro. Passing scores nothing."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence

from ..games.power_grid.action_encoding import ActionTable
from ..games.power_grid.derived_features import NEVER, DerivedFeatures


def of_actions(
    derived: DerivedFeatures,
    table: ActionTable,
    *,
    plants: jax.Array,
    raising: jax.Array,
    purchases: jax.Array,
    cities: jax.Array,
    discards: jax.Array | None = None,
) -> jax.Array:
    """float32[A], from the scores of each kind of action. Other actions score nothing.

    Args:
        plants: [M], for choosing each plant of the market.
        raising: for the least possible raise. Larger ones score less.
        purchases: [F], for one unit of each fuel. Several at once score less.
        cities: [C].
        discards: [S].
    """
    state, index, fuels = derived.state, table.index, derived.env.fuels
    plants, raising, purchases, cities = fence((plants, raising, purchases, cities))
    scores = jnp.zeros(derived.env.num_actions, jnp.float32)

    def put(first: str, values: jax.Array) -> jax.Array:
        return scores.at[index[first] : index[first] + len(values)].set(values.astype(jnp.float32))

    numbers = np.flatnonzero(table.auction >= 0)
    by_number = sum(
        (
            jnp.where(numbers == plant, score, 0)
            for plant, score in zip(derived.market, plants, strict=True)
        ),
        jnp.float32(0),
    )
    scores = put(f"auction_plant_{numbers[0]}", by_number)
    if "increase_bid" in index:
        scores = put("increase_bid", raising[None])
    else:
        amounts = np.arange(1, sum(name.startswith("bid_") for name in index) + 1)
        scores = put("bid_1", raising - (amounts - state.auction_bid - 1))
    several = int((table.buy >= 0).sum()) - len(fuels)
    scores = put(f"buy_{fuels[0]}_1", jnp.pad(purchases, (0, several), constant_values=NEVER))
    scores = put("build_city_0", cities)
    if discards is not None:
        scores = put("discard_0", discards)
    if (table.stand_in < 0).all():
        return scores
    is_best_way = table.best_way(derived, table.usual) == np.arange(len(scores))
    return jnp.where(is_best_way, scores[table.usual], NEVER)


def best(derived: DerivedFeatures, scores: jax.Array) -> jax.Array:
    """The legal action with the highest score. A tie goes to the first."""
    return jnp.argmax(fence(jnp.where(derived.legal, scores, -jnp.inf))).astype(jnp.int32)
