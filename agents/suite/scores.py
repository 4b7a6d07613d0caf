"""A policy's score, and the estimate over several seeds.

The estimate is the interquartile mean of Agarwal et al. (2021), "Deep Reinforcement Learning at the
Edge of the Statistical Precipice". Their stratified bootstrap gives its standard error. Its
percentiles would cover too seldom with five seeds, so the interval is Student's.
"""

import dataclasses

import numpy as np

from ..arena.intervals import student_factor, wilson_for

_RESAMPLES = 2000


@dataclasses.dataclass(frozen=True, eq=False)
class Score:
    """How often one policy won, alone against a table of each rival.

    Attributes:
        rivals: their names.
        wins: float[rivals, deals, seats]. A shared win is a fraction.
    """

    rivals: tuple[str, ...]
    wins: np.ndarray

    @property
    def mean(self) -> float:
        """The win rate over all rivals."""
        return float(self.wins.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%. It covers the luck of the deals, and not that of training."""
        by_deal = self.wins.mean(axis=2)
        return wilson_for(
            self.mean, by_deal.var(axis=1, ddof=1).mean() / by_deal.size, by_deal.size
        )

    @property
    def by_rival(self) -> dict[str, float]:
        """The win rate against each."""
        return dict(zip(self.rivals, self.wins.mean(axis=(1, 2)).tolist(), strict=True))

    def __eq__(self, other: object) -> bool:
        same_rivals = isinstance(other, Score) and self.rivals == other.rivals
        return same_rivals and np.array_equal(self.wins, getattr(other, "wins", ()))

    def __repr__(self) -> str:
        rivals = ", ".join(f"{name} {rate:.1%}" for name, rate in self.by_rival.items())
        return f"{with_interval(self.mean, self.interval)}; against {rivals}"


def with_interval(rate: float, interval: tuple[float, float]) -> str:
    return f"{rate:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """Along the last axis, without the lowest and the highest quarter, rounded down."""
    count = scores.shape[-1]
    return np.sort(scores, axis=-1)[..., count // 4 : count - count // 4].mean(axis=-1)


def interval_over_seeds(wins: np.ndarray) -> tuple[float, float]:
    """At 95%, for the interquartile mean. `wins` is float[2 seeds or more, rivals, deals].

    A resample draws the seeds anew, and the deals within each rival. All seeds had the same deals.
    """
    seeds, rivals, deals = wins.shape
    generator = np.random.default_rng(0)
    times = generator.multinomial(deals, np.full(deals, 1 / deals), (_RESAMPLES, rivals))
    scores = times.reshape(_RESAMPLES, -1) @ wins.reshape(seeds, -1).T / (rivals * deals)
    drawn = np.take_along_axis(scores, generator.integers(seeds, size=scores.shape), axis=1)
    error = interquartile_mean(drawn).std()
    middle, half = interquartile_mean(wins.mean(axis=(1, 2))), student_factor(seeds) * error
    return float(max(0, middle - half)), float(min(1, middle + half))
