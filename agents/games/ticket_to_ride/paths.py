"""The paths between each ticket's cities, listed once for a board.

A path is a set of spaces, one bit for each car that it takes. So joining paths is an `or`, and
what they need of a colour is a count of bits.
"""

import functools
import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from powergrid_jax.ticket_to_ride import Board

MOST_LISTED = 512  # for a ticket
_MOST_STEPS = 20_000  # of the search for them


class Atlas(NamedTuple):
    """Sets of spaces, in W words. T: tickets. N: a ticket's paths. R: routes."""

    paths: np.ndarray  # int32[W, T, N]: those with the fewest routes first, and then empty ones
    routes: np.ndarray  # int32[R, W]: routes that differ only in their id share their spaces
    colors: np.ndarray  # int32[colours + 1, W]: the spaces of each colour, and the grey ones
    scoring: dict[int, np.ndarray]  # by points, int32[W]: one space of each route that scores so


class _Link(NamedTuple):
    color: int
    length: int
    ends: tuple[int, ...]


@functools.lru_cache(maxsize=16)
def atlas(board: Board) -> Atlas:
    colors = (*board.colors, "grey")
    links = [_Link(colors.index(r.color), r.length, tuple(sorted(r[:2]))) for r in board.routes]
    spaces, size = {}, 0
    for link in sorted(set(links)):  # by colour, so that each lies in few words
        spaces[link], size = (1 << link.length) - 1 << size, size + link.length

    def words(sets: Iterable[int]) -> np.ndarray:
        count = -(-size // 32)
        data = b"".join(bits.to_bytes(4 * count, "little") for bits in sets)
        return np.frombuffer(data, "<i4").reshape(-1, count)

    exits: list[list[tuple[int, int]]] = [[] for _ in board.cities]
    for link in dict.fromkeys(links):
        for here, there in itertools.permutations(link.ends):
            exits[here].append((there, spaces[link]))
    lists = [
        list(itertools.islice(_paths(exits, first, second, board.cars), MOST_LISTED))
        for first, second, _ in board.tickets
    ]
    longest = max(1, *map(len, lists))
    longest += -longest % 8  # for XLA's vectors
    paths = np.stack([words([*listed, *[0] * (longest - len(listed))]) for listed in lists])

    scoring: dict[int, int] = {}
    for link, bits in spaces.items():
        points = board.route_points[link.length - 1]
        scoring[points] = scoring.get(points, 0) | bits & -bits
    by_color = [sum(b for link, b in spaces.items() if link.color == c) for c in range(len(colors))]
    return Atlas(
        paths=np.ascontiguousarray(paths.transpose(2, 0, 1)),
        routes=words(spaces[link] for link in links),
        colors=words(by_color),
        scoring=dict(zip(scoring, words(scoring.values()), strict=True)),
    )


def _paths(exits: list[list[tuple[int, int]]], start: int, goal: int, cars: int) -> Iterator[int]:
    """Those that visit no city twice, by their number of routes. An A* search finds them."""
    to_go = _routes_to(exits, goal)
    order = itertools.count()
    # Of equals the longer comes first, so that a wide board does not use up the steps.
    queue = [(to_go[start], 0, next(order), start, 1 << start, 0)] if start in to_go else []
    for _ in range(_MOST_STEPS):
        if not queue:
            return
        _, minus_routes, _, city, visited, path = heapq.heappop(queue)
        if city == goal:
            yield path
            continue
        for there, spaces in exits[city]:
            if not visited >> there & 1 and (path | spaces).bit_count() <= cars:
                rank = 1 - minus_routes + to_go[there], minus_routes - 1, next(order)
                heapq.heappush(queue, (*rank, there, visited | 1 << there, path | spaces))


def _routes_to(exits: list[list[tuple[int, int]]], goal: int) -> dict[int, int]:
    """For each city from which `goal` can be reached, in how few routes."""
    routes, reached = {goal: 0}, [goal]
    for city in reached:
        for there, _ in exits[city]:
            if there not in routes:
                routes[there] = routes[city] + 1
                reached.append(there)
    return routes
