"""How agents play: their points, moves, routes and tickets, each for one seat in one game."""

from collections.abc import Mapping, Sequence

import numpy as np

from powergrid_jax import ticket_to_ride

from ...arena import charts
from ...arena.report import Exact, Report, Row, Share, win_rate
from ...arena.schedule import Results
from .ledger import KINDS, Ledger


class Analysis:
    def __init__(
        self,
        env: ticket_to_ride.Env,
        results: Results,
        ledger: Mapping[str, np.ndarray],
        names: Sequence[str],
    ) -> None:
        self._board, self._results = env.board, results
        self._seats = {name: results.seating == agent for agent, name in enumerate(names)}
        self._means = {
            name: Ledger(**{field: array[seats].mean(axis=0) for field, array in ledger.items()})
            for name, seats in self._seats.items()
        }

    def overview(self, name: str) -> Row:
        means, scores = self._means[name], self._results.details["scores"]
        return {
            "score": scores[self._seats[name]].mean(),
            "moves": means.moves.sum(),
            "routes": means.routes.sum(),
            "tickets done": means.done_tickets.sum(),
            "tickets open": means.open_tickets.sum(),
        }

    def add_sections(self, report: Report) -> None:
        self._add_seats(report)
        report.heading("Moves")
        self._add_bars(report, "Moves", "kind", KINDS, {n: m.moves for n, m in self._means.items()})
        self._add_routes(report)
        self._add_tickets(report)

    def _add_seats(self, report: Report) -> None:
        wins, players = self._results.wins, self._results.seating.shape[1]
        rates = {
            name: [win_rate(wins[seats[:, seat], seat]) for seat in range(players)]
            for name, seats in self._seats.items()
        }
        panels = {n: {i: list(r.values()) for i, r in enumerate(own)} for n, own in rates.items()}
        report.heading("Where it sits")
        report.text("Seat 0 starts. Intervals are Wilson's, at 95%.")
        report.figure(
            "wins-by-seat",
            charts.intervals("Win rate by seat", panels, ("Seat", "Win rate"), 1 / players),
        )
        rows = [{"agent": n, "seat": i} | r for n, own in rates.items() for i, r in enumerate(own)]
        report.table("wins-by-seat", rows)

    def _add_routes(self, report: Report) -> None:
        routes = self._board.routes
        lengths = [route.length for route in routes]
        by_length = {n: np.bincount(lengths, m.routes)[1:] for n, m in self._means.items()}
        report.heading("Routes")
        self._add_bars(report, "Routes", "length", range(1, max(lengths) + 1), by_length)
        rows = [
            {"agent": name, **self._cities(route), "length": route.length, "colour": route.color}
            | {"claimed": Share(share)}
            for name, means in self._means.items()
            for route, share in zip(routes, means.routes, strict=True)
        ]
        report.table("routes", rows)

    def _add_tickets(self, report: Report) -> None:
        rows = [
            {"agent": name, **self._cities(ticket), "points": ticket.points}
            | {"kept": Exact(kept), "of which done": Share(done / kept) if kept else None}
            for name, means in self._means.items()
            for ticket, done, kept in zip(
                self._board.tickets,
                means.done_tickets,
                means.done_tickets + means.open_tickets,
                strict=True,
            )
        ]
        report.heading("Tickets")
        report.table("tickets", rows)

    def _cities(self, link: Sequence[int | str]) -> dict[str, str]:
        first, second = (self._board.cities[int(city)].name for city in link[:2])
        return {"from": first, "to": second}

    @staticmethod
    def _add_bars(
        report: Report, what: str, by: str, names: Sequence[object], means: dict[str, np.ndarray]
    ) -> None:
        file = f"{what.lower()}-by-{by}"
        report.figure(
            file,
            charts.bars(
                f"{what} of a seat in a game, by {by}",
                (by.capitalize(), f"{what} in a game"),
                means,
                names,
            ),
        )
        rows = [
            {"agent": agent, by: name, what.lower(): Exact(value)}
            for agent, values in means.items()
            for name, value in zip(names, values, strict=True)
        ]
        report.table(file, rows)
