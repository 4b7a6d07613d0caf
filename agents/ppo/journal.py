"""What a run reports as it goes: metrics, evaluations, the best policy, the plot, the bar."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import psutil

from powergrid_jax.core.files import write_atomically
from powergrid_jax.core.seating import Seating

from ..arena.intervals import wilson
from ..arena.match import play_lineup
from ..core.progress import progress_bar
from ..networks.agent import PolicyAgent
from . import cluster
from .folder import Progress, RunFolder
from .tensorboard import Boards
from .trainer import Trainer, TrainState

Row = dict[str, Any]


class Journal:
    """Of several processes, only the first reports. `examiners` are the other seats, by name."""

    def __init__(
        self,
        trainer: Trainer,
        examiners: Mapping[str, Seating],
        folder: RunFolder | None,
        progress: Progress,
        show: bool,
    ) -> None:
        self._trainer, self._config, self._examiners = trainer, trainer.config, examiners
        self._kit, self._reports = trainer.tables[0].kit, cluster.is_first()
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

    def record(
        self,
        before: Progress,
        after: Progress,
        state: TrainState,
        metrics: Mapping[str, np.ndarray],
        hurry: bool,
    ) -> list[Row]:
        """One update, unless it is recorded already. In a `hurry` nothing is evaluated."""
        if not self._reports or after.update == self._recorded:
            return []
        config, rows = self._config, []
        speed = round(int(metrics["moves"].sum()) / (after.seconds - before.seconds))
        for index, seed in enumerate(config.seeds):
            if before.steps[index] >= config.total_steps:
                continue
            row = {
                "update": after.update,
                "seed": seed,
                "steps": after.steps[index],
                "moves": after.moves[index],
                "seconds": after.seconds,
                "moves_per_second": speed,
                "memory_mb": round(psutil.Process().memory_info().rss / 1e6),
            } | self._summary({name: values[index].tolist() for name, values in metrics.items()})
            if self._due(after.steps[index]) > self._due(before.steps[index]) and not hurry:
                learner = self._trainer.agent(state.params, index)
                row |= self._evaluate(learner, seed, after)
                if self._folder:
                    self._folder.keep_if_best(self._trainer, learner, index, after, row["win_rate"])
            rows.append(row)

        self._recorded = after.update
        for row in rows:
            self._log(row)
        if win_rates := [row["win_rate"] for row in rows if "win_rate" in row]:
            self._wins = f", {np.mean(win_rates):.1%} wins against {' and '.join(self._examiners)}"
            self.plot()
        self._bar.set_postfix_str(f"{speed:,} moves/s{self._wins}", refresh=False)
        self._bar.update(self._done(after) - self._bar.n)
        return rows

    def rows(self) -> list[Row]:
        return list(self._folder.rows()) if self._folder else self._rows

    def plot(self) -> None:
        if self._folder:
            from .plot import learning_curve  # late, since matplotlib is slow to import

            title = f"PPO, scheme {self._config.scheme}: {self._kit.describe()}"
            returns = "reward" in self._config.custom or not self._kit.has_rounds
            par = 1 / self._kit.referee.num_players
            picture = learning_curve(self._folder.rows(), title, par, returns)
            write_atomically(self._folder.plot, picture, overwrite=True)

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
        """How many evaluations are due by now. The last falls on the last update."""
        total = self._config.total_steps
        return min(steps, total) * self._config.evaluations // total

    def _summary(self, metrics: dict[str, Any]) -> Row:
        games = metrics.pop("games")
        results: Row = {"results": self._results(games, metrics.pop("wins"))}
        if by_table := metrics.pop("by_table", None):
            results["results_by_game"] = [self._results(*own) for own in by_table]
        for name in ("moves", "steps", "finite"):
            del metrics[name]
        count, rounds, returns = sum(games), metrics.pop("rounds"), metrics.pop("returns")
        means = {
            "mean_rounds": rounds / count if count and self._kit.has_rounds else None,
            "mean_return": returns / count if count else None,
        }
        return {"games": count, **means, **metrics, **results}

    def _results(self, games: list[int], wins: list[float]) -> dict[str, dict[str, float]]:
        """From lists by member."""
        results: dict[str, dict[str, float]] = {}
        for name, played, won in zip(self._trainer.scheme.names, games, wins, strict=True):
            if played:
                result = results.setdefault(name, {"games": 0, "wins": 0})
                result.update(games=result["games"] + played, wins=result["wins"] + won)
        return results

    def _evaluate(self, learner: PolicyAgent, seed: int, progress: Progress) -> Row:
        key = jax.random.fold_in(jax.random.key(seed), progress.update % 2**31)
        games, win_rates = self._config.eval_games, {}
        for name, rivals in self._examiners.items():
            lineup = Seating([learner, *rivals.agents], ["the learner", *rivals.names])
            results, _ = play_lineup(self._kit, lineup, games, key)
            win_rates[name] = float(results.wins_of(0).mean())
        mean, total = float(np.mean(list(win_rates.values()))), games * len(win_rates)
        interval = list(wilson(mean * total, total))
        return {"win_rate": mean, "win_rate_interval": interval, "win_rates": win_rates}
