"""A run's folder: its policies, checkpoint, metrics and plot."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from powergrid_jax._io.files import write_atomically

from ..core import folders, tensorfiles
from ..core.formats import CHECKPOINT, POLICY
from ..core.policy import POLICY_FILE
from ..networks.agent import PolicyAgent
from ..rl.config import Config
from .table import Row, read_rows
from .trainer import Trainer, TrainState

BEST_FILE = "best.safetensors"
_SCORES = ("win_rate", "eval_return")  # which choose the best policy, in this order
_TOTALS = r"games/\d+/totals"


class Progress(NamedTuple):
    """How far a run is, in Python numbers, which do not overflow. The lists go by seed."""

    update: int
    steps: list[int]
    moves: list[int]
    seconds: float


class Checkpoint(NamedTuple):
    config: Config
    progress: Progress
    file: tensorfiles.TensorFile

    def restore(self, like: TrainState) -> TrainState:
        """Formats before 5 lack each seat's rewards so far, which then count from here on."""
        shapes = tensorfiles.by_name(like).items()
        zeros = {n: np.zeros(x.shape, x.dtype) for n, x in shapes if re.fullmatch(_TOTALS, n)}
        state: TrainState = self.file._replace(arrays=zeros | self.file.arrays).restore(like)
        return state


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / POLICY_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.table = path / "metrics.csv"
        self.plot = path / "learning_curve.png"
        self.tensorboard = path / "tensorboard"

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"`out` {self.path} is a file, not a folder")
        if (self.path / folders.SETTINGS).exists():  # it may keep agents under the same names
            raise ValueError(f"{self.path} holds other results; choose another `out`")
        files = [
            self.policy,
            self.checkpoint,
            self.metrics,
            self.table,
            self.plot,
            self.path / BEST_FILE,
        ]
        if any(file.exists() for file in files) or any(self.path.glob("seed-*/*.safetensors")):
            raise ValueError(
                f"{self.path} already holds a run; choose another `out`, or go on with `resume`"
            )

    def save(
        self, trainer: Trainer, state: TrainState, progress: Progress, rows: Sequence[Row]
    ) -> None:
        """`state` is on the host. `rows` are the last update's metrics, if not yet logged."""
        about = _about(trainer, progress)
        tensorfiles.write(self.checkpoint, CHECKPOINT, state, about | {"rows": rows})
        for index in range(trainer.config.num_seeds):
            agent = trainer.agent(state.params, index)
            self._write_policy(trainer.config, agent, index, POLICY_FILE, about)

    def keep_if_best(
        self, trainer: Trainer, agent: PolicyAgent, index: int, progress: Progress, row: Row
    ) -> None:
        """The file itself holds the score to beat, so the two cannot disagree after a crash."""
        best = self._folders(trainer.config, index)[0] / BEST_FILE
        if best.exists():
            old = tensorfiles.read(best, POLICY).about["training"]
            if [old.get(name, -np.inf) for name in _SCORES] > [row[name] for name in _SCORES]:
                return
        about = _about(trainer, progress) | {name: row[name] for name in _SCORES}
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
        return read_rows(self.metrics)

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Drops what was logged after the checkpoint, since those updates will be made again."""
        rows = {(row["update"], row["seed"]): row for row in self.rows()}
        for row in checkpoint.file.about["rows"]:  # which a kill during an evaluation left unlogged
            rows.setdefault((row["update"], row["seed"]), row)
        last = checkpoint.progress.update
        kept = (json.dumps(row) + "\n" for row in rows.values() if row["update"] <= last)
        for draft in (*self.path.glob(".*.partial"), *self.path.glob("seed-*/.*.partial")):
            os.remove(draft)
        write_atomically(self.metrics, "".join(kept).encode(), overwrite=True)


def _about(trainer: Trainer, progress: Progress) -> dict[str, Any]:
    return {"config": dict(trainer.config), "progress": progress._asdict()}
