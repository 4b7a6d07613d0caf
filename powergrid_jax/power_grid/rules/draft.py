"""The draft of regions, as at the World Boardgaming Championships."""

import itertools

import numpy as np

from powergrid_jax._xla.packed import Bits, Int, lookup, when
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table, Task


def pickable(rules: Rules, table: Table) -> Bits:
    """The regions with which the final set can still be contiguous."""
    options = np.zeros(1 << len(rules.board.regions), np.int32)
    for regions in rules.region_sets:
        bits = [1 << region for region in regions]
        for count in range(len(bits)):
            for picked in map(sum, itertools.combinations(bits, count)):
                options[picked] |= sum(bits) - picked
    return Bits((lookup(options, table.regions.words[0]),), table.regions.size)


def pick_region(rules: Rules, table: Table, region: Int) -> Table:
    """Players pick in turn order, going round again if need be. Then the first auction opens."""
    regions = table.regions.add(region)
    picks = regions.count()
    complete = picks == rules.figures.regions_used
    return table._replace(
        regions=regions,
        task=when(complete, Task.CHOOSE, Task.DRAFT),
        mover=table.turn_order[when(complete, 0, picks % rules.num_players)],
    )
