"""The Python loop around the compiled updates. It only reports and saves."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from powergrid_jax.core.seating import Seating
from powergrid_jax.core.wrapper import MAX_MOVES

from ..core.machine import num_cores
from ..core.network import Params
from ..core.progress import Interrupted, progress_bar
from ..networks.agent import PolicyAgent
from . import cluster
from .folder import Checkpoint, Progress, RunFolder
from .metrics import MetricsLogger
from .table import Row, flat
from .trainer import Trainer, TrainState
from .update import Update

_MOST_SECONDS_UNSAVED = 600
_FEWEST_COMPILERS = 2  # for a rollout and the gradient steps


@dataclasses.dataclass(frozen=True)
class Run:
    """What `train` returns.

    Attributes:
        policies: the trained agent of each seed.
        metrics: a row for each update and seed, as in metrics.jsonl.
        out: the run's folder, or None.
    """

    policies: list[PolicyAgent]
    metrics: list[Row] = dataclasses.field(repr=False)
    out: Path | None

    @property
    def policy(self) -> PolicyAgent:
        """The policy of the first seed."""
        return self.policies[0]

    @property
    def table(self) -> list[Row]:
        """The metrics as flat rows of numbers, which `pandas.DataFrame` takes."""
        return list(map(flat, self.metrics))


class Loop:
    """Runs a trainer's updates, from a checkpoint, from `params`, or from random weights."""

    def __init__(
        self,
        trainer: Trainer,
        eval_opponents: Mapping[str, Seating],
        folder: RunFolder | None,
        checkpoint: Checkpoint | None,
        params: Params,
    ) -> None:
        self.trainer, self.folder, self._config = trainer, folder, trainer.config
        self._eval_opponents, self._checkpoint, self._params = eval_opponents, checkpoint, params
        self._idle = np.zeros(self._config.num_seeds)  # moves in each game since the learner's last

    @property
    def complete(self) -> bool:
        return min(self.progress.steps) >= self._config.total_steps

    @property
    def policies(self) -> list[PolicyAgent]:
        """Each seed's policy, as it stands between two updates."""
        seeds = range(self._config.num_seeds)
        return [self.trainer.agent(self._state.params, index) for index in seeds]

    def compile(self, progress: bool = False) -> None:
        kinds = len(self.trainer.games)
        shown = progress and kinds > 1 and cluster.is_first()
        # Each game is traced and then compiled. One more program learns.
        bar = progress_bar(2 * kinds + 1, "part", "Compiling", disable=not shown)
        pool = ThreadPoolExecutor(max(_FEWEST_COMPILERS, num_cores()))
        with contextlib.closing(bar), contextlib.ExitStack() as stack:
            stack.callback(pool.shutdown, cancel_futures=True)  # so that Ctrl-C need not wait
            self._update = Update(self.trainer, bar.update)
            self._update.compile(pool, bar.update)  # first, since the rollout takes longest
            self._state, self.progress = self._restore() if self._checkpoint else self._begin()
            self._update.wait()
        if not self._checkpoint:
            self._save()

    def run(
        self,
        stop: threading.Event,
        on_update: Callable[[Row], Any] = lambda _: None,
        progress: bool = True,
    ) -> Run:
        """After `compile`: trains until `total_steps`, or until `stop` is set."""
        logger = MetricsLogger(
            self.trainer, self._eval_opponents, self.folder, self.progress, progress
        )
        self._saved = time.monotonic()
        with contextlib.closing(logger), ThreadPoolExecutor(1) as pool:
            stopped = False
            try:
                while not (self.complete or stopped):
                    stopped = self._one_update(pool, logger, stop, on_update)
            except KeyboardInterrupt:
                if stop.is_set():  # the second time
                    raise
                self._save()
                raise Interrupted(self._result(logger)) from None
            # Also without an update, as a crash may have come between checkpoint and policy.
            self._save()
            logger.plot()
        return self._result(logger)

    def _one_update(
        self,
        pool: ThreadPoolExecutor,
        logger: MetricsLogger,
        stop: threading.Event,
        on_update: Callable[[Row], Any],
    ) -> bool:
        """Returns whether to stop."""
        # The update uses the state up. In a thread of its own, Ctrl-C cannot lose the new one.
        before, update = self.progress, pool.submit(self._compute)
        try:
            self._accept(update, before)
            after, (state, metrics, _) = self.progress, update.result()
            if logger.evaluates(before, after):  # which may fail or take long, so save first
                self._save(logger.rows_of(before, after, metrics))
            with cluster.together():
                rows = logger.record(before, after, state, metrics, stop.is_set)
        except KeyboardInterrupt:
            if not stop.is_set():
                self._accept(update, before)
                logger.record(before, self.progress, *update.result()[:2], lambda: True)
            raise
        try:
            with cluster.together():
                for row in rows:
                    on_update(row)
        except Exception:
            self._save()
            raise

        overdue = time.monotonic() - self._saved > _MOST_SECONDS_UNSAVED
        stopped, overdue = cluster.anywhere(stop.is_set(), overdue)
        due = overdue or self.progress.update % self._config.checkpoint_every == 0
        if due and not (stopped or self.complete):
            self._save()
        return stopped

    def _compute(self) -> tuple[TrainState, dict[str, Any], float]:
        started = time.perf_counter()
        state, metrics = self._update(
            self._state, self._config.hyperparameters(self.progress.steps)
        )
        on_host = jax.tree.map(np.asarray, metrics)
        return state, on_host, time.perf_counter() - started

    def _accept(self, update: "Future[tuple[TrainState, Any, float]]", before: Progress) -> None:
        state, metrics, seconds = update.result()
        self.trainer.raise_failure()
        if not (
            metrics["finite"].all() and all(np.isfinite(x).all() for x in jax.tree.leaves(metrics))
        ):
            advice = "Look for a reward or an observation that is not, or lower `learning_rate`"
            kept = (
                f"; the last good checkpoint is kept in {self.folder.path}" if self.folder else ""
            )
            raise FloatingPointError(
                f"the loss of update {before.update + 1} is not finite{kept}. {advice}"
            )
        if metrics["illegal"].any():
            self.trainer.check_moves(cluster.to_host(state))
        if not metrics["devices_agree"].all():
            raise ValueError(
                "the devices reached different weights or states. Take what the algorithm works "
                "out from its games through rl.mean_over_devices, or set splits_games = False"
            )
        going = np.array(before.steps) < self._config.total_steps  # other seeds wait unchanged
        self._check_the_learner_moves(metrics, going)
        steps, moves = (
            (np.array(getattr(before, name), np.int64) + going * metrics[name]).tolist()
            for name in ("steps", "moves")
        )
        steps = moves if self._config.count_all_moves else steps
        after = Progress(before.update + 1, steps, moves, before.seconds + seconds)
        self._state, self.progress = state, after

    def _check_the_learner_moves(self, metrics: Mapping[str, np.ndarray], going: Any) -> None:
        """Stops a run whose learner never moves, since it would never reach `total_steps`."""
        config = self._config
        moves = np.maximum(metrics["moves"] / config.num_envs, config.rollout_length)
        self._idle = np.where(going & (metrics["steps"] == 0), self._idle + moves, 0)
        if self._idle.max() > MAX_MOVES:
            raise ValueError(
                f"the learner has had no turn in any game for {MAX_MOVES:,} moves; "
                "have the game set `truncated` when the other seats play on for ever"
            )

    def _begin(self) -> tuple[TrainState, Progress]:
        none = [0] * self._config.num_seeds
        return self.trainer.init(self._params), Progress(0, none, none, 0.0)

    def _restore(self) -> tuple[TrainState, Progress]:
        assert self._checkpoint
        assert self.folder
        with cluster.together():
            state = self.trainer.place(self._checkpoint.restore(self.trainer.shapes()))
            if cluster.is_first():
                self.folder.roll_back(self._checkpoint)
        return state, self._checkpoint.progress

    def _save(self, rows: Sequence[Row] = ()) -> None:
        if self.folder:
            whole = cluster.to_host(self._state)
            with cluster.together():
                if cluster.is_first():
                    self.folder.save(self.trainer, whole, self.progress, rows)
        self._saved = time.monotonic()

    def _result(self, logger: MetricsLogger) -> Run:
        return Run(self.policies, logger.rows(), self.folder.path if self.folder else None)
