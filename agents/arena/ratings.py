"""Ratings under Luce's model: at any table, a seat's chance of winning goes with its strength.

When two agents share a table, their wins per seat are in the ratio of their strengths, however many
seats each holds. So those wins are data for Bradley and Terry's model of pairs, which Choix fits.

Games from one deal are alike, so the intervals come from Rubin's bootstrap, which weighs whole
deals at random. A few deals can agree by luck. So an agent's lower bound allows for one more deal
that goes very badly for it, and its upper bound for one that goes very well. For deals that are
simply won or lost, this gives Clopper and Pearson's interval.
"""

from typing import NamedTuple

import choix
import numpy as np
from scipy import special

from .intervals import CONFIDENCE
from .schedule import Results

_POINTS = 400 / np.log(10)  # as in Elo's scale: 400 more are ten times the strength
_PRIOR_WINS = 0.5  # for each agent, so that one that never wins or loses has a finite rating
_FEWEST_PRIOR_WINS = 1e-3


class Ratings(NamedTuple):
    """N: agents."""

    values: np.ndarray  # float[N], with a mean of 0
    low: np.ndarray
    high: np.ndarray
    ahead: np.ndarray  # float[N, N]: the share of resamples in which the row beats the column


def rate(results: Results, deals: np.ndarray, seed: int = 0) -> Ratings:
    """Each table holds two agents."""
    wins, sweep = _wins_per_seat(results, deals)
    count, generator = len(sweep), np.random.default_rng(seed)
    rivals = ~np.eye(count, dtype=bool) / (count - 1)
    total = wins.sum(axis=0) + _PRIOR_WINS * rivals
    values = choix.ilsr_pairwise_dense(total, max_iter=10_000, tol=1e-4)

    resamples = 1000 if count <= 16 else 200  # each is fitted twice for every agent
    weights = (generator.exponential(size=len(wins)) for _ in range(resamples))
    drawn = np.array([np.einsum("d,dij->ij", weight, wins) for weight in weights])
    # The prior is drawn too, or the lead of an agent without a loss would seem to be known.
    drawn += generator.gamma(_PRIOR_WINS, size=(resamples, 1, 1)).clip(_FEWEST_PRIOR_WINS) * rivals
    extra_weights = generator.exponential(size=(resamples, 1, 1))

    low, high, stays_ahead = np.zeros(count), np.zeros(count), np.zeros((count, count))
    tail = (1 - CONFIDENCE) / 2
    for agent in range(count):
        worst = _fit_all(drawn + extra_weights * _lucky_deal(wins.mT, sweep.T, agent).T, values)
        best = _fit_all(drawn + extra_weights * _lucky_deal(wins, sweep, agent), values)
        low[agent] = np.quantile(worst[:, agent], tail, method="weibull")
        high[agent] = np.quantile(best[:, agent], 1 - tail, method="weibull")
        stays_ahead[agent] = (worst[:, [agent]] > worst).mean(axis=0)
    ahead = (stays_ahead + 1 - stays_ahead.T) / 2  # the extra deal goes against each in turn
    np.fill_diagonal(ahead, 0)
    low, high = np.minimum(low, values), np.maximum(high, values)
    return Ratings(_POINTS * values, _POINTS * low, _POINTS * high, ahead)


def _wins_per_seat(results: Results, deals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the row against the column: float[deals, N, N], and the most that one deal can give."""
    count = int(results.seating.max()) + 1
    wins, sweep = np.zeros((deals.max() + 1, count, count)), np.zeros((count, count))
    one, other = results.seating.min(axis=1), results.seating.max(axis=1)
    for agent, rival in ((one, other), (other, one)):
        held = results.seating == agent[:, None]
        np.add.at(wins, (deals, agent, rival), (results.wins * held).sum(axis=1) / held.sum(axis=1))
        np.add.at(sweep, (agent, rival), 1 / held.sum(axis=1))
    return wins, sweep / len(wins)


def _lucky_deal(wins: np.ndarray, sweep: np.ndarray, agent: int) -> np.ndarray:
    """float[N, N]: on the way from the average deal to one in which `agent` wins every game.

    It goes twice as far as any deal has strayed, and further if the deals are few. If they are all
    alike, they tell nothing of how far one can stray, and it goes all the way.
    """
    usual, won, lost = wins.mean(axis=0), wins[:, agent].sum(axis=1), wins[..., agent].sum(axis=1)
    swept = usual.copy()
    swept[agent], swept[:, agent] = sweep[agent], 0
    if np.allclose(won, won[0]):
        return swept
    strayed = max(abs(won - won.mean()).max(), abs(lost - lost.mean()).max())
    share = 2 * strayed / (sweep[agent].sum() - won.mean()) + 2 / len(wins)
    return usual + min(1, share) * (swept - usual)


def _fit_all(wins: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Choix's fit for float[resamples, N, N] at once, by Newton's method. Choix takes only one."""
    values, games = np.tile(start, (len(wins), 1)), wins + wins.mT
    due = np.arange(len(wins))
    for _ in range(100):
        chances = special.expit(values[due, :, None] - values[due, None, :])
        expected = games[due] * chances
        spread = expected * chances.mT
        # The last term holds the mean at 0.
        curvature = np.eye(len(start)) * spread.sum(axis=-1, keepdims=True) - spread + 1
        step = np.linalg.solve(curvature, (wins[due] - expected).sum(-1, keepdims=True))[..., 0]
        size = np.ptp(step, axis=-1)
        values[due] += step / np.maximum(1, size / 2)[:, None]  # a long step would overshoot
        if not len(due := due[size > 0.02]):
            break
    return values
