"""The tournament's report."""

import collections
import itertools
from collections.abc import Sequence

import numpy as np

from ..arena import charts
from ..arena.names import labels
from ..arena.report import Exact, Report, Row, win_rate
from . import rules
from .choices import Choices
from .stages import Tournament
from .table_runner import Field, Sheet


def write_up(summary: str, field: Field, choices: Choices, tournament: Tournament) -> Report:
    report, names = Report("Tournament in the format of the WBC"), field.names
    report.text(summary)
    report.table("laurels", laurel_rows(names, tournament))
    report.text(
        "Below, a margin is a player's cities powered divided by the winner's, and for the winner "
        "by the runner-up's. A win on money has the lead in money, divided by 1,000. The money "
        "ratio compares the same two players. Sixth is the runner-up of a semifinal with the best "
        "margin, then money ratio, then dice."
    )
    for stage in ("final", "semifinal"):
        report.heading(stage.capitalize())
        report.table(stage, _sheet_rows(names, tournament.stages[stage]))

    report.heading("Seeding")
    report.text(
        f"In this order: {', '.join(rules.CRITERIA)}. Margin, money ratio and table size are those "
        "of the first win, or else of the closest defeat. The next best game is chosen likewise "
        "from the other heats, and counts by its margin. Higher is better, except for the average "
        "finish. Entrants without a win are alternates."
    )
    report.table("seeding", seeding_rows(names, tournament))
    _add_heats(report, field, choices, tournament)
    return report


def _add_heats(report: Report, field: Field, choices: Choices, tournament: Tournament) -> None:
    report.heading("Heats")
    wins: dict[str, list[bool]] = {}
    for agent, finishes in zip(field.agents, tournament.heats, strict=True):
        wins.setdefault(agent, []).extend(finish.won for finish in finishes)
    rates = {
        name: list(win_rate(np.array(won)).values())
        for name, won in zip(labels(list(wins)), wins.values(), strict=True)
    }
    chart = charts.intervals("Wins in the heats", {"": rates}, ("Agent", "Win rate"), par=1 / 5)
    report.figure("heats", chart)

    heats = [tournament.stages[f"heat {number}"] for number in range(1, rules.HEATS + 1)]
    if any(map(any, choices)):
        report.text(
            "Each five entrants who chose the same map played it, and the others played the "
            "default. Where the field needs a table of four or six, one entrant may have moved."
        )
        report.table("maps", _map_rows(choices, heats))
    for number, (chosen, sheets) in enumerate(zip(choices, heats, strict=True), start=1):
        report.table(f"heat-{number}", _sheet_rows(field.names, sheets, chosen))


def laurel_rows(names: Sequence[str], tournament: Tournament) -> list[Row]:
    return [{"place": n, "entrant": names[e]} for n, e in enumerate(tournament.laurels, start=1)]


def _map_rows(choices: Choices, heats: Sequence[Sequence[Sheet]]) -> list[Row]:
    rows: list[Row] = []
    for heat, (chosen, sheets) in enumerate(zip(choices, heats, strict=True), start=1):
        wanted = collections.Counter(choice for choice in chosen if choice)
        played = collections.Counter(sheet.map for sheet in sheets)
        rows += [
            {"heat": heat, "map": name, "chosen by": wanted[name], "tables": played[name]}
            for name in sorted(wanted | played, key=lambda name: (-wanted[name], name))
        ]
    return rows


def seeding_rows(names: Sequence[str], tournament: Tournament) -> list[Row]:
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


def _sheet_rows(
    names: Sequence[str], sheets: Sequence[Sheet], chosen: Sequence[str | None] = ()
) -> list[Row]:
    has_choices = any(chosen)
    return [
        {"table": table, "map": sheet.map, "place": finish.place, "entrant": names[entrant]}
        | {"seat": sheet.seats[i], "powered": sheet.powered[i], "money": sheet.money[i]}
        | {"margin": Exact(finish.margin), "money ratio": Exact(finish.cash_ratio)}
        | {"rounds": sheet.rounds, "truncated": sheet.truncated}
        | ({"chose": chosen[entrant]} if has_choices else {})
        for table, sheet in enumerate(sheets, start=1)
        for i, (entrant, finish) in enumerate(sheet.finishes.items())
    ]
