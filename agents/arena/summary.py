"""What a match says about its line-up."""

import dataclasses
from collections.abc import Sequence

from powergrid_jax.core.seating import Seating

from ..core.kit import Kit
from .intervals import CONFIDENCE, wilson
from .names import player_name
from .schedule import Results


@dataclasses.dataclass(frozen=True)
class MatchResult:
    """Lists follow the line-up. Those who share first place share the win."""

    game: str
    names: list[str]
    games: int
    wins: list[float]
    truncated: int  # games, which count as won by nobody
    mean_rounds: float  # in a game without rounds, each move counts as one
    notes: list[str]  # which policies play away from home

    @property
    def win_rates(self) -> list[float]:
        return [wins / self.games for wins in self.wins]

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """Wilson's, at 95%."""
        return [wilson(wins, self.games) for wins in self.wins]

    def __repr__(self) -> str:
        width = max(len("agent"), *map(len, self.names))
        lines = [
            f"{self.games:,} games of {self.game}, seats rotated: "
            f"{self.mean_rounds:.1f} rounds on average, {self.truncated} truncated",
            f"{'agent':{width}}  win rate  {CONFIDENCE:.0%} interval",
        ]
        for name, rate, (low, high) in zip(self.names, self.win_rates, self.intervals, strict=True):
            lines.append(f"{name:{width}}  {rate:8.1%}  {low:.1%} to {high:.1%}")
        return "\n".join([*lines, *self.notes])


def summarise(kit: Kit, lineup: Seating, results: Results) -> MatchResult:
    return MatchResult(
        game=kit.describe(),
        names=lineup.names,
        games=len(results.rounds),
        wins=[float(results.wins_of(place).sum()) for place in range(len(lineup.agents))],
        truncated=int(results.truncated.sum()),
        mean_rounds=float(results.rounds.mean()),
        notes=away_notes(lineup),
    )


def away_notes(agents: Seating, names: Sequence[str] | None = None) -> list[str]:
    """A sentence for each policy that did not learn this game."""
    pairs = zip(names or map(player_name, agents.names), agents.agents, strict=True)
    away = {name: agent.traits.away for name, agent in pairs if agent.traits.away}
    return [f"{name} plays away from home: it was {how}." for name, how in away.items()]
