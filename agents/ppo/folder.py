"""A run's folder: its policies, checkpoint, metrics and plot."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from powergrid_jax.core.files import write_atomically

from ..core import folders, tensorfiles
from ..core.formats import CHECKPOINT, POLICY
from ..core.policy import POLICY_FILE
from ..networks.agent import PolicyAgent
from .config import Config
from .trainer import Trainer, TrainState

BEST_FILE = "best.safetensors"


class Progress(NamedTuple):
    """Python numbers, which do not overflow. The lists go by seed."""

    update: int
    steps: list[int]
    moves: list[int]
    seconds: float


class Checkpoint(NamedTuple):
    config: Config
    progress: Progress
    file: tensorfiles.TensorFile


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / POLICY_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.plot = path / "learning_curve.png"
        self.tensorboard = path / "tensorboard"

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"`out` {self.path} is a file, not a folder")
        if (self.path / folders.SETTINGS).exists():  # it may keep agents under the same names
            raise ValueError(f"{self.path} holds other results; choose another `out`")
        files = self.policy, self.checkpoint, self.metrics, self.plot, self.path / BEST_FILE
        if any(file.exists() for file in files) or any(self.path.glob("seed-*/*.safetensors")):
            raise ValueError(
                f"{self.path} already holds a run; choose another `out`, or go on with `resume`"
            )

    def save(self, trainer: Trainer, state: TrainState, progress: Progress) -> None:
        """`state` is on the host."""
        about = _about(trainer, progress)
        tensorfiles.write(self.checkpoint, CHECKPOINT, state, about)
        for index in range(trainer.config.num_seeds):
            agent = trainer.agent(state.params, index)
            self._write_policy(trainer.config, agent, index, POLICY_FILE, about)

    def keep_if_best(
        self, trainer: Trainer, agent: PolicyAgent, index: int, progress: Progress, win_rate: float
    ) -> None:
        """The file itself holds the score to beat, so the two cannot disagree after a crash."""
        best = self._folders(trainer.config, index)[0] / BEST_FILE
        if (
            best.exists()
            and tensorfiles.read(best, POLICY).about["training"]["win_rate"] > win_rate
        ):
            return
        about = _about(trainer, progress) | {"win_rate": win_rate}
        self._write_policy(trainer.config, agent, index, BEST_FILE, about)

    def _write_policy(
        self, config: Config, agent: PolicyAgent, index: int, name: str, about: dict[str, Any]
    ) -> None:
        for folder in self._folders(config, index):
            folder.mkdir(exist_ok=True)
            agent.policy.write(folder / name, about | {"seed": config.seeds[index]})

    def _folders(self, config: Config, index: int) -> list[Path]:
        """The first seed stands for the run. Each of several also has a folder of its own."""
        own = [self.path / f"seed-{config.seeds[index]}"] if config.num_seeds > 1 else []
        return [*own, self.path] if index == 0 else own

    def read_checkpoint(self) -> Checkpoint:
        file = tensorfiles.read(self.checkpoint, CHECKPOINT)
        return Checkpoint(Config(**file.about["config"]), Progress(**file.about["progress"]), file)

    def log(self, row: dict[str, Any]) -> None:
        try:
            with self.metrics.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.metrics)) from None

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
        for draft in (*self.path.glob(".*.partial"), *self.path.glob("seed-*/.*.partial")):
            os.remove(draft)
        write_atomically(self.metrics, "".join(kept).encode(), overwrite=True)


def _about(trainer: Trainer, progress: Progress) -> dict[str, Any]:
    return {"config": dataclasses.asdict(trainer.config), "progress": progress._asdict()}
