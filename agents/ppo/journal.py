"""What a run reports as it goes: metrics, evaluations, the best policy, the plot, the bar."""

import sys
from typing import Any

import jax
import numpy as np
import psutil
from tqdm import tqdm

from powergrid_jax.core.files import write_atomically

from ..arena.intervals import wilson
from ..arena.match import play_lineup
from ..core.policy import PolicyAgent
from .folder import Progress, RunFolder
from .plot import learning_curve
from .tensorboard import Boards
from .trainer import Trainer


class Journal:
    def __init__(self, trainer: Trainer, folder: RunFolder, progress: Progress) -> None:
        self._trainer, self._folder, self._config = trainer, folder, trainer.config
        self._against, self._wins = " and ".join(trainer.examiners), ""
        self._boards = Boards(folder.tensorboard, self._config, progress.steps)
        self._bar = tqdm(
            initial=self._done(progress),
            total=self._config.total_steps,
            unit_scale=True,
            bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]",
            smoothing=0,
            mininterval=0.5 if sys.stderr.isatty() else 10,  # a log file keeps every line
        )

    def record(
        self, before: Progress, after: Progress, metrics: dict[str, Any], params: Any, hurry: bool
    ) -> None:
        """One update. `metrics` and `params` go by seed. In a `hurry` nothing is evaluated."""
        config, win_rates = self._config, []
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
                params = jax.tree.map(np.asarray, params)
                row |= self._evaluate(jax.tree.map(lambda p, i=index: p[i], params), seed, after)
                self._folder.keep_if_best(self._trainer, params, index, after, row["win_rate"])
                win_rates.append(row["win_rate"])
            self._folder.log(row)
            self._boards.log(row)
        if win_rates:
            self._wins = f", {np.mean(win_rates):.1%} wins against {self._against}"
            self.plot()
        self._bar.set_postfix_str(f"{speed:,} moves/s{self._wins}", refresh=False)
        self._bar.update(self._done(after) - self._bar.n)

    def plot(self) -> None:
        env, scheme = self._trainer.env, self._config.scheme
        game = f"{env.settings['rules']} on {env.board_name}, {env.num_players} players"
        title = f"PPO, scheme {scheme}: {game}"
        picture = learning_curve(self._folder.rows(), title, 1 / env.num_players)
        write_atomically(self._folder.plot, picture, overwrite=True)

    def close(self) -> None:
        self._bar.close()
        self._boards.close()

    def _done(self, progress: Progress) -> int:
        return min(*progress.steps, self._config.total_steps)

    def _due(self, steps: int) -> int:
        """How many evaluations are due by now. The last falls on the last update."""
        return (
            min(steps, self._config.total_steps)
            * self._config.evaluations
            // self._config.total_steps
        )

    def _summary(self, metrics: dict[str, Any]) -> dict[str, Any]:
        games, wins, rounds = (metrics.pop(name) for name in ("games", "wins", "rounds"))
        results: dict[str, dict[str, float]] = {}
        for name, played, won in zip(self._trainer.scheme.names, games, wins, strict=True):
            if played:
                result = results.setdefault(name, {"games": 0, "wins": 0})
                result.update(games=result["games"] + played, wins=result["wins"] + won)
        for name in ("moves", "steps", "finite"):
            del metrics[name]
        mean_rounds = rounds / sum(games) if sum(games) else None
        return {"games": sum(games), "mean_rounds": mean_rounds, **metrics, "results": results}

    def _evaluate(self, params: Any, seed: int, progress: Progress) -> dict[str, Any]:
        key = jax.random.fold_in(jax.random.key(seed), progress.update % 2**31)
        env, win_rates = self._trainer.env, {}
        learner = PolicyAgent(env, self._trainer.network, jax.device_put(params))
        for name, rivals in self._trainer.examiners.items():
            results, _ = play_lineup(env, [learner, *rivals], self._config.eval_games, key)
            win_rates[name] = float(results.wins_of(0).mean())
        mean, games = (
            float(np.mean(list(win_rates.values()))),
            self._config.eval_games * len(win_rates),
        )
        interval = wilson(mean * games, games)
        return {"win_rate": mean, "win_rate_interval": interval, "win_rates": win_rates}
