"""Moves the cities of a sketch until each has room, and connections pass clear of them."""

from collections.abc import Iterable

import numpy as np

from powergrid_jax._drawing.geometry import box_gap, crosses, length, line_gap, shortfall, spiral

_MARGIN = 26  # between a city and the edge of the map
_GAP_TO_LINE = 11
_TRIES = 40  # places that a city tries in one sweep
# How far it may go, by sweep.
_REACHES = (110, 90, 150, 70, 50, 170, 90, 50, 140, 70, 50, 30, 30, 20, 10)
_CROSSING = 700  # the clutter of two lines that cross
_CALM = 60  # a city with no more clutter than this tries only short steps
_MANY_LINES = 150  # with more, only one sketch is tried
_MOST_WORK = 2_000_000  # sweeps times connections squared: dense maps get fewer sweeps


def spread(
    sketches: Iterable[np.ndarray],
    halves: np.ndarray,
    lines: np.ndarray,
    gaps: np.ndarray,
    size: np.ndarray,
) -> np.ndarray:
    """The centres of boxes of these half sizes on a map of this size. `lines` join two boxes.

    `gaps` is how much room each pair of boxes wants between them.
    A later sketch is used only if it comes out much tidier than those before it.
    """
    joined = np.zeros((len(halves),) * 2, bool)
    joined[lines[:, 0], lines[:, 1]] = joined[lines[:, 1], lines[:, 0]] = True
    best, least = np.empty(0), np.inf
    for sketch in sketches:
        places, clutter = _spread(sketch, halves, lines, joined, gaps, size)
        if clutter < 0.7 * least:
            best, least = places, clutter
        if least < _CROSSING * 4 or len(lines) > _MANY_LINES:  # a crossing troubles four cities
            break
    return best


def _spread(
    sketch: np.ndarray,
    halves: np.ndarray,
    lines: np.ndarray,
    joined: np.ndarray,
    gaps: np.ndarray,
    size: np.ndarray,
) -> tuple[np.ndarray, float]:
    lowest, highest = halves + _MARGIN, size - halves - _MARGIN
    home = _fitted(sketch, lowest.mean(axis=0), highest.mean(axis=0))
    start = _pushed_apart(home, halves, gaps + 14, lowest, highest)

    places, clutter = start.copy(), np.full(len(start), np.inf)
    for sweep, reach in enumerate(_REACHES[: max(1, _MOST_WORK // len(lines) ** 2)]):
        steps = reach * spiral(_TRIES, sweep)
        for city in np.flatnonzero((clutter > _CALM) | (reach <= 50)).tolist():
            tries = np.clip(places[city] + steps, lowest[city], highest[city])
            there = _clutter(city, tries, places, halves, lines, gaps[city])
            cost = there + 0.008 * length(tries - start[city]) ** 2
            cost += 120 * _turning(tries[:, None] - places, home[city] - home) @ joined[city]
            places[city], clutter[city] = tries[cost.argmin()], there[cost.argmin()]
    return places, float(clutter.sum())


def _fitted(places: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """Names are wider than tall, so a map bears more stretching from side to side."""
    scales = (highest - lowest) / (np.ptp(places, axis=0) + 1e-9)
    scales = np.minimum(scales, scales[::-1] * (1.9, 1.35))
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    return (places - middle) * scales + (lowest + highest) / 2


def _pushed_apart(
    home: np.ndarray, halves: np.ndarray, gaps: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> np.ndarray:
    """All move at once, so that a crowd swells as a whole and keeps its arrangement."""
    room = 1.1 * (halves[:, None] + halves + gaps[..., None])
    places = home
    for _ in range(120):
        apart = (places[:, None] - places) / room
        distance = length(apart)[..., None] + 1e-9
        push = (room * apart / distance * shortfall(distance, 1)).sum(axis=1)
        places = np.clip(places + 0.25 * push + 0.01 * (home - places), lowest, highest)
    return places


def _clutter(
    city: int,
    tries: np.ndarray,
    places: np.ndarray,
    halves: np.ndarray,
    lines: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    """[tries]: how much the city, and the lines from it, would be in the way of the rest."""
    here, others = tries[:, None], np.arange(len(places)) != city
    own = (lines == city).any(axis=1)
    neighbours = lines[own].sum(axis=1) - city
    starts, ends = places[lines[~own].T]
    from_here, to = here[:, None], places[neighbours, None]
    bystanders = others & (np.arange(len(places)) != neighbours[:, None])

    crowding = shortfall(box_gap(here, halves[city], places, halves), gaps) ** 2 @ others
    in_the_way = shortfall(line_gap(starts, ends, here, halves[city]), _GAP_TO_LINE) ** 2
    running_over = shortfall(line_gap(from_here, to, places, halves), _GAP_TO_LINE) ** 2
    return (
        4 * crowding
        + 2 * in_the_way.sum(axis=1)
        + 2 * (running_over * bystanders).sum(axis=(1, 2))
        + _CROSSING * crosses(from_here, to, starts, ends).sum(axis=(1, 2))
    )


def _turning(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """0 for the same bearing, and 2 for the opposite one."""
    return 1 - (now * before).sum(axis=-1) / (length(now) * length(before) + 1e-9)
