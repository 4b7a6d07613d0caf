"""The Python loop around the compiled updates. It only logs, evaluates and saves."""

import contextlib
import functools
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from agents.arena.intervals import wilson
from agents.arena.match import Match
from agents.loading import Agent
from agents.policy import choose
from agents.ppo.folder import Checkpoint, Progress, RunFolder
from agents.ppo.plot import learning_curve
from agents.ppo.trainer import Trainer, TrainState
from powergrid_jax.files import write_atomically

_MOST_SECONDS_UNSAVED = 600


class Run:
    def __init__(self, trainer: Trainer, folder: RunFolder) -> None:
        self._trainer, self._folder, self._config = trainer, folder, trainer.config
        self._match = Match(trainer.env, self._lineup, self._config.eval_games)
        self.against = ", ".join(dict.fromkeys(self._config.opponents)) or "random"

    def train(self, checkpoint: Checkpoint | None) -> bool:
        """Trains until `total_steps`, or a signal to stop. Returns whether the run is complete."""
        config, folder = self._config, self._folder
        lowered = self._trainer.update.lower(self._trainer.shapes(), np.float32(0))
        with ThreadPoolExecutor() as pool:
            compiling = pool.submit(lowered.compile)  # on one core, while another sets up the games
            state, progress = self._start(checkpoint)
        update, saved = compiling.result(), time.monotonic()
        shown = {"moves/s": "?", f"wins against {self.against}": "?"}
        with _stop_requests() as stop, _progress_bar(progress.steps, config.total_steps) as bar:
            while progress.steps < config.total_steps and not stop.is_set():
                before, started = progress, time.perf_counter()
                state, metrics = update(state, self._learning_rate(progress))
                metrics = {name: value.item() for name, value in metrics.items()}
                row, progress = self._row(before, metrics, time.perf_counter() - started)
                shown["moves/s"] = f"{row['moves_per_second']:,}"
                if self._evaluations(progress) > self._evaluations(before) and not stop.is_set():
                    row |= self._evaluate(state, progress)
                    shown[f"wins against {self.against}"] = f"{row['win_rate']:.1%}"
                folder.log(row)
                bar.set_postfix_str(", ".join(f"{v} {k}" for k, v in shown.items()), refresh=False)
                bar.update(min(progress.steps, config.total_steps) - bar.n)
                overdue = time.monotonic() - saved > _MOST_SECONDS_UNSAVED
                if progress.update % config.checkpoint_every == 0 or overdue:
                    folder.save(self._trainer, state, progress)
                    saved = time.monotonic()
                if "win_rate" in row:
                    self._plot()
            folder.save(self._trainer, state, progress)
            self._plot()
        return progress.steps >= config.total_steps

    def _start(self, checkpoint: Checkpoint | None) -> tuple[TrainState, Progress]:
        trainer = self._trainer
        if checkpoint is None:
            state = trainer.init()
            self._folder.save(trainer, state, Progress())
            return state, Progress()
        state = trainer.place(checkpoint.file.restore(trainer.shapes()))
        self._folder.roll_back(checkpoint.progress)
        return state, checkpoint.progress

    def _learning_rate(self, progress: Progress) -> np.float32:
        left = 1 - progress.steps / self._config.total_steps if self._config.anneal else 1
        return np.float32(self._config.learning_rate * left)

    def _row(
        self, before: Progress, metrics: dict[str, Any], seconds: float
    ) -> tuple[dict[str, Any], Progress]:
        if not (metrics.pop("finite") and all(map(math.isfinite, metrics.values()))):
            raise FloatingPointError(
                f"the loss of update {before.update + 1} is not finite; the last good checkpoint "
                f"is kept in {self._folder.path}. Try --resume with a lower --learning-rate"
            )
        moves, steps, rounds = (metrics.pop(name) for name in ("moves", "steps", "rounds"))
        progress = Progress(
            before.update + 1, before.steps + steps, before.moves + moves, before.seconds + seconds
        )
        derived = {
            "moves_per_second": round(moves / seconds),
            "mean_rounds": rounds / metrics["games"] if metrics["games"] else None,
        }
        return progress._asdict() | derived | metrics, progress

    def _evaluations(self, progress: Progress) -> int:
        """How many are due by now. The last falls on the last update."""
        return progress.steps * self._config.evaluations // self._config.total_steps

    def _lineup(self, params: Any) -> list[Agent]:
        env = self._trainer.env
        policy = functools.partial(choose, env, self._trainer.network, params, False)
        return [policy, *(self._trainer.opponents or [env.random_action] * (env.num_players - 1))]

    def _evaluate(self, state: TrainState, progress: Progress) -> dict[str, Any]:
        key = jax.random.fold_in(jax.random.key(self._config.seed), progress.update % 2**31)
        results = self._match.play(key, jax.device_get(state.params))
        wins, games = float(results.wins[:, 0].sum()), len(results.wins)
        return {"win_rate": wins / games, "win_rate_interval": wilson(wins, games)}

    def _plot(self) -> None:
        env = self._trainer.env
        scheme = "PPO" if self._config.opponents else "PPO in self-play"
        title = f"{scheme}: {env.settings['rules']} on {env.board_name}, {env.num_players} players"
        picture = learning_curve(self._folder.rows(), title, self.against, 1 / env.num_players)
        write_atomically(self._folder.plot, picture, overwrite=True)


def _progress_bar(done: int, total: int) -> Any:
    return tqdm(
        initial=min(done, total),
        total=total,
        unit_scale=True,
        bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}{postfix}]",
        smoothing=0,
        mininterval=0.5 if sys.stderr.isatty() else 10,  # a log file keeps every line
    )


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A signal to stop lets the update finish and the run be saved. A second one stops at once."""
    stop = threading.Event()

    def request(*_: Any) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        with contextlib.suppress(OSError):  # the terminal may be gone
            os.write(2, b"\nSaving after this update. Ctrl-C again stops without saving.\n")

    signs = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signs.append(signal.SIGHUP)
    previous = {sign: signal.signal(sign, request) for sign in signs}
    try:
        yield stop
    finally:
        for sign, handler in previous.items():
            signal.signal(sign, handler)
