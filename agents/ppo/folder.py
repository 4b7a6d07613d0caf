"""A run's folder: its policy, checkpoint, metrics and plot."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from agents import tensorfiles
from agents.loading import with_file
from agents.policy import Policy
from agents.ppo.config import Config
from agents.ppo.trainer import Trainer, TrainState
from powergrid_jax.files import write_atomically

CHECKPOINT_VERSION = 1
_LOCK = ".lock"


class Progress(NamedTuple):
    """Python numbers, which do not overflow."""

    update: int = 0
    steps: int = 0
    moves: int = 0
    seconds: float = 0.0


class Checkpoint(NamedTuple):
    config: Config
    progress: Progress
    file: tensorfiles.TensorFile


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / "policy.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.plot = path / "learning_curve.png"

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"--out {self.path} is a file, not a folder")
        if any(file.exists() for file in (self.policy, self.checkpoint, self.metrics, self.plot)):
            raise ValueError(
                f"{self.path} already holds a run; choose another --out, or go on with --resume"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when the process ends, however that happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def keep_opponents(self, opponents: Sequence[str]) -> None:
        """Copies their files, so that the run can resume whatever becomes of the originals."""

        def copy(number: int, original: Path) -> Path:
            write_atomically(self._opponent(number), original.read_bytes(), overwrite=True)
            return original

        for number, opponent in enumerate(opponents):
            with_file(opponent, functools.partial(copy, number))

    def kept_opponents(self, opponents: Sequence[str]) -> list[str]:
        return [
            with_file(opponent, functools.partial(self._opponent, opponents.index(opponent)))
            for opponent in opponents
        ]

    def _opponent(self, number: int, _original: Path | None = None) -> Path:
        return self.path.absolute() / f"opponent-{number}"

    def save(self, trainer: Trainer, state: TrainState, progress: Progress) -> None:
        config = dataclasses.replace(trainer.config, game=trainer.env.settings)
        about = {"config": dataclasses.asdict(config), "progress": progress._asdict()}
        tensorfiles.write(self.checkpoint, "checkpoint", CHECKPOINT_VERSION, state, about)
        Policy(trainer.env, trainer.network, state.params).write(self.policy, about)

    def read_checkpoint(self) -> Checkpoint:
        file = tensorfiles.read(self.checkpoint, "checkpoint", CHECKPOINT_VERSION)
        return Checkpoint(Config(**file.about["config"]), Progress(**file.about["progress"]), file)

    def log(self, row: dict[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def rows(self) -> Iterator[dict[str, Any]]:
        """Leaves out a line that a crash has cut short."""
        if not self.metrics.exists():
            return
        with self.metrics.open(encoding="utf-8", errors="replace") as file:
            for line in file:
                with contextlib.suppress(json.JSONDecodeError):
                    yield json.loads(line)

    def roll_back(self, progress: Progress) -> None:
        """Drops what was logged after the checkpoint, since those updates will be made again."""
        kept = (json.dumps(row) + "\n" for row in self.rows() if row["update"] <= progress.update)
        write_atomically(self.metrics, "".join(kept).encode(), overwrite=True)
        for draft in self.path.glob(".*.partial"):
            os.remove(draft)
