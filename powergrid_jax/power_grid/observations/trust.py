"""Observations show the Trust in the first empty seat, so they keep their size and their names."""

import jax
import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, PerSeat, Row
from powergrid_jax.power_grid.rules.auction import no_auction
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, Table, row_of_plants


def trust_as_seat(rules: Rules, table: Table) -> Table:
    """A table on which seat 0 owns what the Trust owns, and takes no part in the round."""
    trust, nobody, slots = table.memory["trust"], Bits.of((), rules.num_players), table.plants[0]
    plants = row_of_plants(list(trust.plants)[::-1][: slots.length - 1], slots.length)
    as_seat = table._replace(
        mover=NOBODY,
        waiting=nobody,
        buyers=nobody,
        auction=no_auction(rules),
        money=PerSeat((0,)),
        plants=PerSeat((plants,)),
        fuel=PerSeat((trust.fuel,)),
        cities=PerSeat((trust.cities,)),
        num_cities=Row.of([trust.cities.count()]),
        powered=Row.of([0]),
    )
    return jax.tree.map(jnp.asarray, as_seat)
