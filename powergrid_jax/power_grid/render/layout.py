"""Lays out a map so that no label covers another: cities, costs and the names of regions."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.geometry import box_gap, length, line_gap, shortfall
from powergrid_jax._drawing.land import Land
from powergrid_jax._drawing.sketch import projected, sketches
from powergrid_jax._drawing.spacing import spread
from powergrid_jax.power_grid.boards.board import Board

WIDTH, HEIGHT = 920, 690
NAME_SIZE, COST_SIZE, REGION_SIZE = 12.5, 11.5, 12
LINE_HEIGHT, HOUSES_WIDTH, HOUSES_HEIGHT = 14, 62, 23
_ONE_LINE, _LONGEST_LINE = 80, 124
_USUAL_CITIES = 44  # a map with more is drawn smaller
_ENLARGEMENTS = 8
_GAP, _GAP_IF_JOINED, _GAP_IF_OVERSEAS = 14, 32, 60  # a connection needs room for its cost
# Of the sketch, the preferred one first. A long, thin country may fit only when turned.
_VARIANTS = [(0.75, 0.0), (0.5, 0.0), (0.65, 30.0), (0.65, -30.0)]


class Label(NamedTuple):
    x: float  # of the centre
    y: float
    width: float
    height: float
    lines: tuple[str, ...]


class Layout(NamedTuple):
    scale: float  # from the units of the labels to those of WIDTH and HEIGHT
    cities: tuple[Label, ...]
    costs: tuple[Label, ...]  # by connection
    regions: tuple[Label, ...]
    outlines: tuple[str, ...]  # by region: an SVG path


@functools.lru_cache(maxsize=32)
def lay_out(board: Board) -> Layout:
    names = [_wrapped(city.name) for city in board.cities]
    halves = np.array([_city_size(name) for name in names]) / 2
    lines = np.array([connection[:2] for connection in board.connections])
    costs = [(str(connection.cost),) for connection in board.connections]
    cost_halves = np.array([(max(18, 7 + 7 * len(cost)), 16) for (cost,) in costs]) / 2

    crowd = max(len(names), len(lines) / 2.1, (halves + 20).prod(axis=1).sum() / 2300)
    size = np.array([WIDTH, HEIGHT]) * max(0.7, np.sqrt(crowd / _USUAL_CITIES))
    homes = np.array([city.region for city in board.cities])
    overseas = _overseas(board)
    known = projected(np.array([city[2:] for city in board.cities], float))
    spans = np.where(homes[lines[:, 0]] == homes[lines[:, 1]], 1, 1.3)
    rough = sketches(known, lines, spans, _VARIANTS)
    gaps = np.where(overseas[np.ix_(homes, homes)], _GAP_IF_OVERSEAS, _GAP)
    gaps[lines[:, 0], lines[:, 1]] = gaps[lines[:, 1], lines[:, 0]] = _GAP_IF_JOINED
    places = spread(rough, halves, lines, gaps, size)
    for _ in range(_ENLARGEMENTS):
        cost_places = _place_costs(places, halves, lines, cost_halves)
        boxes = np.vstack([places, cost_places]), np.vstack([halves, cost_halves])
        if not _overlap(*boxes):
            break
        # Labels keep their size, so there is more room between them.
        places, cost_places, size = places * 1.12, cost_places * 1.12, size * 1.12

    land = Land(places, homes, lines, overseas, size)
    placed = _labels(places, halves, names), _labels(cost_places, cost_halves, costs)
    regions: list[Label] = []
    for name, depth in zip(board.regions, land.depths, strict=True):
        taken = [*placed[0], *placed[1], *regions]
        regions.append(_place_region(name, land.grid, depth, taken, places[lines.T]))
    outlines = tuple(map(land.outline, range(len(regions))))
    return Layout(float(WIDTH / size[0]), *placed, tuple(regions), outlines)


def _overseas(board: Board) -> np.ndarray:
    """bool[regions, regions]: whether they lie on different landmasses."""
    landmass = np.zeros(len(board.regions), int)
    for number, regions in enumerate(board.joined_groups):
        landmass[list(regions)] = number
    return landmass[:, None] != landmass


def _wrapped(name: str) -> tuple[str, ...]:
    """One line, or two of about equal length."""
    if svg.width(name, NAME_SIZE) <= _ONE_LINE:
        return (name,)
    return svg.ways_to_write(name, _LONGEST_LINE, NAME_SIZE)[-1]


def _city_size(name: tuple[str, ...]) -> tuple[float, float]:
    widest = max(svg.width(line, NAME_SIZE) for line in name)
    return max(HOUSES_WIDTH, widest + 10), LINE_HEIGHT * len(name) + HOUSES_HEIGHT


def _labels(
    places: np.ndarray, halves: np.ndarray, words: Sequence[tuple[str, ...]]
) -> tuple[Label, ...]:
    boxes = np.hstack([places, 2 * halves]).tolist()
    return tuple(Label._make([*box, lines]) for box, lines in zip(boxes, words, strict=True))


def _overlap(places: np.ndarray, halves: np.ndarray) -> bool:
    return bool(np.triu(box_gap(places[:, None], halves[:, None], places, halves) < 0.5, 1).any())


def _place_costs(
    places: np.ndarray, halves: np.ndarray, lines: np.ndarray, cost_halves: np.ndarray
) -> np.ndarray:
    """Each cost sits on its line: clear of other labels, off other lines, and near the middle."""
    starts, ends = places[lines.T]
    shares = np.linspace(0.06, 0.94, 45)
    boxes, box_halves = np.vstack([places, (starts + ends) / 2]), np.vstack([halves, cost_halves])
    for line in np.tile(np.argsort(length(ends - starts), kind="stable"), 2):
        own, half = len(places) + line, cost_halves[line]
        tries = (starts[line] + shares[:, None] * (ends[line] - starts[line]))[:, None]
        gaps = box_gap(tries, half, boxes, box_halves)
        gaps[:, own] = np.inf
        astray = shortfall(line_gap(starts, ends, tries, half), 2)
        astray[:, line] = 0
        off_middle = np.abs(gaps[:, lines[line, 0]] - gaps[:, lines[line, 1]])
        cost = (1000 * (gaps < 1) + shortfall(gaps, 5) ** 2).sum(axis=1) + 6 * astray.sum(axis=1)
        boxes[own] = tries[(cost + 0.1 * off_middle).argmin(), 0]
    return boxes[len(places) :]


def _place_region(
    name: str, grid: np.ndarray, depth: np.ndarray, taken: list[Label], lines: np.ndarray
) -> Label:
    """The free spot that lies best inside the region."""
    words = _wrapped(name.upper())
    widest = max(svg.width(line, REGION_SIZE, bold=True) for line in words)
    half = np.array([widest + 4, LINE_HEIGHT * len(words) + 2]) / 2
    reach = round(half[0] / (grid[1, 0, 0] - grid[0, 0, 0]))
    at_worst_end = np.minimum.reduce([np.roll(depth, shift, 0) for shift in (-reach, 0, reach)])
    on_map = ((grid >= half + 4) & (grid <= grid[-1, -1] - half - 4)).all(axis=-1)
    depths = np.minimum(at_worst_end, 14)[on_map] + np.minimum(depth, 8)[on_map]
    best_first = np.argsort(-depths, kind="stable")[:1200]
    tries, boxes = grid[on_map][best_first, None], np.array([label[:4] for label in taken])
    gaps = box_gap(tries, half, boxes[:, :2], boxes[:, 2:] / 2)
    cost = 1000 * (gaps < 1).sum(axis=1) + shortfall(gaps, 6).sum(axis=1) - depths[best_first]
    cost += 22 * (line_gap(lines[0], lines[1], tries, half) < 1).sum(axis=1)
    return _labels(tries[cost.argmin()], half[None], [words])[0]
