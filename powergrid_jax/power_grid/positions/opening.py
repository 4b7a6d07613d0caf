"""Tells the first state of a game from all others, without compiling anything."""

import functools

import jax
import numpy as np

from powergrid_jax._io.entries import Entry
from powergrid_jax._xla.packed import Bits
from powergrid_jax.power_grid.positions.reading import read_position
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.table import Table


def is_opening(rules: Rules, table: Table) -> bool:
    """Whether the set-up that is read from this table gives the same table back."""
    usual, plants = _usual_opening(rules), table.market.plants.members()
    if len(plants) != rules.stack.market_size:
        return False
    unseen = Bits.of(set(rules.stack.cards).difference(plants), CARDS)
    # What chance decides is taken from `table`, and all else has to be as usual.
    expected = usual._replace(
        turn_order=table.turn_order,
        mover=table.turn_order[0],
        regions=usual.regions if rules.draft else table.regions,
        market=usual.market._replace(
            plants=table.market.plants,
            pile=table.market.pile._replace(unseen=unseen, under=table.market.pile.under & unseen),
            discount=plants[0] if usual.market.discount else NO_PLANT,
        ),
    )
    for rule in special_rules(rules):
        expected = rule.as_dealt(rules, expected, table)
    return jax.tree.all(jax.tree.map(np.array_equal, table, expected))


@functools.lru_cache(maxsize=32)
def _usual_opening(rules: Rules) -> Table:
    return read_position(rules, Entry({"phase": "draft" if rules.draft else "auction"}))[0]
