"""Which sets of regions can be in play, and how likely set-up is to draw each."""

import itertools
from collections import defaultdict
from collections.abc import Collection

from powergrid_jax.power_grid.boards.board import Board

RegionSet = frozenset[int]


def contiguous_sets(board: Board, count: int) -> list[RegionSet]:
    """All sets of `count` regions in which every city can reach all of its landmass."""
    sets = map(frozenset, itertools.combinations(range(len(board.regions)), count))
    return [regions for regions in sets if not board.cut_off(regions)]


def chances(
    board: Board, count: int, *, walk: bool, never_together: Collection[int] = ()
) -> dict[RegionSet, float]:
    """The exact chance of each set, when regions are taken one by one.

    The next region touches any that is taken, or with `walk`, the latest that has a free neighbour.
    It may also lie anywhere but on a landmass that has one already.
    A draw that cuts off a city, or holds all of `never_together`, starts afresh.
    """
    touching: dict[int, set[int]] = defaultdict(set)
    for city, neighbours in zip(board.cities, board.neighbours, strict=True):
        touching[city.region].update(board.cities[other].region for other in neighbours)

    draws: dict[tuple[int, ...], float] = {(region,): 1.0 for region in range(len(board.regions))}
    for _ in range(count - 1):
        longer: dict[tuple[int, ...], float] = defaultdict(float)
        for taken, chance in draws.items():
            free = [touching[region].difference(taken) for region in reversed(taken)]
            options = next(filter(None, free)) if walk else set().union(*free)
            begun = (group for group in board.joined_groups if group.intersection(taken))
            options = options | set(range(len(board.regions))).difference(taken, *begun)
            for region in options:
                draw = (*taken, region)
                longer[draw if walk else tuple(sorted(draw))] += chance / len(options)
        draws = longer

    sets: dict[RegionSet, float] = defaultdict(float)
    for taken, chance in draws.items():
        sets[frozenset(taken)] += chance
    allowed = {
        regions: chance
        for regions, chance in sets.items()
        if not board.cut_off(regions) and not (never_together and regions >= set(never_together))
    }
    total = sum(allowed.values())
    return {regions: chance / total for regions, chance in allowed.items()}
