"""Roughly where the cities lie: from their coordinates, or else from their connections."""

from collections.abc import Iterator

import numpy as np

from powergrid_jax.boards.board import Board
from powergrid_jax.render.geometry import length, spiral

# How far a map may leave its geography to untangle its connections, and by how many degrees it is
# turned. A long, thin country may fit only when turned.
_VARIANTS = ((0.75, 0), (0.5, 0), (0.65, 30), (0.65, -30))
_TIES = 3  # for each loose part, so that it cannot swing round


def sketches(board: Board) -> Iterator[np.ndarray]:
    """The preferred one first. Each is [cities, 2], with y downwards, at any scale."""
    ties = _ties(board)
    joined = np.zeros((len(board.cities),) * 2)
    for a, b, *_ in (*board.connections, *ties):
        joined[a, b] = joined[b, a] = 1
    steps = _steps_between(board, ties)
    distinct = {(city.latitude, city.longitude) for city in board.cities} - {(None, None)}
    if 2 * len(distinct) > len(board.cities):
        start = _evened_out(_from_coordinates(board, joined), joined)
    else:
        start = _relaxed(_first_guess(steps), steps, freedom=1)
    for freedom, degrees in _VARIANTS:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        yield _relaxed(start, steps, freedom) @ np.array([[cos, -sin], [sin, cos]])


def _ties(board: Board) -> list[tuple[int, int]]:
    """Pairs of cities that hold the parts of a disconnected map together: the nearest ones."""
    held, *loose = board.parts(range(len(board.regions)))
    degrees = np.array([city[2:] for city in board.cities], float)
    known = ~np.isnan(degrees[:, 0])
    places = np.full_like(degrees, np.nan)
    if known.any():
        places[known] = _projected(degrees[known])
    distances = np.nan_to_num(length(places[:, None] - places), nan=10)
    ties: list[tuple[int, int]] = []
    while loose:
        part = min(loose, key=lambda part: distances[np.ix_(part, held)].min())
        pairs = [(city, held[distances[city, held].argmin()]) for city in part]
        ties += sorted(pairs, key=lambda pair: distances[pair])[:_TIES]
        held += loose.pop(loose.index(part))
    return ties


def _from_coordinates(board: Board, joined: np.ndarray) -> np.ndarray:
    known = np.array([city.latitude is not None for city in board.cities])
    places = np.zeros((len(known), 2))
    places[known] = _projected(np.array([city[2:] for city in board.cities], float)[known])
    # A city without coordinates goes to the middle of its neighbours.
    pulls = (np.diag(joined.sum(axis=1)) - joined)[~known]
    places[~known] = np.linalg.solve(pulls[:, ~known], -pulls[:, known] @ places[known])
    return places


def _projected(degrees: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(degrees).T
    # Measured from the middle of the map, so that it may span the date line.
    turned = np.exp(1j * longitude)
    east = np.angle(turned * turned.mean().conjugate())
    return np.stack([east * np.cos(latitude.mean()), -latitude], axis=1)


def _evened_out(places: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Keeps the bearings between cities, but stretches short distances and shrinks long ones."""
    # Cities that share a place part towards their own neighbours.
    towards = joined @ places / joined.sum(axis=1, keepdims=True) - places
    places = places + 0.02 * towards + 1e-4 * (np.ptp(places) or 1) * spiral(len(places))
    apart = places[:, None] - places
    distances = length(apart) + np.eye(len(places))
    usual = np.median(distances[joined > 0])
    wanted = apart * ((distances / usual) ** 0.4 / distances)[..., None]
    nearest = np.argsort(np.argsort(length(apart), axis=1), axis=1) <= 3
    weights = joined + 0.25 * (nearest | nearest.T)
    pulls = np.diag(weights.sum(axis=1)) - weights
    return np.linalg.lstsq(pulls, (weights[..., None] * wanted).sum(axis=1))[0]


def _steps_between(board: Board, ties: list[tuple[int, int]]) -> np.ndarray:
    """[cities, cities]: about how many connections lie between them."""
    count = len(board.cities)
    steps = np.full((count, count), np.inf)
    for a, b, _ in board.connections:
        abroad = board.cities[a].region != board.cities[b].region
        steps[a, b] = steps[b, a] = 1.3 if abroad else 1
    for a, b in ties:
        steps[a, b] = steps[b, a] = 2
    np.fill_diagonal(steps, 0)
    for via in range(count):
        steps = np.minimum(steps, steps[:, via, None] + steps[via])
    return steps


def _first_guess(steps: np.ndarray) -> np.ndarray:
    """Classical multidimensional scaling, with the long side across."""
    count = len(steps)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ steps**2 @ centring / 2)
    axes = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    # The sign of an eigenvector differs between machines.
    return axes * np.where(np.arange(count) @ axes < 0, -1, 1) + 0.2 * spiral(count)


def _relaxed(start: np.ndarray, steps: np.ndarray, freedom: float) -> np.ndarray:
    """Stress majorisation: distances come to follow `steps`. A `freedom` of 0 keeps the start."""
    weights = (1 - np.eye(len(steps))) / (steps + np.eye(len(steps))) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    places = start = start * steps.mean() / length(start[:, None] - start).mean()
    for _ in range(100):
        apart = places[:, None] - places
        wanted = places + apart * (steps / (length(apart) + 1e-9))[..., None]
        places = freedom * (weights[..., None] * wanted).sum(axis=1) + (1 - freedom) * start
    return places
