"""The study's report: each of our figures beside the paper's."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from scipy import stats

import powergrid_jax as pg

from ...arena import charts
from ...arena.report import Exact, Report, Row, Share, win_rate
from ...games.power_grid import strategy_report as sections
from ...games.power_grid.ledger import Ledger
from ...games.power_grid.strategy import Seats, Strategy
from . import game_data
from .paper import PLAYERS, PRINTED
from .plan import SWEEP, Entrant, Match, Study, Training

_KINDS = {"random": "PPO against random", "mcts": "PPO against MCTS"}
_EPISODE_LIMIT = 300  # in the paper's training
_CENTRE = "central-us"


class Findings:
    def __init__(self, plan: Study) -> None:
        self._plan, self._env = plan, pg.make()
        self.report = Report("The paper's study of Power Grid, reproduced")

    def write_up(self) -> Report:
        self._budget()
        if self._plan.sweep:
            self._sweep()
        self.report.heading("Planning baselines (Table IV)")
        planners = [Match(players, ("mcts", "osla")) for players in self._plan.players]
        self._lineups("table-iv", planners, PRINTED["planners"])
        self._heat_maps()
        self._best_policies()
        self._episodes()
        self._strategies()
        self._observation()
        game_data.add_to(self.report)
        return self.report

    def _seats(self, players: int, *entrants: Entrant, of: int = 0) -> Seats:
        series = self._plan.series(Match(players, entrants))
        return Seats.of(series.results(), Ledger(**series.read("ledger")), of)

    def _own(self, kind: str, trained: int, players: int, of: int = 0) -> Seats:
        """In the games of a policy against the kind of opponents that it learned with."""
        rivals = ["mcts"] if kind == "mcts" else []
        return self._seats(players, Training(kind, trained), *rivals, of=of)

    def _budget(self) -> None:
        plan, report, settings = self._plan, self.report, self._plan.settings
        if settings["quick"]:
            report.text(
                "This is a smoke run. Its policies have barely trained, its MCTS is weak and its "
                "games are few: it shows that the pipeline works, and nothing about the paper.",
                warning=True,
            )
        every = [m for n in plan.players for m in (*plan.matches(n), plan.match_of_the_best(n))]
        truncated = np.concatenate([plan.series(match).results().truncated for match in every])
        report.text(
            "After Hornish and Yasin, \u201cPower Grid: A Complex Multi-Player Board Game "
            "Environment for Reinforcement Learning\u201d, who train for 5,000,000 steps and play "
            f"1,000 games a match. Here a match has {settings['games']:,} games, or "
            f"{settings['mcts_games']:,} with MCTS, whose budget is {settings['mcts_budget']:,} "
            "moves. Policies play their most likely action, seats rotate, and random players fill "
            f"the table. Of {len(truncated):,} games, {truncated.sum():,} hit the round limit, and "
            "count as won by nobody. Low and high bound 95% intervals; they cover the luck of the "
            "games, but not that of training, which has one seed."
        )
        rows = [
            {"run": str(run), "steps": done["steps"][0], "minutes": done["seconds"] / 60}
            for run in plan.runs
            for done in [plan.progress(run)]
        ]
        report.table("training", rows)

    def _sweep(self) -> None:
        runs = self._plan.sweep
        self.report.heading("The sweep of hyperparameters (Section IV-B)")
        self.report.text(
            f"Each policy has {self._plan.steps_wanted(runs[0]):,} steps against random players, "
            f"at a table of {runs[0].players}, and then plays those. The paper names neither the "
            "opponents nor the results. It chose 256, 0.995 and 0.97, which all other runs use."
        )
        rows = [
            {"run": str(run), "width": width, "gamma": Exact(gamma), "lambda": Exact(gae_lambda)}
            | win_rate(self._seats(run.players, run).wins)
            for run, (width, gamma, gae_lambda) in zip(runs, SWEEP.values(), strict=True)
        ]
        self.report.table("sweep", rows)

    def _best_policies(self) -> None:
        self.report.heading("The best policy of each kind (Table VII)")
        self.report.text(
            "For each table size, these are the policies that win most there in Figs. 10 and 7, "
            "whatever number of players they learned with."
        )
        matches = map(self._plan.match_of_the_best, self._plan.players)
        self._lineups("table-vii", matches, PRINTED["head_to_head"])
        if 5 in self._plan.players:
            self.report.text("For five players, the paper's rates add up to 117%.")

    def _lineups(self, name: str, matches: Iterable[Match], printed: list[list[float]]) -> None:
        rows = []
        for match in matches:
            players, results = match.players, self._plan.series(match).results()
            for agent, entrant in enumerate([*match.entrants, "random, each"]):
                row: dict[str, Any] = {"players": players, "agent": entrant}
                if isinstance(entrant, Training):
                    row |= {"agent": _KINDS[entrant.kind], "trained with": entrant.players}
                row |= win_rate(results.wins_of(agent), seats=1 if agent < 2 else players - 2)
                rows.append(row | {"paper": Share(printed[PLAYERS.index(players)][agent] / 100)})
        self.report.table(name, rows)

    def _heat_maps(self) -> None:
        report, counts, rows = self.report, self._plan.players, []
        report.heading("Win rates across numbers of players (Figs. 6, 7 and 10)")
        report.text("The paper has these only as pictures, so its values are not repeated here.")
        for figure, title, kind, agent in (
            (7, "PPO against random players", "random", 0),
            (10, "PPO against one MCTS", "mcts", 0),
            (6, "MCTS in those games", "mcts", 1),
        ):
            cells = [
                {"figure": figure, "trained with": trained, "played with": players}
                | win_rate(self._own(kind, trained, players, of=agent).wins)
                for trained in counts
                for players in counts
            ]
            shares = np.reshape([cell["win rate"] for cell in cells], (len(counts), -1))
            axes = "Players in training", "Players in evaluation"
            picture = charts.heat_map(f"Fig. {figure}: {title}", shares, counts, counts, axes)
            report.figure(f"figure-{figure}", picture)
            rows += cells
        report.table("figures-6-7-10", rows)

        report.text(
            "Finding 1 of the paper: MCTS beats PPO with few players, and PPO does better as their "
            "number grows. Here both sit at one table, with the number that PPO learned with."
        )
        rows = [
            {"policy": label, "players": players}
            | win_rate(self._seats(players, Training(kind, players), "mcts").wins, "PPO")
            | win_rate(self._seats(players, Training(kind, players), "mcts", of=1).wins, "MCTS")
            for kind, label in _KINDS.items()
            for players in counts
        ]
        report.table("finding-1", rows)

    def _episodes(self) -> None:
        report, counts = self.report, self._plan.players
        report.heading("Episode lengths (Tables IX and X)")
        report.text(
            "Steps are the policy's moves, forced ones included, in whole games. The paper's "
            "engine then had one more forced move for most plants bought. Its two tables label "
            "their axes in opposite ways, yet their numbers follow one pattern. The label of "
            "Table X seems to be a misprint, so that table is also shown transposed."
        )
        for kind, name in (("random", "table-ix"), ("mcts", "table-x")):
            rows, printed = [], PRINTED["steps"][kind]
            for trained in counts:
                for players in counts:
                    steps = self._own(kind, trained, players).steps
                    row, column = (players, trained) if kind == "random" else (trained, players)
                    row, column = PLAYERS.index(row), PLAYERS.index(column)
                    mean, spread = printed[row][column]
                    turned = {"paper, transposed": printed[column][row][0]}
                    rows.append(
                        {"trained with": trained, "played with": players}
                        | {"steps": steps.mean(), "deviation": steps.std()}
                        | {"paper": mean, "paper's deviation": spread}
                        | (turned if kind == "mcts" else {})
                        | {f"over {_EPISODE_LIMIT} steps": Share((steps > _EPISODE_LIMIT).mean())}
                    )
            report.table(name, rows)

        report.text(
            "Finding 3 of the paper: PPO draws games out against random players, and ends them "
            "sooner against MCTS. The second row of each three is a control: the first policy, "
            "unchanged, meets MCTS."
        )
        rows = []
        for players in counts:
            for kind, meets in (("random", ()), ("random", ("mcts",)), ("mcts", ("mcts",))):
                seats = self._seats(players, Training(kind, players), *meets)
                rows.append(
                    {
                        "players": players,
                        "policy": _KINDS[kind],
                        "meets": "".join(meets) or "random",
                    }
                    | {"steps": seats.steps.mean(), "standard error": stats.sem(seats.steps)}
                    | {"rounds": seats.rounds.mean()}
                )
        report.table("finding-3", rows)

    def _pooled(self, parts: Iterable[Seats]) -> Strategy:
        return Strategy(self._env, jax.tree.map(lambda *rows: np.concatenate(rows), *parts))

    def _strategies(self) -> None:
        report, counts = self.report, self._plan.players
        policies = {
            label: self._pooled(self._own(kind, n, n) for n in counts)
            for kind, label in _KINDS.items()
        }
        everyone = policies | {
            label: self._pooled(self._seats(n, "mcts", "osla", of=agent) for n in counts)
            for label, agent in (("MCTS", 0), ("Random players", 2))
        }
        report.heading("Fuel (Tables V and VI; Figs. 8 and 11)")
        report.text(
            "Here and below, each policy plays with the number that it learned with, and all "
            "numbers are pooled. MCTS and the random players are those of Table IV."
        )
        printed = {
            f"{_KINDS[kind]}, paper": np.array(runs) for kind, runs in PRINTED["runs"].items()
        }
        sections.add_fuels(report, everyone, printed)
        report.heading("Plants (Figs. 13 and 14)")
        sections.add_plants(report, everyone)
        report.heading("Cities (Figs. 9, 12, 15 and 16)")
        sections.add_builds(report, self._env, everyone)
        report.heading("Auctions opened and plants run (Figs. 17 and 18)")
        for figure, (kind, label) in enumerate(_KINDS.items(), start=17):
            panels = {
                f"{label}, {n} players": self._pooled([self._own(kind, n, n)]) for n in counts
            }
            sections.add_auctions(report, panels, f"figure-{figure}")

        report.text(
            "Finding 2 of the paper: PPO and MCTS both favour renewable and gas plants and the "
            "centre of the map, and open auctions alike. Random players are a control, for what "
            "the game itself brings about. Likeness is the rank correlation with MCTS in the "
            "auctions opened for each plant."
        )
        report.table("finding-2", [_tastes(n, s, everyone["MCTS"]) for n, s in everyone.items()])

    def _observation(self) -> None:
        full, rows = self._plan.full, []
        blind, players = Training("random", full.players), full.players
        for place, (label, run) in enumerate((("full", full), ("paper", blind))):
            alone = self._seats(players, run)
            row: dict[str, Any] = {"observation": label} | win_rate(alone.wins, "against random")
            row |= win_rate(self._seats(players, run, "mcts").wins, "against MCTS")
            row |= win_rate(self._seats(players, full, blind, of=place).wins, "at one table")
            rows.append(row | {"rounds against random": alone.rounds.mean()})
        self.report.heading("What the paper's observation costs")
        self.report.text(
            "It lacks the phase, the Step, the auction and two thirds of the cities. These are the "
            f"win rates of two policies that learned alike against random players, at a table of "
            f"{players}: one from that observation, and one from all that a player can see."
        )
        self.report.table("observation", rows)


def _tastes(name: str, strategy: Strategy, mcts: Strategy) -> Row:
    runs = dict(zip(strategy.kinds, strategy.kind_runs / max(strategy.runs.sum(), 1), strict=True))
    likeness = np.nan
    if np.ptp(strategy.opened) and np.ptp(mcts.opened):
        likeness = stats.spearmanr(strategy.opened, mcts.opened).statistic
    return {
        "agent": name,
        "renewable runs": Share(runs["renewable"]),
        "gas runs": Share(runs["gas"]),
        f"preference for {_CENTRE}": Exact(
            strategy.region_preference[strategy.regions.index(_CENTRE)]
        ),
        "likeness": Exact(likeness),
    }


def publish(plan: Study) -> str:
    """Writes the report, and returns what to print."""
    return f"Report: {Findings(plan).write_up().write(plan.folder)}"
