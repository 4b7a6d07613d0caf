"""Lays out a map: where the cities lie, how the routes run between them, and where names go."""

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.geometry import box_gap, length, shortfall
from powergrid_jax._drawing.land import Land
from powergrid_jax._drawing.sketch import projected, sketches
from powergrid_jax._drawing.spacing import spread
from powergrid_jax.ticket_to_ride.board import Board

TEXT_SIZE, LINE_HEIGHT = 15, 15
DOT, NUMBERED_DOT, LANE = 7, 12, 14  # two radii, and the width of a route
_USUAL_SIZE = np.array([980, 650])  # for so many cities, or spaces between them:
_USUAL_CITIES, _USUAL_SPACES = 36, 256
_SMALLEST = 0.52  # of that size. It fits a phone
_SHORTEST_SPACE, _LONGEST_SPACE, _LONGEST_NAME = 15, 46, 130
_VARIANTS = [(0.7, 0.0), (0.4, 0.0), (0.9, 0.0)]
_BENDS = np.array([0, 0.06, -0.06, 0.12, -0.12, 0.2, -0.2, 0.3, -0.3])  # of a route's length
_ALONG = np.linspace(0, 1, 21)


class Space(NamedTuple):
    x: float
    y: float
    length: float
    degrees: float


class Track(NamedTuple):
    path: str  # for SVG
    spaces: tuple[Space, ...]


class Label(NamedTuple):
    x: float  # of the centre
    y: float
    lines: tuple[str, ...]


class Layout(NamedTuple):
    width: float
    height: float
    dot: float  # a city's radius. Names of one or two letters stand inside
    cities: tuple[tuple[float, float], ...]
    names: tuple[Label, ...]
    tracks: tuple[Track, ...]  # by route
    coast: str  # an SVG path. Empty if the board has no latitudes


@functools.lru_cache(maxsize=32)
def lay_out(board: Board) -> Layout:
    side_by_side: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, route in enumerate(board.routes):
        side_by_side[min(route[:2]), max(route[:2])].append(number)
    lines, bundles = np.array(list(side_by_side)), list(side_by_side.values())
    lengths = np.array([max(board.routes[route].length for route in own) for own in bundles])
    widths = LANE * np.array(list(map(len, bundles)))
    names = [city.name for city in board.cities]
    numbered = all(svg.width(name, TEXT_SIZE, bold=True) < 1.6 * NUMBERED_DOT for name in names)
    dot = NUMBERED_DOT if numbered else DOT

    crowd = max(len(names) / _USUAL_CITIES, lengths.sum() / _USUAL_SPACES)
    size = (_USUAL_SIZE * max(_SMALLEST, np.sqrt(crowd))).round()
    places = _place_cities(board, lines, lengths, size)
    curves = _bend(places, lines, widths, dot, size)
    tracks = {
        route: _track(curve, (lane - (len(own) - 1) / 2) * LANE, board.routes[route].length, dot)
        for curve, own in zip(curves, bundles, strict=True)
        for lane, route in enumerate(own)
    }
    if numbered:
        labels = [Label(x, y, (name,)) for (x, y), name in zip(places.tolist(), names, strict=True)]
    else:
        labels = _place_names(names, places, curves, widths, size)
    coast = ""
    if board.cities[0].lat is not None:
        one_region = np.zeros(len(places), int)
        coast = Land(places, one_region, lines, np.zeros((1, 1), bool), size).outline(0)
    return Layout(
        width=float(size[0]),
        height=float(size[1]),
        dot=dot,
        cities=tuple((x, y) for x, y in places.tolist()),
        names=tuple(labels),
        tracks=tuple(track for _, track in sorted(tracks.items())),
        coast=coast,
    )


def _place_cities(
    board: Board, lines: np.ndarray, lengths: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Longer routes get more room. Places that a board gives for drawing move only if they must."""
    drawn = np.array([(city.x, city.y) for city in board.cities], float) * (1, -1)
    degrees = np.array([(city.lat, city.lon) for city in board.cities], float)
    known = projected(degrees) if np.isnan(drawn).any() else drawn
    rough = sketches(known, lines, lengths + 0.8, _VARIANTS)
    is_drawn = not np.isnan(drawn).any() and len(np.unique(drawn, axis=0)) == len(drawn)
    gaps = np.full((len(drawn),) * 2, 22.0)
    gaps[lines[:, 0], lines[:, 1]] = gaps[lines[:, 1], lines[:, 0]] = 4 + _SHORTEST_SPACE * lengths
    return spread([drawn] if is_drawn else rough, np.full_like(drawn, (22, 12)), lines, gaps, size)


def _bend(
    places: np.ndarray, lines: np.ndarray, widths: np.ndarray, dot: float, size: np.ndarray
) -> np.ndarray:
    """[lines, points, 2]: each line is an arc that keeps clear of cities and of other lines."""
    starts, ends = places[lines.T]
    across = (ends - starts)[:, ::-1] * (1, -1)
    straight = starts[:, None] + _ALONG[:, None] * (ends - starts)[:, None]
    bulges = 4 * _BENDS[:, None, None] * (_ALONG * (1 - _ALONG))[:, None]
    curves = straight.copy()
    # Near a city all its lines meet, and no spaces lie there.
    from_ends = np.minimum(_ALONG, 1 - _ALONG) * length(across)[:, None]
    has_spaces = from_ends > dot + 14
    for line in np.tile(np.argsort(-length(across), kind="stable"), 2):
        tries, span = straight[line] + bulges * across[line], length(across[line])
        points = tries[:, has_spaces[line], None]
        near = has_spaces & (length(curves - straight[line].mean(axis=0)) < span / 2 + 40)
        near[line] = False
        bystanders = np.delete(places, lines[line], axis=0)
        apart = (widths[line] + widths[near.nonzero()[0]]) / 2 + 2
        troubles = (
            2 * shortfall(length(points - bystanders), widths[line] / 2 + dot + 8),
            shortfall(length(points - curves[near]), apart),
            shortfall(np.minimum(points, size - points)[:, :, 0], widths[line]),
        )
        cost = span / 100 * sum((trouble**2).sum(axis=(1, 2)) for trouble in troubles)
        cost += 1000 * np.abs(_BENDS)
        curves[line] = tries[np.argmin(cost)]
    return curves


def _track(curve: np.ndarray, aside: float, spaces: int, dot: float) -> Track:
    along = np.gradient(curve, axis=0)
    points = curve + aside * along[:, ::-1] * (1, -1) / (length(along)[:, None] + 1e-9)
    travelled = np.append(0, length(np.diff(points, axis=0)).cumsum())

    def at(distances: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(distances, travelled, axis) for axis in points.T], axis=-1)

    # Routes fan out from a city, so they start further from it where there is room.
    margin = np.clip((travelled[-1] - 22 * spaces) / 2, dot + 2, dot + 12)
    pitch = np.clip((travelled[-1] - 2 * margin) / spaces, 6, _LONGEST_SPACE)
    middles = travelled[-1] / 2 + pitch * (np.arange(spaces) - (spaces - 1) / 2)
    dx, dy = (at(middles + pitch / 2) - at(middles - pitch / 2)).T
    rows = np.column_stack([at(middles), np.full(spaces, pitch), np.degrees(np.arctan2(dy, dx))])
    path = [curve[0], *at(np.linspace(dot + 2, travelled[-1] - dot - 2, 12)), curve[-1]]
    written = " ".join(f"{x:.1f} {y:.1f}" for x, y in path)
    return Track(f"M{written}", tuple(map(Space._make, rows.tolist())))


def _place_names(
    names: list[str], places: np.ndarray, curves: np.ndarray, widths: np.ndarray, size: np.ndarray
) -> list[Label]:
    """Each stands beside its city: clear of other names, and over as few routes as can be."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    ways = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    ways = np.clip(1.5 * ways, -1, 1)  # to the sides and the corners of a box
    steps = np.repeat([1, 6, 12, 20], len(ways))[:, None]
    ways = np.tile(ways, (4, 1))
    points, thickness = curves.reshape(-1, 2), np.repeat(widths, len(_ALONG)) / 2
    # The longer a route, the more of it each of its points stands for.
    weights = np.repeat(length(curves[:, -1] - curves[:, 0]), len(_ALONG)) / 100
    boxes, halves = places.copy(), np.zeros_like(places)
    labels = [Label(0, 0, ())] * len(names)
    for city in 3 * list(range(len(names))):
        others, least = np.arange(len(names)) != city, np.inf
        near = length(points - places[city]) < _LONGEST_NAME + 50
        for lines in svg.ways_to_write(names[city], _LONGEST_NAME, TEXT_SIZE):
            widest = max(svg.width(line, TEXT_SIZE) for line in lines)
            half = np.array([widest + 2, LINE_HEIGHT * len(lines)]) / 2
            tries = (places[city] + ways * (half + DOT + steps))[:, None]
            on_routes = shortfall(box_gap(tries, half, points[near], np.zeros(2)), thickness[near])
            on_names = box_gap(tries, half, boxes[others], halves[others])
            to_cities = box_gap(tries, half, places[others], np.full(2, DOT))
            cost = 2 * on_routes.clip(max=10) @ weights[near] + 3 * steps[:, 0] + 6 * len(lines)
            cost += 2000 * ((on_names < 2).sum(axis=1) + (to_cities < 2).sum(axis=1))
            # Near another city, it would seem to be that one's name.
            from_own = box_gap(tries, half / 2, places[city], np.zeros(2))
            from_others = box_gap(tries, half / 2, places[others], np.zeros(2))
            cost += 8 * shortfall(from_others, from_own + 16).sum(axis=1)
            cost += 2000 * shortfall(np.minimum(tries, size - tries) - half, 3).sum(axis=(1, 2))
            if cost.min() < least:
                least, boxes[city], halves[city] = cost.min(), tries[cost.argmin(), 0], half
                labels[city] = Label._make([*boxes[city].tolist(), lines])
    return labels
