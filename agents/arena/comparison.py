"""Which of two agents does better against the same rivals, on the same deals."""

import dataclasses
import math

import numpy as np

from powergrid_jax._io.entries import printable

from .intervals import student_factor
from .schedule import Results


@dataclasses.dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Both agents played every deal from the same seat.

    Attributes:
        names: of the two.
        against: the rivals' names.
        games: how many each of the two played.
        win_rates: of the two.
        difference: the first win rate less the second.
        interval: of the difference, at 95%.
        notes: a sentence for each policy that plays away from home.
    """

    names: tuple[str, str]
    against: list[str]
    games: int
    win_rates: tuple[float, float]
    difference: float
    interval: tuple[float, float]
    notes: list[str]

    def __repr__(self) -> str:
        low, high = (f"{100 * end:+.1f}" for end in self.interval)
        lines = [
            f"{self.games:,} games each against {', '.join(dict.fromkeys(self.against))}",
            *(
                f"{name} wins {rate:.1%}"
                for name, rate in zip(self.names, self.win_rates, strict=True)
            ),
            f"The first less the second: {100 * self.difference:+.1f} points ({low} to {high})",
        ]
        return "\n".join(map(printable, [*lines, *self.notes]))


def paired_interval(first: Results, second: Results) -> tuple[float, float]:
    """For the mean of agent 0's wins in `first` less those in `second`.

    Half a game that only the first wins, and half a game that only the second wins, keep it from
    being too narrow when few games differ (Agresti and Min, 2005).
    """
    differences = first.wins_of(0) - second.wins_of(0)
    games = int((~(first.repeats & second.repeats)).sum())
    if games < 2:
        return -1.0, 1.0
    variance = (games * differences.var() + 1) / (games + 1)
    half = student_factor(games) * math.sqrt(variance / (games + 1))
    low, high = np.clip([differences.mean() - half, differences.mean() + half], -1, 1).tolist()
    return low, high
