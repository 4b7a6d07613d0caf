"""Every agent, alone, against a table of each other agent: on the same deals, in every seat."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np

from ..core import cli
from ..powergrid.choosing import describe, game_of
from ..powergrid.saving import MAX_SAVED_GAMES
from . import charts
from .folder import Folder
from .match import Results, Schedule, load_lineup
from .names import labels
from .ratings import rate
from .report import Report, Row, Share, as_text, win_rate
from .series import Series

DEFAULTS = {"agents": [], "games": 200, "save_games": 0} | dict.fromkeys(cli.TABLE_FLAGS)
MAX_AGENTS, MAX_GAMES = 64, 2_000_000


def schedule(agents: int, players: int, deals: int) -> Schedule:
    """By line-up, then deal, then the seat of the agent that is alone."""
    pairs = np.array(list(itertools.permutations(range(agents), 2)))
    seats = np.tile(np.eye(players, dtype=bool), (deals, 1))
    seating = np.where(seats, pairs[:, 0, None, None], pairs[:, 1, None, None])
    return Schedule.of(
        seating.reshape(-1, players), np.tile(np.arange(deals).repeat(players), len(pairs))
    )


def run(folder: Folder) -> int:
    settings, count = folder.settings, len(folder.settings["agents"])
    if not 2 <= count <= MAX_AGENTS:
        raise ValueError(f"a round robin takes 2 to {MAX_AGENTS} agents, not {count}")
    env, pairs = game_of(folder, settings["num_players"]), count * (count - 1)
    cli.check_range("games", settings["games"], env.num_players + 1, MAX_GAMES // pairs)
    cli.check_range("save_games", settings["save_games"], 0, MAX_SAVED_GAMES // pairs)
    names, agents = labels(settings["agents"]), load_lineup(folder.agents, env)

    deals = -(-settings["games"] // env.num_players)
    series = Series(folder.path, "round-robin", env, schedule(count, env.num_players, deals))
    to_save = series.schedule.numbers.reshape(pairs, -1)[:, : settings["save_games"]]
    with folder.in_use():
        series.play(names, agents, jax.random.key(settings["seed"]), to_save.ravel().tolist())
        results, report = series.results(), Report("Round robin")
        summary = (
            f"{len(results.rounds):,} games of {describe(env)}. "
            f"{results.truncated.sum():,} hit the round limit, and count as won by nobody."
        )
        report.text(summary)
        board = add_results(report, names, series.schedule, results, settings["seed"])
        print(summary, as_text(board), f"Report: {report.write(folder.path)}", sep="\n")
    return 0


def add_results(
    report: Report, names: Sequence[str], games: Schedule, results: Results, seed: int
) -> list[Row]:
    """Returns the leaderboard."""
    ratings, players = rate(results, games.deals, seed), results.seating.shape[1]
    order = np.argsort(-ratings.values.round(), kind="stable").tolist()
    board: list[Row] = []
    for rank, (agent, below) in enumerate(itertools.zip_longest(order, order[1:]), start=1):
        held = results.seating == agent
        board.append(
            {
                "rank": rank,
                "agent": names[agent],
                "rating": round(ratings.values[agent]),
                "low": round(ratings.low[agent]),
                "high": round(ratings.high[agent]),
                "ahead of next": None if below is None else Share(ratings.ahead[agent, below]),
                "wins per seat": Share(results.wins[held].mean()),
                "games": held.any(axis=1).sum(),
                "truncated": results.truncated[held.any(axis=1)].sum(),
            }
        )
    report.heading("Ratings")
    report.text(
        "A seat with 400 points more wins ten times as often at the same table. Low and high "
        "bound 95% of the ratings from resampled deals, and \u201cahead of next\u201d is the share "
        "of those in which an agent stays above the next one."
    )
    spans = {row["agent"]: (row["rating"], row["low"], row["high"]) for row in board}
    report.figure("ratings", charts.intervals("Ratings, with 95% intervals", {"": spans}))
    report.table("ratings", board)

    matrix, rows = np.full((len(names),) * 2, np.nan), []
    pairs = list(itertools.permutations(range(len(names)), 2))
    for (alone, rival), part in zip(pairs, games.numbers.reshape(len(pairs), -1), strict=True):
        lineup = Results(*(field[part] for field in results))
        matrix[alone, rival] = lineup.wins_of(alone).mean()
        rows.append(
            {"agent": names[alone], "against": names[rival], "games": len(part)}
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
    return board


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
