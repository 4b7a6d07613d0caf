"""Roughly where the cities lie: from their coordinates, or else from their connections."""

from collections.abc import Iterator

import numpy as np

from powergrid_jax._drawing.geometry import length, spiral

_TIES = 3  # for each loose part, so that it cannot swing round


def sketches(
    places: np.ndarray, lines: np.ndarray, spans: np.ndarray, variants: list[tuple[float, float]]
) -> Iterator[np.ndarray]:
    """One for each variant. Each is [cities, 2], with y downwards, at any scale.

    `places` are NaN where they are not known. `lines` join two cities, which should lie about
    `spans` apart. A variant is how far the map may leave its geography for that, from 0 to 1, and
    by how many degrees it is turned.
    """
    steps = np.full((len(places),) * 2, np.inf)
    for (a, b), span in zip(lines, spans, strict=True):
        steps[a, b] = steps[b, a] = min(span, steps[a, b])
    for a, b in _ties(places, _shortest(steps)):
        steps[a, b] = steps[b, a] = 2 * np.median(spans)
    joined, steps = np.isfinite(steps).astype(float), _shortest(steps)
    known = ~np.isnan(places[:, 0])
    if 2 * len(np.unique(places[known], axis=0)) > len(places):
        start = _evened_out(_completed(places, joined), joined)
    else:
        start = _relaxed(_first_guess(steps), steps, freedom=1)
    for freedom, degrees in variants:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        yield _relaxed(start, steps, freedom) @ np.array([[cos, -sin], [sin, cos]])


def _ties(places: np.ndarray, steps: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of cities that hold the parts of a disconnected map together: the nearest ones."""
    lowest_reached = np.isfinite(steps).argmax(axis=1)
    held, *loose = (np.flatnonzero(lowest_reached == c).tolist() for c in np.unique(lowest_reached))
    distances = length(places[:, None] - places)
    distances[np.isnan(distances)] = np.inf
    ties: list[tuple[int, int]] = []
    while loose:
        part = min(loose, key=lambda part: distances[np.ix_(part, held)].min())
        pairs = [(city, held[distances[city, held].argmin()]) for city in part]
        ties += sorted(pairs, key=lambda pair: distances[pair])[:_TIES]
        held += loose.pop(loose.index(part))
    return ties


def _completed(places: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """A city without coordinates goes to the middle of its neighbours."""
    known, places = ~np.isnan(places[:, 0]), places.copy()
    pulls = (np.diag(joined.sum(axis=1)) - joined)[~known]
    places[~known] = np.linalg.solve(pulls[:, ~known], -pulls[:, known] @ places[known])
    return places


def projected(degrees: np.ndarray) -> np.ndarray:
    """From latitude and longitude to places. Both are NaN where they are not known."""
    latitude, longitude = np.radians(degrees).T
    if np.isnan(latitude).all():
        return degrees
    # Measured from the middle of the map, so that it may span the date line.
    turned = np.exp(1j * longitude)
    east = np.angle(turned * np.nanmean(turned).conjugate())
    return np.stack([east * np.cos(np.nanmean(latitude)), -latitude], axis=1)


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


def _shortest(steps: np.ndarray) -> np.ndarray:
    """[cities, cities]: from the spans of single lines to those of the shortest ways."""
    steps = np.where(np.eye(len(steps)), 0, steps)
    for via in range(len(steps)):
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
