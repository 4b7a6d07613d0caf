"""Confidence intervals."""

import math
from statistics import NormalDist

import numpy as np

CONFIDENCE = 0.95


def wilson(wins: float, games: int) -> tuple[float, float]:
    """Wilson's score interval for a win rate. Unlike SciPy's, it takes shared wins."""
    z, rate = NormalDist().inv_cdf((1 + CONFIDENCE) / 2), wins / games
    middle = rate + z**2 / (2 * games)
    half = z * math.sqrt(rate * (1 - rate) / games + (z / (2 * games)) ** 2)
    scale = 1 + z**2 / games
    low, high = (middle - half) / scale, (middle + half) / scale
    return max(0.0, min(rate, low)), min(1.0, max(rate, high))  # against rounding, at 0 and 1


def wilson_for(rate: float, variance: float, games: int) -> tuple[float, float]:
    """The same for a rate with a known variance, as if from that many independent games.

    `games` serves where the variance is 0.
    """
    worth = max(1, round(rate * (1 - rate) / variance)) if variance > 1e-12 else games
    return wilson(rate * worth, worth)


def student(values: np.ndarray, games: int) -> tuple[float, float]:
    """Student's interval for the mean of `values`, which stand for so many independent games."""
    if games < 2:
        return -math.inf, math.inf
    half = student_factor(games) * values.std() / math.sqrt(games - 1)
    return float(values.mean() - half), float(values.mean() + half)


def student_factor(samples: int) -> float:
    """How many standard errors an interval reaches to each side."""
    from scipy import special  # late, since it is slow to import

    return float(special.stdtrit(samples - 1, (1 + CONFIDENCE) / 2))
