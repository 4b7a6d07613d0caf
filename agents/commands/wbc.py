"""Plays a tournament by `wbc_rules`, and reports it."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax.core.seating import Seating

from ..arena import charts
from ..arena.names import labels, player_name
from ..arena.report import Exact, Report, Row, as_text, win_rate
from ..arena.schedule import Schedule
from ..arena.series import Series
from ..arena.summary import away_notes
from ..core import cli
from ..loading import seat
from ..powergrid import wbc_rules as rules
from ..powergrid.kit import PowerGrid
from .folder import Folder

DEFAULTS = {"agents": [], "copies": 1, "rules": "classic", "board": "usa", "max_rounds": 200}
MAX_ENTRANTS = 10_000
SEMIFINAL_BOARD, FINAL_BOARD = "benelux", "germany"


class Sheet(NamedTuple):
    """The summary of one game, in the order of finish."""

    entrants: list[int]
    seats: list[int]
    powered: list[int]
    money: list[int]
    rounds: int
    truncated: bool

    @property
    def finishes(self) -> dict[int, rules.Finish]:
        return dict(zip(self.entrants, rules.finishes(self.powered, self.money), strict=True))


class Tournament(NamedTuple):
    stages: dict[str, list[Sheet]]
    heats: list[list[rules.Finish]]  # by entrant
    seeded: list[int]
    laurels: list[int]  # the first six
    dice: list[int]  # by entrant


class Hall:
    """All the games that a tournament needs. Making it refuses whoever cannot play one."""

    def __init__(self, folder: Folder) -> None:
        self._folder, settings = folder, folder.settings
        cli.check_range("copies", settings["copies"], 1, MAX_ENTRANTS)
        self.size = len(settings["agents"]) * settings["copies"]
        if not rules.FEWEST_ENTRANTS <= self.size <= MAX_ENTRANTS:
            raise ValueError(
                f"the format takes {rules.FEWEST_ENTRANTS} to {MAX_ENTRANTS:,} entrants, since it "
                f"has five semifinals, not {self.size:,}; --copies enters each agent several times"
            )
        if settings["rules"] == "paper":
            raise ValueError("the tournament's boards need --rules classic or recharged")
        self.entered = [name for name in settings["agents"] for _ in range(settings["copies"])]
        self.names = labels(self.entered)
        semifinal = len(rules.semifinal_tables(range(self.size))[0])
        heat_board = settings.get("heat_board", settings["board"])
        needed = [("heats", heat_board, size) for size in set(rules.table_sizes(self.size))]
        needed += [("semifinal", SEMIFINAL_BOARD, semifinal), ("final", FINAL_BOARD, 5)]
        self._games = {(stage, size): self._game(board, size) for stage, board, size in needed}
        self.heat_env = self._games["heats", 5][0].game
        settings["heat_board"] = self.heat_env.settings["board"]  # a user's board in full

    def _game(self, board: str, players: int) -> tuple[PowerGrid, Seating]:
        settings = self._folder.settings
        options = {"hidden_money": True, "regions": "draft", "max_rounds": settings["max_rounds"]}
        kit = PowerGrid(pg.make(settings["rules"], board, players, **options))
        agents = {}
        for name, source in dict(zip(settings["agents"], self._folder.agents, strict=True)).items():
            try:
                (agents[name],) = seat(kit, [source]).agents
            except ValueError as error:
                where = f"{kit.game.board_name} with hidden money and drafted regions"
                raise ValueError(f"{name} cannot play {where}: {error}") from None
        return kit, Seating([agents[name] for name in self.entered], self.names)

    def notes(self) -> list[str]:
        """On agents that see more than a player may, and policies that play away from home."""
        heats = self._games["heats", 5][1]
        by_name = zip(self.entered, heats.agents, strict=True)
        peeking = " and ".join(dict.fromkeys(name for name, agent in by_name if agent.traits.peeks))
        away = [
            f"In the heats, {n}" for n in away_notes(heats, list(map(player_name, self.entered)))
        ]
        peeked = [f"{peeking} saw the hidden money; peek=false prevents that."] if peeking else []
        return [*peeked, *away]

    def play(self, stage: str, tables: Sequence[Sequence[int]]) -> list[Sheet]:
        sheets: dict[int, Sheet] = {}
        for size in sorted(set(map(len, tables))):
            numbers = [number for number, table in enumerate(tables) if len(table) == size]
            kit, agents = self._games[stage, size]
            schedule = Schedule.of(np.array([tables[number] for number in numbers]))
            series = Series(self._folder.path, f"{stage}-of-{size}", kit, schedule)
            key = jax.random.key(self._folder.settings["seed"])
            key = jax.random.fold_in(key, sorted(self._games).index((stage, size)))
            results = series.play(agents, key, () if stage == "heats" else range(len(numbers)))
            for game, number in enumerate(numbers):
                order = np.argsort(results.places[game], kind="stable")
                sheets[number] = Sheet(
                    entrants=results.seating[game, order].tolist(),
                    seats=order.tolist(),
                    powered=results.details["scores"][game, order].tolist(),
                    money=results.details["money"][game, order].tolist(),
                    rounds=int(results.rounds[game]),
                    truncated=bool(results.truncated[game]),
                )
        return [sheets[number] for number in range(len(tables))]


def hold(hall: Hall, seed: int) -> Tournament:
    chance, sizes = np.random.default_rng(seed), rules.table_sizes(hall.size)
    draws = [iter(chance.permutation(hall.size).tolist()) for _ in range(rules.HEATS)]
    tables = [list(itertools.islice(draw, size)) for draw in draws for size in sizes]
    sheets = hall.play("heats", tables)
    stages = {f"heat {n + 1}": sheets[n * len(sizes) :][: len(sizes)] for n in range(rules.HEATS)}
    heats: list[list[rules.Finish]] = [[] for _ in range(hall.size)]
    for sheet in sheets:
        for entrant, finish in sheet.finishes.items():
            heats[entrant].append(finish)

    dice = (1 + chance.permutation(hall.size)).tolist()
    seeded = sorted(range(hall.size), key=lambda e: rules.seeding(heats[e], dice[e]), reverse=True)
    tables = [chance.permutation(table).tolist() for table in rules.semifinal_tables(seeded)]
    stages["semifinal"] = hall.play("semifinal", tables)
    finalists = chance.permutation([sheet.entrants[0] for sheet in stages["semifinal"]]).tolist()
    stages["final"] = hall.play("final", [finalists])
    seconds = {s.entrants[1]: s.finishes[s.entrants[1]] for s in stages["semifinal"]}
    sixth = max(seconds, key=lambda entrant: (rules.closeness(seconds[entrant]), dice[entrant]))
    return Tournament(stages, heats, seeded, [*stages["final"][0].entrants, sixth], dice)


def run(folder: Folder) -> int:
    hall = Hall(folder)
    with folder.in_use():
        tournament = hold(hall, folder.settings["seed"])
        sheets = [sheet for stage in tournament.stages.values() for sheet in stage]
        summary = (
            f"{hall.size:,} entrants played {len(sheets):,} games of {folder.settings['rules']} "
            f"with hidden money and drafted regions: heats on {hall.heat_env.board_name}, "
            f"semifinals on {SEMIFINAL_BOARD}, the final on {FINAL_BOARD}. "
            f"{sum(sheet.truncated for sheet in sheets):,} hit the round limit, and were "
            "adjudicated as they stood."
        )
        summary = " ".join([summary, *hall.notes()])
        laurels = [
            {"place": n, "entrant": hall.names[e]} for n, e in enumerate(tournament.laurels, 1)
        ]
        report = Report("Tournament in the format of the WBC")
        report.text(summary)
        report.table("laurels", laurels)
        _add_stages(report, hall, tournament)
        cli.say(f"{summary}\n{as_text(laurels)}\nReport: {report.write(folder.path)}")
    return 0


def _add_stages(report: Report, hall: Hall, tournament: Tournament) -> None:
    report.text(
        "Below, a margin is a player's cities powered divided by the winner's, and for the winner "
        "by the runner-up's. A win on money has the lead in money, divided by 1,000. The money "
        "ratio compares the same two players. Sixth is the runner-up of a semifinal with the best "
        "margin, then money ratio, then dice."
    )
    for stage in ("final", "semifinal"):
        report.heading(stage.capitalize())
        report.table(stage, _sheet_rows(hall.names, tournament.stages[stage]))

    report.heading("Seeding")
    report.text(
        f"In this order: {', '.join(rules.CRITERIA)}. Margin, money ratio and table size are those "
        "of the first win, or else of the closest defeat. The next best game is chosen likewise "
        "from the other heats, and counts by its margin. Higher is better, except for the average "
        "finish. Entrants without a win are alternates."
    )
    report.table("seeding", _seeding_rows(hall.names, tournament))

    report.heading("Heats")
    wins: dict[str, list[bool]] = {}
    for agent, heats in zip(hall.entered, tournament.heats, strict=True):
        wins.setdefault(agent, []).extend(heat.won for heat in heats)
    rates = {
        name: list(win_rate(np.array(won)).values())
        for name, won in zip(labels(list(wins)), wins.values(), strict=True)
    }
    report.figure("heats", charts.intervals("Wins in the heats, by agent", {"": rates}, par=1 / 5))
    for number in range(1, rules.HEATS + 1):
        report.table(f"heat-{number}", _sheet_rows(hall.names, tournament.stages[f"heat {number}"]))


def _seeding_rows(names: Sequence[str], tournament: Tournament) -> list[Row]:
    through = {entrant for sheet in tournament.stages["semifinal"] for entrant in sheet.entrants}
    seedings = [rules.seeding(tournament.heats[e], tournament.dice[e]) for e in tournament.seeded]
    reasons = [*itertools.starmap(rules.first_difference, itertools.pairwise(seedings)), None]
    rows: list[Row] = []
    for seed, (entrant, reason) in enumerate(zip(tournament.seeded, reasons, strict=True), start=1):
        heats = tournament.heats[entrant]
        best, other = rules.deciding_game(heats), rules.next_best_game(heats)
        rows.append(
            {"seed": seed, "entrant": names[entrant]}
            | {f"heat {number}": heat.place for number, heat in enumerate(heats, start=1)}
            | {"margin": Exact(best.margin), "next best game": other and Exact(other.margin)}
            | {"money ratio": Exact(best.cash_ratio), "table size": best.players}
            | {"average finish": Exact(rules.average_finish(heats))}
            | {"dice": tournament.dice[entrant], "ahead of next by": reason}
            | {"as": "winner" if best.won else "alternate", "semifinalist": entrant in through}
        )
    return rows


def _sheet_rows(names: Sequence[str], sheets: Sequence[Sheet]) -> list[Row]:
    return [
        {"table": table, "place": finish.place, "entrant": names[entrant], "seat": sheet.seats[i]}
        | {"powered": sheet.powered[i], "money": sheet.money[i], "margin": Exact(finish.margin)}
        | {"money ratio": Exact(finish.cash_ratio)}
        | {"rounds": sheet.rounds, "truncated": sheet.truncated}
        for table, sheet in enumerate(sheets, start=1)
        for i, (entrant, finish) in enumerate(sheet.finishes.items())
    ]
