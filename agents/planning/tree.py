"""The cheapest tree that joins K cities, and the start city that follows from it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .model import Connection, checked_connections, whole
from .prim import prim_order


class Tree(NamedTuple):
    """Cities, and just enough connections to join them."""

    cities: tuple[int, ...]
    connections: tuple[Connection, ...]

    @property
    def cost(self) -> int:
        return sum(cost for _, _, cost in self.connections)


def cheapest_tree(connections: Iterable[Connection], size: int) -> Tree:
    """The cheapest of all trees with `size` cities: the exact K-minimum spanning tree.

    The cities are those that the connections name. Among equally cheap trees, the solver picks.
    """
    connections = checked_connections(connections)
    if not connections:
        raise ValueError("connections must hold at least one connection, not []")
    cities = sorted({city for a, b, _ in connections for city in (a, b)})
    size = whole("size", size, 1, len(cities))
    chosen = _cheapest_cities(cities, connections, size)
    among = [(a, b, cost) for a, b, cost in connections if a in chosen and b in chosen]
    return Tree(tuple(chosen), tuple(checked_connections(prim_order(among, chosen[:1]))))


def start_city(tree: Tree) -> int:
    """The city whose connections within the tree cost least together; the lowest of equals."""
    if not isinstance(tree, Tree) or not tree.cities:
        raise ValueError(f"tree must be a Tree with at least one city, not {tree!r}")
    return min(
        sorted(tree.cities),
        key=lambda city: sum(cost for a, b, cost in tree.connections if city in (a, b)),
    )


def _cheapest_cities(cities: list[int], connections: list[Connection], size: int) -> list[int]:
    """Solves an integer program for a tree whose arcs point away from its lowest city.

    Each chosen city is the root or has one arc coming in. That still allows rings apart from the
    root, so the root also sends one unit of flow along the arcs to every other chosen city.
    """
    # Imported late: scipy takes a while, and the planner needs none of it.
    from scipy import optimize, sparse

    ends = np.searchsorted(cities, np.array(connections)[:, :2])
    costs = np.tile([cost for _, _, cost in connections], 2)
    each_city, each_arc = sparse.eye_array(len(cities)).tocsr(), sparse.eye_array(len(costs))
    tails, heads = each_city[ends.T.ravel()], each_city[ends.T[::-1].ravel()]
    both_ways = sparse.kron(np.ones((2, 2)), sparse.eye_array(len(connections)))
    all_cities, later = np.ones((1, len(cities))), np.triu(np.ones(each_city.shape), 1)

    # The variables: whether a city is chosen, whether it is the root, whether an arc is used,
    # and the flow along an arc.
    rules = [
        ([all_cities, None, None, None], size, size),
        ([None, all_cities, None, None], 1, 1),
        ([-each_city, each_city, heads.T, None], 0, 0),
        ([-each_city, size * each_city, None, (heads - tails).T], 0, 0),
        ([None, None, -(size - 1) * each_arc, each_arc], -np.inf, 0),
        # The last two only speed up the search: an arc leaves a chosen city and is used one way,
        # and the root is the lowest city.
        ([-tails, None, both_ways, None], -np.inf, 0),
        ([each_city, later, None, None], -np.inf, 1),
    ]
    heights = [next(b.shape[0] for b in blocks if b is not None) for blocks, _, _ in rules]
    matrix = sparse.block_array([blocks for blocks, _, _ in rules])
    lowest, highest = np.repeat([rule[1:] for rule in rules], heights, axis=0).T
    is_choice = np.arange(matrix.shape[1]) < 2 * len(cities) + len(costs)
    result = optimize.milp(
        np.concatenate([np.zeros(2 * len(cities)), costs, np.zeros(len(costs))]),
        integrality=is_choice,
        bounds=optimize.Bounds(0, np.where(is_choice, 1, size)),
        constraints=optimize.LinearConstraint(matrix, lowest, highest),
        options={"mip_rel_gap": 0},
    )
    if not result.success:
        raise ValueError(f"the connections do not join {size} cities")
    return [city for city, chosen in zip(cities, result.x, strict=False) if chosen > 0.5]
