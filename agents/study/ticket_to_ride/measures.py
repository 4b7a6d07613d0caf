"""What the study's matches come to. L: learners. S: seeds. H: heuristics."""

import itertools
from typing import NamedTuple

import numpy as np

from .plan import Match, Study


class Means(NamedTuple):
    """Of the first agent of a pair, over its games."""

    wins: np.ndarray
    scores: np.ndarray
    rival_scores: np.ndarray


class Measures(NamedTuple):
    learners: list[str]
    curves: Means  # float[L, S, stages + 1, H]; a random player comes before the first stage
    round_robin: np.ndarray  # float[L, L, S]: the first one's win rate; not a number for itself

    @property
    def last(self) -> Means:
        """float[L, S, H]."""
        return Means(*(curve[:, :, -1] for curve in self.curves))

    @property
    def against_random(self) -> np.ndarray:
        """float[S, H]: the heuristics' win rates."""
        return 1 - self.curves.wins[0, :, 0]


def measure(plan: Study) -> Measures:
    count, seeds, stages = len(plan.learners), plan.seeds, [0, *plan.stages]
    every = itertools.product(plan.learners, seeds, stages)
    means = np.array([_means(plan, plan.against_heuristics(*which)) for which in every])
    curves = np.moveaxis(means.reshape(count, len(seeds), len(stages), *means.shape[1:]), 3, 0)

    round_robin, pairs = np.full((count, count, len(seeds)), np.nan), np.triu_indices(count, 1)
    wins = np.stack([_means(plan, plan.round_robin(seed)).wins for seed in seeds], axis=1)
    round_robin[pairs], round_robin[pairs[::-1]] = wins, 1 - wins
    return Measures(plan.learners, Means(*curves), round_robin)


def _means(plan: Study, match: Match) -> Means:
    """float[pairs]."""
    results = plan.series(match).results()
    firsts = np.repeat([match.entrants.index(first) for first, _ in match.pairs], match.games)
    own, scores = results.seating == firsts[:, None], results.details["scores"]
    by_game = results.wins[own], scores[own], scores[~own]
    return Means(*(values.reshape(-1, match.games).mean(axis=1) for values in by_game))
