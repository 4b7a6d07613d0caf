"""Copies the metrics to TensorBoard, if the run asks for it."""

import importlib.util
from pathlib import Path
from typing import Any

from ..rl.config import Config


def check_possible(config: Config, has_folder: bool) -> None:
    if config.tensorboard and not has_folder:
        raise ValueError("`tensorboard` needs `out`, a folder to log to")
    if config.tensorboard and not importlib.util.find_spec("tensorboardX"):
        raise ValueError(
            '`tensorboard` needs the extra: in the clone, pip install ".[tensorboard]"'
        )


class Boards:
    def __init__(self, folder: Path, config: Config, steps: list[int]) -> None:
        """What an earlier process logged after `steps` is hidden, as it will be made again."""
        self._writers = {}
        if config.tensorboard:
            from tensorboardX import SummaryWriter

            for seed, done in zip(config.seeds, steps, strict=True):
                path = folder.absolute() / f"seed-{seed}"
                self._writers[seed] = SummaryWriter(str(path), purge_step=done + 1, flush_secs=10)

    def log(self, row: dict[str, Any]) -> None:
        if writer := self._writers.get(row["seed"]):
            named = {f"win_rate/{name}": rate for name, rate in row.get("win_rates", {}).items()}
            for name, value in (row | named).items():
                if isinstance(value, int | float) and name not in ("seed", "steps"):
                    writer.add_scalar(name, value, row["steps"])

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()
