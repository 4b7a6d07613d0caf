"""A schedule of games that shows its progress, and goes on where it was stopped."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

import powergrid_jax as pg

from ..loading import Agent
from ..powergrid import saving
from ..powergrid.ledger import Ledger
from . import match
from .folder import read_games, write_games
from .match import Results, Schedule


class Series(NamedTuple):
    """Each batch is kept in `folder`, as `batches/<name>-<n>.safetensors`."""

    folder: Path
    name: str
    env: pg.Env
    schedule: Schedule
    with_ledger: bool = False

    def play(
        self,
        names: Sequence[str],
        agents: Sequence[Agent],
        key: jax.Array,
        to_save: Sequence[int] = (),
    ) -> None:
        """Plays what is missing. The games numbered in `to_save` go to `games/`, for the viewer."""
        with progress_bar(len(self.schedule.seating), "game", self.name) as bar:
            for batch, path in zip(self.schedule.batches(), self.files(), strict=True):
                before = bar.n
                if not path.exists():
                    show = showing(bar, before)
                    outcome = match.play(self.env, agents, batch, key, show, set(to_save))
                    self._save(names, agents, outcome.kept)
                    write_games(path, {part: getattr(outcome, part) for part in self._kinds})
                bar.update(before + len(batch.seating) - bar.n)

    def files(self) -> list[Path]:
        count = len(list(self.schedule.batches()))
        return [self.folder / "batches" / f"{self.name}-{n}.safetensors" for n in range(count)]

    def results(self) -> Results:
        results: Results = self._read("results")
        if not np.array_equal(results.seating, self.schedule.seating):
            raise ValueError(f"{self.files()[0]} holds the games of other settings")
        return results

    def ledger(self) -> Ledger:
        return self._read("ledger")

    @property
    def _kinds(self) -> dict[str, Any]:
        return {"results": Results} | ({"ledger": Ledger} if self.with_ledger else {})

    def _read(self, part: str) -> Any:
        batches = [read_games(path, {part: self._kinds[part]})[part] for path in self.files()]
        return jax.tree.map(lambda *fields: np.concatenate(fields), *batches)

    def _save(
        self, names: Sequence[str], agents: Sequence[Agent], games: list[match.Played]
    ) -> None:
        if games:
            (self.folder / "games").mkdir(exist_ok=True)
        files = [self.folder / "games" / f"{self.name}-{game.number}.json" for game in games]
        saving.save_games(files, self.env, names, agents, games, overwrite=True)


def progress_bar(total: int, unit: str, name: str | None = None, done: int = 0) -> Any:
    """What is `done` already does not count toward its rate."""
    seconds = 0.2 if sys.stderr.isatty() else 10  # a log file keeps every line
    pace: dict[str, Any] = {"miniters": 0, "smoothing": 0, "mininterval": seconds}
    return tqdm(total=total, initial=done, unit=unit, desc=name, leave=False, **pace)


def showing(bar: Any, before: int = 0) -> match.Progress:
    def show(finished: int, mean_round: float) -> None:
        bar.set_postfix_str(f"in round {mean_round:.1f}", refresh=False)
        bar.update(before + finished - bar.n)

    return show
