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
    places: np.ndarray  # int[G, P]: how many are ahead; at least 1 for all if nobody won
    rounds: np.ndarray  # int[G]: in a game without rounds, the moves
    truncated: np.ndarray  # bool[G]
    details: dict[str, np.ndarray]  # int[G, P] each: what else the game keeps
    # A folder keeps none of these three. It holds built-in games, whose deals do not repeat.
    returns: np.ndarray | None = None  # float[G, P]
    starts: np.ndarray | None = None  # int[G]: a hash of the seating and the first state
    courses: np.ndarray | None = None  # int[G]: a hash of the actions and the returns

    @property
    def wins(self) -> np.ndarray:
        """float[G, P]: those who share first place share the win."""
        first = self.places == 0
        return first / first.sum(axis=1, keepdims=True).clip(1) * ~self.truncated[:, None]

    def wins_of(self, agent: int) -> np.ndarray:
        """float[G]: in all its seats together."""
        return (self.wins * (self.seating == agent)).sum(axis=1)

    def returns_of(self, agent: int) -> np.ndarray:
        """float[seats that it held]."""
        assert self.returns is not None
        return self.returns[self.seating == agent].astype(float)

    @property
    def repeats(self) -> np.ndarray:
        """bool[G]: the games that were bound to go as an earlier one did, and so tell nothing new.

        They start as that one did, among agents whose games from one start never differed.
        """
        if self.starts is None or self.courses is None:
            return np.zeros(len(self.rounds), bool)
        _, firsts, groups = np.unique(self.starts, return_index=True, return_inverse=True)
        first = firsts[groups]
        # Games of the same agents get the same number, in whichever seats.
        weights = (self.seating.max() + 1) ** np.arange(self.seating.shape[1])
        tables = np.sort(self.seating, axis=1) @ weights
        has_chance = np.isin(tables, tables[self.courses != self.courses[first]])
        return (first != np.arange(len(first))) & ~has_chance
