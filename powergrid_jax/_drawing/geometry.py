"""Distances between boxes and lines. The last axis is x and y, and the others broadcast.

A box is its centre and half its size. A gap is negative where two things overlap.
"""

import numpy as np


def box_gap(a: np.ndarray, a_half: np.ndarray, b: np.ndarray, b_half: np.ndarray) -> np.ndarray:
    apart = np.abs(a - b) - a_half - b_half
    return np.maximum(apart[..., 0], apart[..., 1])


def line_gap(start: np.ndarray, end: np.ndarray, box: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The widest gap along x, along y, or across the line."""
    along = end - start
    reach = np.abs(along[..., 1]) * half[..., 0] + np.abs(along[..., 0]) * half[..., 1]
    across = (np.abs(_cross(along, box - start)) - reach) / (length(along) + 1e-9)
    return np.maximum(across, box_gap((start + end) / 2, np.abs(along) / 2, box, half))


def crosses(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the line from a to b crosses that from c to d. A shared end is no crossing."""
    return (_cross(b - a, c - a) * _cross(b - a, d - a) < -1e-6) & (
        _cross(d - c, a - c) * _cross(d - c, b - c) < -1e-6
    )


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def shortfall(gaps: np.ndarray, wanted: np.ndarray | float) -> np.ndarray:
    return np.maximum(wanted - gaps, 0)


def spiral(count: int, turn: int = 0) -> np.ndarray:
    """[count, 2]: points that cover the unit disc evenly, the centre first."""
    steps = np.arange(count)
    angles = (steps + turn / 3) * np.pi * (3 - np.sqrt(5))
    return np.sqrt(steps / count)[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
