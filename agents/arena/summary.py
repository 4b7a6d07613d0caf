"""What a match says about its line-up."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from powergrid_jax._io.entries import printable
from powergrid_jax.core.seating import Seating

from ..core.spec import GameSpec
from .intervals import CONFIDENCE, student, wilson
from .names import player_name
from .schedule import Results


@dataclasses.dataclass(frozen=True)
class MatchResult:
    """What `match` returns. It prints as a table, and its lists follow the line-up.

    Attributes:
        game: the game, in words.
        names: of the agents.
        games: how many were played.
        distinct_games: how many the intervals count. If the agents always play a deal in the same
            way, a deal that comes again in the same seats counts once.
        wins: of each agent. Those who share first place share the win.
        returns: the mean of what a game paid each agent in all.
        return_intervals: Student's, at 95%.
        truncated: how many games were cut off. They count as won by nobody.
        mean_rounds: their length. In a game without rounds, each move counts as one.
        notes: a sentence for each policy that plays away from home.
        by_game: arrays with a row for each game: its `deal`, `rounds` and `truncated`, and for each
            agent its `seats`, `places` (how many were ahead), `wins` and `returns`.
    """

    game: str
    names: list[str]
    games: int
    distinct_games: int
    wins: list[float]
    returns: list[float]
    return_intervals: list[tuple[float, float]]
    truncated: int
    mean_rounds: float
    notes: list[str]
    by_game: dict[str, np.ndarray] = dataclasses.field(compare=False)

    @property
    def win_rates(self) -> list[float]:
        """Each agent's share of the games."""
        return [wins / self.games for wins in self.wins]

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """Of the win rates: Wilson's, at 95%."""
        return [wilson(rate * self.distinct_games, self.distinct_games) for rate in self.win_rates]

    def __repr__(self) -> str:
        width, interval = max(len("agent"), *map(len, self.names)), f"{CONFIDENCE:.0%} interval"
        lines = [
            f"{self.games:,} games of {self.game}, seats rotated: "
            f"{self.mean_rounds:.1f} rounds on average, {self.truncated} truncated",
            f"{'agent':{width}}  win rate  {interval:16}  mean return  {interval}",
        ]
        columns = self.names, self.win_rates, self.intervals, self.returns, self.return_intervals
        for name, rate, (low, high), mean, (least, most) in zip(*columns, strict=True):
            wins = f"{rate:8.1%}  {f'{low:.1%} to {high:.1%}':16}"
            lines.append(f"{name:{width}}  {wins}  {mean:11,.3f}  {least:,.3f} to {most:,.3f}")
        if self.distinct_games < self.games:
            lines.append(repeats_note(self.distinct_games))
        return "\n".join(map(printable, [*lines, *self.notes]))


def repeats_note(distinct_games: int) -> str:
    return (
        f"The intervals count only {distinct_games:,} distinct games. "
        "The others repeat those, since these agents always play a deal in the same way."
    )


def summarise(spec: GameSpec, lineup: Seating, results: Results) -> MatchResult:
    places, distinct = range(len(lineup.agents)), int((~results.repeats).sum())
    return MatchResult(
        game=spec.describe(),
        names=lineup.names,
        games=len(results.rounds),
        distinct_games=distinct,
        wins=[float(results.wins_of(place).sum()) for place in places],
        returns=[float(results.returns_of(place).mean()) for place in places],
        return_intervals=[student(results.returns_of(place), distinct) for place in places],
        truncated=int(results.truncated.sum()),
        mean_rounds=float(results.rounds.mean()),
        notes=away_notes(lineup),
        by_game=_by_game(results),
    )


def _by_game(results: Results) -> dict[str, np.ndarray]:
    seats = results.seating.argsort(axis=1)
    by_seat = {"places": results.places, "wins": results.wins, "returns": results.returns}
    return {
        "deal": np.arange(len(seats)),
        "rounds": results.rounds,
        "truncated": results.truncated,
        "seats": seats,
        **{name: np.take_along_axis(np.asarray(own), seats, 1) for name, own in by_seat.items()},
    }


def away_notes(agents: Seating, names: Sequence[str] | None = None) -> list[str]:
    """A sentence for each policy that did not learn this game."""
    pairs = zip(names or map(player_name, agents.names), agents.agents, strict=True)
    away = {name: agent.traits.away for name, agent in pairs if agent.traits.away}
    return [printable(f"{name} plays away from home: it was {how}.") for name, how in away.items()]
