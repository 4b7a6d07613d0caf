"""The Python loop around the compiled updates. It only reports and saves."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..core import cli
from ..core.compiling import compiler_options
from . import cluster
from .folder import Checkpoint, Progress, RunFolder
from .journal import Journal
from .trainer import Trainer, TrainState

_MOST_SECONDS_UNSAVED = 600


class Run:
    def __init__(self, trainer: Trainer, folder: RunFolder) -> None:
        self._trainer, self._folder, self._config = trainer, folder, trainer.config

    def train(self, checkpoint: Checkpoint | None = None, params: Any = None) -> bool:
        """Trains until `total_steps`, or a signal to stop. Returns whether the run is complete.

        It starts from the checkpoint, or else afresh, with `params` if there are any.
        """
        config, trainer = self._config, self._trainer
        lowered = trainer.update.lower(trainer.shapes(), config.dials([0] * config.num_seeds))
        with ThreadPoolExecutor() as pool:
            # Meanwhile this thread compiles the set-up of the games, and runs it.
            compiling = pool.submit(lowered.compile, compiler_options())
            state, progress = self._restore(checkpoint) if checkpoint else self._begin(params)
        update, saved = compiling.result(), time.monotonic()

        with contextlib.ExitStack() as stack:
            requested, stop, journal = stack.enter_context(_stop_requests()), False, None
            if cluster.is_first():
                journal = Journal(trainer, self._folder, progress)
                stack.callback(journal.close)
            while min(progress.steps) < config.total_steps and not stop:
                before, started = progress, time.perf_counter()
                state, metrics = update(state, config.dials(progress.steps))
                metrics = {name: np.asarray(value) for name, value in metrics.items()}
                progress = self._advance(before, metrics, time.perf_counter() - started)
                with cluster.together():
                    if journal:
                        journal.record(before, progress, metrics, state.params, requested.is_set())
                overdue = time.monotonic() - saved > _MOST_SECONDS_UNSAVED
                stop, overdue = cluster.anywhere(requested.is_set(), overdue)
                last = stop or min(progress.steps) >= config.total_steps
                if last or overdue or progress.update % config.checkpoint_every == 0:
                    self._save(state, progress)
                    saved = time.monotonic()
            if progress is (checkpoint and checkpoint.progress):
                self._save(state, progress)  # a crash may have come between checkpoint and policy
            if journal:
                journal.plot()
        return min(progress.steps) >= config.total_steps

    def _begin(self, params: Any) -> tuple[TrainState, Progress]:
        none = [0] * self._config.num_seeds
        state, progress = self._trainer.init(params), Progress(0, none, none, 0.0)
        self._save(state, progress)
        return state, progress

    def _restore(self, checkpoint: Checkpoint) -> tuple[TrainState, Progress]:
        with cluster.together():
            state = self._trainer.place(checkpoint.file.restore(self._trainer.shapes()))
            if cluster.is_first():
                self._folder.roll_back(checkpoint.progress)
        return state, checkpoint.progress

    def _save(self, state: TrainState, progress: Progress) -> None:
        whole = cluster.to_host(state)
        with cluster.together():
            if cluster.is_first():
                self._folder.save(self._trainer, whole, progress)

    def _advance(self, before: Progress, metrics: dict[str, Any], seconds: float) -> Progress:
        if not (metrics["finite"].all() and all(np.isfinite(x).all() for x in metrics.values())):
            raise FloatingPointError(
                f"the loss of update {before.update + 1} is not finite; the last good checkpoint "
                f"is kept in {self._folder.path}. Try --resume with a lower --learning-rate"
            )
        going = np.array(before.steps) < self._config.total_steps  # other seeds wait unchanged
        steps, moves = (
            (np.array(getattr(before, name), np.int64) + going * metrics[name]).tolist()
            for name in ("steps", "moves")
        )
        return Progress(before.update + 1, steps, moves, before.seconds + seconds)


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

    with cli.on_stop(request):
        yield stop
