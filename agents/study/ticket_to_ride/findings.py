"""The paper's findings, each with a test that every seed passes or fails by itself."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .measures import Measures
from .paper import HEURISTICS, LEARNERS, SELF_PLAY, Range

_NOISY = "cf_random"  # both a heuristic and its learner
_ON_A_PAR = 0.04  # in the paper, the self-play learner wins 0.75 and the best 0.79
_CLOSE = 0.06  # to a half; the paper's close pairs win 0.44 to 0.56


class Finding(NamedTuple):
    claim: str
    holds: Any  # bool[seeds]
    evidence: str  # from the means over the seeds

    @property
    def verdict(self) -> str:
        if self.holds.all() or not self.holds.any():
            return "holds" if self.holds.all() else "does not hold"
        return f"holds for {self.holds.sum()} of {len(self.holds)} seeds"


def findings(measures: Measures) -> Iterator[Finding]:
    """They need all eight learners."""
    noisy, own = LEARNERS.index(_NOISY), LEARNERS.index(SELF_PLAY)
    rest = [learner for learner in range(len(LEARNERS)) if learner not in (noisy, own)]
    wins, scores, _ = (values.mean(axis=2) for values in measures.last)  # [L, S]
    pairs = measures.round_robin

    beating = measures.against_random.T
    yield Finding(
        "Every heuristic wins at least 75% against a random player",
        (beating >= 0.75).all(axis=0),
        f"They win {_span(beating)}",
    )
    yield Finding(
        "Every learner beats the six heuristics on average",
        (wins > 0.5).all(axis=0),
        f"They win {_span(wins)}",
    )
    fifth = -(-(measures.curves.scores.shape[2] - 1) // 5)
    leads = (measures.curves.scores - measures.curves.rival_scores)[:, :, fifth].mean(axis=2)
    yield Finding(
        "Every learner outscores the heuristics after a fifth of its training",
        (leads > 0).all(axis=0),
        f"Their leads are then {_span(leads, '.1f')} points",
    )
    yield Finding(
        f"The learner against {_NOISY} wins least against the heuristics",
        wins.argmin(axis=0) == noisy,
        f"It wins {_span(wins[noisy])}, and the others {_span(np.delete(wins, noisy, 0))}",
    )
    yield Finding(
        f"Against the heuristics, self-play wins within {100 * _ON_A_PAR:.0f} points of the best",
        wins.max(axis=0) - wins[own] <= _ON_A_PAR,
        f"It wins {_span(wins[own])}, and the best {wins.mean(axis=1).max():.0%}",
    )
    yield Finding(
        f"Self-play scores less than all other learners but the one against {_NOISY}",
        scores[own] < scores[rest].min(axis=0),
        f"It scores {_span(scores[own], '.1f')}, and they {_span(scores[rest], '.1f')}",
    )
    by_rival, rival = measures.last.wins.mean(axis=0).T, HEURISTICS.index(_NOISY)
    yield Finding(
        f"{_NOISY} is the heuristic that the learners beat least often",
        by_rival.argmin(axis=0) == rival,
        f"They win {_span(by_rival[rival])} against it, and "
        f"{_span(np.delete(by_rival, rival, 0))} against the others",
    )
    of_own, of_noisy = (np.delete(pairs[learner], learner, 0) for learner in (own, noisy))
    yield Finding(
        "In the round robin, self-play beats every other learner",
        (of_own > 0.5).all(axis=0),
        f"It wins {_span(of_own)}",
    )
    yield Finding(
        f"There the learner against {_NOISY} loses to every other",
        (of_noisy < 0.5).all(axis=0),
        f"It wins {_span(of_noisy)}",
    )
    among = pairs[np.ix_(rest, rest)][~np.eye(len(rest), dtype=bool)]
    yield Finding(
        f"There the other six are close, and win {Range(0.5 - _CLOSE, 0.5 + _CLOSE).text('.0%')}",
        (abs(among - 0.5) <= _CLOSE).all(axis=0),
        f"They win {_span(among)}",
    )


def _span(values: np.ndarray, form: str = ".0%") -> str:
    """Of the means over the last axis, that of the seeds."""
    means = values.mean(axis=-1)
    low, high = format(means.min(), form), format(means.max(), form)
    return low if low == high else f"{low} to {high}"
