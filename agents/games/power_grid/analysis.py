"""How agents play: their fuels, plants, prices and cities, and where they win."""

from collections.abc import Mapping, Sequence

import numpy as np

import powergrid_jax as pg

from ...arena.report import Report, Row
from ...arena.schedule import Results
from . import strategy_report as sections
from .ledger import Ledger
from .strategy import Seats, Strategy


class Analysis:
    def __init__(
        self, env: pg.Env, results: Results, ledger: Mapping[str, np.ndarray], names: Sequence[str]
    ) -> None:
        self._env = env
        self._strategies = {
            name: Strategy(env, Seats.of(results, Ledger(**ledger), agent))
            for agent, name in enumerate(names)
        }

    def overview(self, name: str) -> Row:
        strategy = self._strategies[name]
        return {
            "moves": strategy.seats.steps.mean(),
            "plants bought": (strategy.prices > 0).sum() / strategy.count,
            "houses": strategy.builds.sum() / strategy.count,
        }

    def add_sections(self, report: Report) -> None:
        strategies = self._strategies
        sections.add_win_rates(report, strategies, self._env.num_players)
        report.heading("Fuel")
        sections.add_fuels(report, strategies)
        report.heading("Plants")
        sections.add_plants(report, strategies)
        sections.add_auctions(report, strategies)
        report.heading("Cities")
        sections.add_builds(report, self._env, strategies)
