"""Each seat's cheapest route to every city, as long rows in the narrowest type that fits.

C: cities, padded to a multiple of 32. A row has room for a route plus the price of a house.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import Bool, Int, lookup, lookup_row, pick, union, when
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, Table


def to_every_city(table: Table, seat: Int) -> jax.Array:
    """[C]."""
    # With masks, all rows are read in order. A choice would jump about in memory.
    rows = list(table.routes)
    masks = fence([-jnp.asarray(seat == other, row.dtype) for other, row in enumerate(rows)])
    return union(row & mask for row, mask in zip(rows, masks, strict=True))


def to_city(table: Table, seat: Int, city: Int) -> jax.Array:
    return lookup(table.routes, seat, city).astype(jnp.int32)


def price(rules: Rules, routes: jax.Array) -> jax.Array:
    """What a builder pays for these entries of `table.routes`."""
    for special in rules.special:
        routes = special.route_price(rules, routes)
    return routes


def as_row(rules: Rules, amounts: Sequence[int], choices: jax.Array) -> jax.Array:
    """[C]: for each city, the one of `amounts` that `choices` names."""
    return pick([rules.routes.dtype.type(amount) for amount in amounts], choices)


def affordable(prices: jax.Array, money: Int) -> jax.Array:
    """bool[C]."""
    budget = jnp.minimum(money, np.iinfo(prices.dtype).max).astype(prices.dtype)
    return prices <= fence(budget)


def extend(rules: Rules, table: Table, city: Int, only_if: Bool) -> jax.Array:
    """`table.routes` once the mover's network holds `city`."""
    seats = np.arange(rules.num_players, dtype=np.int32)[:, None]
    from_city = lookup_row(rules.routes, rules.region_set(table), city)[None]
    builds = seats == when(only_if, table.mover, NOBODY)
    # A mask of ones takes a row out of the minimum, which is much quicker than choosing rows.
    ignored = builds & (table.num_cities[table.mover] == 0), ~builds
    old, new = fence([-rows.astype(rules.routes.dtype) for rows in ignored])
    return jnp.minimum(table.routes | old, from_city | new)
