"""Every agent, alone, against a table of each other agent: on the same deals, in every seat."""

import dataclasses
import itertools
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from powergrid_jax._io.entries import plain, printable
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.seating import Seating

from ..core import cli
from ..core.spec import GameSpec
from . import charts
from .ratings import Ratings, rate
from .report import Exact, Report, Row, Share, as_text, win_rate
from .saving import MAX_SAVED_GAMES
from .schedule import Results, Schedule
from .series import Series
from .summary import away_notes, repeats_note

MAX_AGENTS, MAX_GAMES = 64, 2_000_000


@dataclasses.dataclass(frozen=True)
class Ranking:
    """What `round_robin` returns. It prints as a table, and its dicts go by name, best first.

    Attributes:
        ratings: with a mean of 0. A seat with 400 points more wins ten times as often.
        intervals: of the ratings, at 95%.
        win_rates: by (agent, rival): the first, alone against a table of the second.
        returns: the mean of a seat's rewards in a game. A result from a folder has none.
        wins_per_seat: over all the seats that the agent held.
        ahead_of_next: the share of resamples in which it stays above the next one.
        games: in which it had a seat.
        truncated: how many of those were cut off.
        table: the rows that it prints, which `pandas.DataFrame` takes.
        notes: a sentence for each policy that plays away from home.
    """

    ratings: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    win_rates: dict[tuple[str, str], float]
    returns: dict[str, float]
    wins_per_seat: dict[str, float]
    ahead_of_next: dict[str, float]
    games: dict[str, int]
    truncated: dict[str, int]
    table: list[dict[str, Any]]
    notes: list[str]
    _text: str

    def __repr__(self) -> str:
        return self._text


class RoundRobin:
    """Making one checks the numbers, and plays nothing yet."""

    def __init__(
        self, spec: GameSpec, agents: Seating, games: int, seed: int, max_moves: int | None = None
    ) -> None:
        count, players = len(agents.agents), spec.wrapper.num_players
        if not 2 <= count <= MAX_AGENTS:
            raise ValueError(f"a round robin takes 2 to {MAX_AGENTS} agents, not {count}")
        if players < 2:
            raise ValueError("a round robin needs a game of two players or more")
        self._spec, self._agents, self._pairs = spec, agents, count * (count - 1)
        games = cli.checked_count("games", games, players + 1, MAX_GAMES // self._pairs)
        self._seed = cli.checked_count("seed", seed, 0, cli.MAX_SEED)
        self._max_moves = max_moves
        self._schedule = schedule(count, players, deals=-(-games // players))

    def games_to_save(self, count: int) -> list[int]:
        """The first of each line-up."""
        cli.check_range("save_games", count, 0, MAX_SAVED_GAMES // self._pairs)
        return self._schedule.numbers.reshape(self._pairs, -1)[:, :count].ravel().tolist()

    def play(
        self, folder: Path | None = None, to_save: Sequence[int] = (), progress: bool = True
    ) -> Ranking:
        """A `folder` keeps the games as they finish, and gets the report."""
        names, games = self._agents.names, self._schedule
        series = Series(folder, "round-robin", self._spec, games, max_moves=self._max_moves)
        results = series.play(self._agents, key_from_seed(self._seed), to_save, progress)
        is_new, notes = ~results.repeats, away_notes(self._agents, names)
        deals = np.unique(games.deals[is_new], return_inverse=True)[1]
        ratings = rate(jax.tree.map(operator.itemgetter(is_new), results), deals, self._seed)
        summary = (
            f"{len(results.rounds):,} games of {self._spec.describe()}. "
            f"{results.truncated.sum():,} hit the round limit, and count as won by nobody."
        )
        if not is_new.all():
            summary += f" {repeats_note(int(is_new.sum()))}"
        if folder:
            report = Report("Round robin")
            report.text(" ".join([summary, *notes]))
            add_results(report, names, games, results, ratings)
            report.write(folder)
        order, lineups = _best_first(ratings), _lineups(results, len(names))
        board = leaderboard(names, results, ratings)

        def column(name: str) -> dict[str, Any]:
            return {row["agent"]: plain(row[name]) for row in board if row.get(name) is not None}

        return Ranking(
            ratings={names[i]: float(ratings.values[i]) for i in order},
            intervals={names[i]: (float(ratings.low[i]), float(ratings.high[i])) for i in order},
            win_rates={
                (names[alone], names[rival]): float(lineup.wins_of(alone).mean())
                for (alone, rival), lineup in lineups.items()
            },
            returns=column("mean return"),
            wins_per_seat=column("wins per seat"),
            ahead_of_next=column("ahead of next"),
            games=column("games"),
            truncated=column("truncated"),
            table=plain(board),
            notes=notes,
            _text="\n".join([printable(summary), as_text(board), *notes]),
        )


def schedule(agents: int, players: int, deals: int) -> Schedule:
    """By line-up, then deal, then the seat of the agent that is alone."""
    pairs = np.array(list(itertools.permutations(range(agents), 2)))
    seats = np.tile(np.eye(players, dtype=bool), (deals, 1))
    seating = np.where(seats, pairs[:, 0, None, None], pairs[:, 1, None, None])
    return Schedule.of(
        seating.reshape(-1, players), np.tile(np.arange(deals).repeat(players), len(pairs))
    )


def _best_first(ratings: Ratings) -> list[int]:
    return np.argsort(-ratings.values.round(), kind="stable").tolist()


def _lineups(results: Results, agents: int) -> dict[tuple[int, int], Results]:
    """By the agent that is alone, and its rival."""
    pairs = list(itertools.permutations(range(agents), 2))
    parts = np.arange(len(results.rounds)).reshape(len(pairs), -1)
    return {
        pair: jax.tree.map(operator.itemgetter(part), results)
        for pair, part in zip(pairs, parts, strict=True)
    }


def leaderboard(names: Sequence[str], results: Results, ratings: Ratings) -> list[Row]:
    order = _best_first(ratings)
    board: list[Row] = []
    for rank, (agent, below) in enumerate(itertools.zip_longest(order, order[1:]), start=1):
        held = results.seating == agent
        is_known = results.returns is not None
        returns = {"mean return": Exact(results.returns_of(agent).mean())} if is_known else {}
        board.append(
            {
                "rank": rank,
                "agent": names[agent],
                "rating": round(ratings.values[agent]),
                "low": round(ratings.low[agent]),
                "high": round(ratings.high[agent]),
                "ahead of next": None if below is None else Share(ratings.ahead[agent, below]),
                "wins per seat": Share(results.wins[held].mean()),
                **returns,
                "games": held.any(axis=1).sum(),
                "truncated": results.truncated[held.any(axis=1)].sum(),
            }
        )
    return board


def add_results(
    report: Report, names: Sequence[str], games: Schedule, results: Results, ratings: Ratings
) -> None:
    order, players = _best_first(ratings), results.seating.shape[1]
    board = leaderboard(names, results, ratings)
    report.heading("Ratings")
    report.text(
        "A seat with 400 points more wins ten times as often at the same table. Low and high "
        "bound a 95% interval from resampled deals, which allows for one more deal that goes "
        "very well or very badly. \u201cAhead of next\u201d is the share of resamples in which an "
        "agent stays above the next one."
    )
    spans = {row["agent"]: (row["rating"], row["low"], row["high"]) for row in board}
    chart = charts.intervals("Ratings, with 95% intervals", {"": spans}, ("Agent", "Rating"))
    report.figure("ratings", chart)
    report.table("ratings", board)

    matrix, rows = np.full((len(names),) * 2, np.nan), []
    for (alone, rival), lineup in _lineups(results, len(names)).items():
        matrix[alone, rival] = lineup.wins_of(alone).mean()
        rows.append(
            {"agent": names[alone], "against": names[rival], "games": len(lineup.rounds)}
            | win_rate(lineup.wins_of(alone))
            | {"mean rounds": lineup.rounds.mean(), "truncated": lineup.truncated.sum()}
        )
    ranked, matrix = [names[agent] for agent in order], matrix[np.ix_(order, order)]
    report.heading("Win rates")
    report.text(f"Among equals, an agent wins {1 / players:.1%}. Intervals are Wilson's, at 95%.")
    axes = "Alone", "In all other seats"
    report.figure("win-rates", charts.heat_map("Win rates", matrix, ranked, ranked, axes))
    report.table("line-ups", rows)
    cells = zip(ranked, matrix, strict=True)
    wide = [{"": name} | dict(zip(ranked, line, strict=True)) for name, line in cells]
    report.table("win-rates", wide, on_page=False)

    report.table("games", game_rows(names, games, results), on_page=False)


def game_rows(names: Sequence[str], games: Schedule, results: Results) -> list[Row]:
    """A row for each game."""
    winners = (" ".join(map(str, np.flatnonzero(wins))) for wins in results.wins)
    columns = games.deals, results.seating, winners, results.rounds, results.truncated
    return [
        {"deal": deal}
        | {f"seat {seat}": names[agent] for seat, agent in enumerate(seating)}
        | {"winning seats": won, "rounds": rounds, "truncated": truncated}
        for deal, seating, won, rounds, truncated in zip(*columns, strict=True)
    ]
