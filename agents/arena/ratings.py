"""Ratings under Luce's model: at any table, a seat's chance of winning goes with its strength.

When two agents share a table, their wins per seat are in the ratio of their strengths, however many
seats each holds. So those wins are data for Bradley and Terry's model of pairs, which Choix fits.
"""

from typing import NamedTuple

import choix
import numpy as np
from scipy import stats

from .intervals import CONFIDENCE
from .schedule import Results

_POINTS = 400 / np.log(10)  # as in Elo's scale: 400 more are ten times the strength
_PRIOR_WINS = 0.5  # for each agent, so that one that never wins or loses has a finite rating
_RESAMPLES = 1000


class Ratings(NamedTuple):
    """N: agents."""

    values: np.ndarray  # float[N], with a mean of 0
    low: np.ndarray
    high: np.ndarray
    ahead: np.ndarray  # float[N, N]: the share of resamples in which the row beats the column


def rate(results: Results, deals: np.ndarray, seed: int = 0) -> Ratings:
    """Each table holds two agents. Games from one deal are alike, so whole deals are resampled."""
    count, generator = int(results.seating.max()) + 1, np.random.default_rng(seed)
    wins = np.zeros((deals.max() + 1, count, count))
    one, other = results.seating.min(axis=1), results.seating.max(axis=1)
    for agent, rival in ((one, other), (other, one)):
        held = results.seating == agent[:, None]
        np.add.at(wins, (deals, agent, rival), (results.wins * held).sum(axis=1) / held.sum(axis=1))

    def fit(wins: np.ndarray, prior: float | np.ndarray) -> np.ndarray:
        pairs = (wins + prior / (count - 1)) * ~np.eye(count, dtype=bool)
        return _POINTS * choix.ilsr_pairwise_dense(pairs, max_iter=10_000, tol=1e-4)

    def refit(drawn: np.ndarray) -> np.ndarray:
        # The prior is drawn too, or an agent without a loss would seem to be known exactly.
        prior = generator.gamma(_PRIOR_WINS, size=(count, count)).clip(1e-3)
        return fit(np.tensordot(np.bincount(drawn, minlength=len(wins)), wins, 1), prior)

    found = stats.bootstrap(
        (np.arange(len(wins)),),
        refit,
        n_resamples=_RESAMPLES,
        batch=100,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=generator,
    )
    draws = found.bootstrap_distribution
    ahead = (draws[:, None] > draws[None]).mean(axis=-1)
    low, high = found.confidence_interval
    return Ratings(fit(wins.sum(axis=0), _PRIOR_WINS), low, high, ahead)
