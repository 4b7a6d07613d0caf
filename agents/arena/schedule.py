"""Which games are to be played, and how they ended."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

GAMES_AT_ONCE = 1024
_SIZES = (8, 64, 256, GAMES_AT_ONCE)  # few, since each is compiled anew


def batch_size(games: int) -> int:
    return next(size for size in _SIZES if size >= games)


class Schedule(NamedTuple):
    """G: games. P: seats."""

    seating: np.ndarray  # int[G, P]: which of the agents
    deals: np.ndarray  # int[G]: games with the same number start alike
    numbers: np.ndarray  # int[G]: and those with the same one here give the agents the same keys

    @staticmethod
    def of(seating: np.ndarray, deals: np.ndarray | None = None) -> "Schedule":
        numbers = np.arange(len(seating))
        return Schedule(seating, numbers if deals is None else deals, numbers)

    @staticmethod
    def rotating(lineup: Sequence[int], games: int) -> "Schedule":
        """The line-up moves one seat on from game to game."""
        places = (np.arange(len(lineup)) - np.arange(games)[:, None]) % len(lineup)
        return Schedule.of(np.array(lineup)[places])

    def batches(self) -> Iterator["Schedule"]:
        for first in range(0, len(self.seating), GAMES_AT_ONCE):
            yield Schedule(*(field[first : first + GAMES_AT_ONCE] for field in self))


class Results(NamedTuple):
    """By game and seat. A truncated game has no winner, but is ranked as it stands."""

    seating: np.ndarray  # int[G, P]
    places: np.ndarray  # int[G, P]: how many are ahead
    rounds: np.ndarray  # int[G]: in a game without rounds, the moves
    truncated: np.ndarray  # bool[G]
    details: dict[str, np.ndarray]  # int[G, P] each: what else the game keeps

    @property
    def wins(self) -> np.ndarray:
        """float[G, P]: those who share first place share the win."""
        first = self.places == 0
        return first / first.sum(axis=1, keepdims=True) * ~self.truncated[:, None]

    def wins_of(self, agent: int) -> np.ndarray:
        """float[G]: in all its seats together."""
        return (self.wins * (self.seating == agent)).sum(axis=1)
