"""What a run reports as it goes: metrics, evaluations, the best policy, the plot, the bar."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
import psutil

from powergrid_jax._io.entries import printable
from powergrid_jax._io.files import write_atomically
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.seating import Seating

from ..arena.intervals import wilson
from ..arena.match import play_lineup
from ..arena.report import as_csv
from ..arena.schedule import Results
from ..core.machine import num_cores
from ..core.progress import progress_bar
from ..networks.agent import PolicyAgent
from . import cluster
from .folder import Progress, RunFolder
from .table import Row, flat
from .tensorboard import Boards
from .trainer import Trainer, TrainState

_FIRST = 0.05  # of the steps, before the first evaluation, which has much to compile


class _Hurry(Exception):
    """Raised to break off an evaluation when the run is to stop."""


class MetricsLogger:
    """Of several processes, only the first reports. `eval_opponents` are seatings, by name."""

    def __init__(
        self,
        trainer: Trainer,
        eval_opponents: Mapping[str, Seating],
        folder: RunFolder | None,
        progress: Progress,
        show: bool,
    ) -> None:
        self._trainer, self._config, self._eval_opponents = trainer, trainer.config, eval_opponents
        self._spec, self._reports = trainer.games[0].spec, cluster.is_first()
        self._folder = folder if self._reports else None
        self._rows: list[Row] = []  # only without a folder, so that memory does not grow
        self._recorded, self._wins = progress.update, ""
        self._boards = self._folder and Boards(
            self._folder.tensorboard, self._config, progress.steps
        )
        self._bar = progress_bar(
            self._config.total_steps,
            "step",
            done=self._done(progress),
            leave=True,
            disable=not (show and self._reports),
            unit_scale=True,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]",
        )

    def evaluates(self, before: Progress, after: Progress) -> list[int]:
        """The seeds, by index, that an evaluation falls due for in this update."""
        steps = enumerate(zip(before.steps, after.steps, strict=True))
        return [index for index, (old, new) in steps if self._due(new) > self._due(old)]

    def rows_of(self, before: Progress, after: Progress, metrics: Mapping[str, Any]) -> list[Row]:
        """A row of metrics for each seed that took part in an update, without an evaluation."""
        speed = round(int(metrics["moves"].sum()) / (after.seconds - before.seconds))
        return [
            {
                "update": after.update,
                "seed": seed,
                "steps": after.steps[index],
                "moves": after.moves[index],
                "seconds": after.seconds,
                "moves_per_second": speed,
                "memory_mb": round(psutil.Process().memory_info().rss / 1e6),
            }
            | self._summary(jax.tree.map(lambda by_seed, i=index: by_seed[i].tolist(), metrics))
            for index, seed in enumerate(self._config.seeds)
            if before.steps[index] < self._config.total_steps
        ]

    def record(
        self,
        before: Progress,
        after: Progress,
        state: TrainState,
        metrics: Mapping[str, np.ndarray],
        hurry: Callable[[], bool],
    ) -> list[Row]:
        """Logs an update, unless it is logged already. `hurry` breaks its evaluation off."""
        if not self._reports or after.update == self._recorded:
            return []
        rows, due = self.rows_of(before, after, metrics), self.evaluates(before, after)
        for row in rows:
            if (index := self._config.seeds.index(row["seed"])) in due and not hurry():
                learner = self._trainer.agent(state.params, index)
                with contextlib.suppress(_Hurry):
                    row |= self._evaluate(learner, row["seed"], hurry)
                    if self._folder:
                        self._folder.keep_if_best(self._trainer, learner, index, after, row)

        self._recorded = after.update
        for row in rows:
            self._log(row)
        if evaluated := [row["win_rates"] for row in rows if "win_rates" in row]:
            means = {
                name: np.mean([own[name] for own in evaluated]) for name in self._eval_opponents
            }
            against = (f"{rate:.0%} against {printable(name)}" for name, rate in means.items())
            self._wins = f", wins {', '.join(against)}"
            self.plot()
        speed = rows[0]["moves_per_second"]
        self._bar.set_postfix_str(f"{speed:,} moves/s{self._wins}", refresh=False)
        self._bar.update(self._done(after) - self._bar.n)
        return rows

    def rows(self) -> list[Row]:
        return list(self._folder.rows()) if self._folder else self._rows

    def plot(self) -> None:
        """Writes the learning curve, and the metrics as a flat table."""
        if self._folder:
            from .plot import learning_curve  # late, since matplotlib is slow to import

            name = self._config.algorithm.rpartition(":")[2].rpartition(".")[2]
            title = f"{name}, scheme {self._config.scheme}: {self._spec.describe()}"
            returns = "reward" in self._config.custom or not self._spec.has_rounds
            par = 1 / self._spec.wrapper.num_players
            picture = learning_curve(self._folder.rows(), title, par, returns)
            write_atomically(self._folder.plot, picture, overwrite=True)
            table = as_csv(list(map(flat, self._folder.rows())))
            write_atomically(self._folder.table, table.encode(), overwrite=True)

    def close(self) -> None:
        self._bar.close()
        if self._boards:
            self._boards.close()

    def _log(self, row: Row) -> None:
        if self._folder and self._boards:
            self._folder.log(row)
            self._boards.log(row)
        else:
            self._rows.append(row)

    def _done(self, progress: Progress) -> int:
        return min(*progress.steps, self._config.total_steps)

    def _due(self, steps: int) -> int:
        """How many evaluations are due by now. A single one falls on the last update."""
        total, count = self._config.total_steps, self._config.evaluations
        later = max(count - 1, min(count, 1))
        return (count > 1 and steps >= _FIRST * total) + min(steps, total) * later // total

    def _summary(self, metrics: dict[str, Any]) -> Row:
        games = metrics.pop("games")
        results: Row = {"results": self._results(games, metrics.pop("wins"))}
        if by_game := metrics.pop("by_game", None):
            results["results_by_game"] = [self._results(*own) for own in by_game]
        for name in ("moves", "steps", "finite", "devices_agree"):
            del metrics[name]
        count, rounds, returns = sum(games), metrics.pop("rounds"), metrics.pop("returns")
        means = {
            "mean_rounds": rounds / count if count and self._spec.has_rounds else None,
            "mean_return": returns / count if count else None,
        }
        own = metrics.pop("algorithm")
        return {"games": count, **means, **metrics, **own, **results}

    def _results(self, games: list[int], wins: list[float]) -> dict[str, dict[str, float]]:
        """Games and wins by the opponent's name, from lists by member of the league."""
        results: dict[str, dict[str, float]] = {}
        for name, played, won in zip(self._trainer.scheme.names, games, wins, strict=True):
            if played:
                result = results.setdefault(name, {"games": 0, "wins": 0})
                result.update(games=result["games"] + played, wins=result["wins"] + won)
        return results

    def _evaluate(self, learner: PolicyAgent, seed: int, hurry: Callable[[], bool]) -> Row:
        over = threading.Event()

        def go_on(*_: Any) -> None:
            if hurry() or over.is_set():
                raise _Hurry

        # The same deals every time, so that two policies differ by their play alone.
        key = jax.random.fold_in(key_from_seed(seed), 1 << 30)

        def play(rivals: Seating) -> Results:
            lineup = Seating([learner, *rivals.agents], ["the learner", *rivals.names])
            return play_lineup(self._spec, lineup, self._config.eval_games, key, go_on)[0]

        # A match keeps one core busy. The user's code is never called from two threads.
        agents = [agent for rivals in self._eval_opponents.values() for agent in rivals.agents]
        is_ours = learner.is_built_in and all(agent.is_built_in for agent in agents)
        with ThreadPoolExecutor(num_cores()) as pool:
            try:
                slowest_first = [*self._eval_opponents.values()][::-1]
                played = (pool.map if is_ours else map)(play, slowest_first)
                results = dict(zip(self._eval_opponents, list(played)[::-1], strict=True))
            finally:  # after an error or Ctrl-C, the other matches stop too
                over.set()
        win_rates = {name: float(own.wins_of(0).mean()) for name, own in results.items()}
        distinct = sum(int((~own.repeats).sum()) for own in results.values())
        mean = float(np.mean(list(win_rates.values())))
        return {
            "win_rate": mean,
            "win_rate_interval": list(wilson(mean * distinct, distinct)),
            "win_rates": win_rates,
            "eval_return": float(np.mean([own.returns_of(0).mean() for own in results.values()])),
        }
