"""A schedule of games that shows its progress, and goes on where it was stopped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from powergrid_jax.core.seating import Seating

from ..core import tensorfiles
from ..core.formats import BATCH_OF_GAMES
from ..core.progress import progress_bar
from ..core.spec import GameSpec
from . import match, saving
from .blocks import Programs
from .schedule import Results, Schedule

_STORED = ("seating", "places", "rounds", "truncated")  # of the results, beside their details


class Series(NamedTuple):
    """Each batch is kept in `folder`, if there is one, as `batches/<name>-<n>.safetensors`."""

    folder: Path | None
    name: str
    spec: GameSpec
    schedule: Schedule
    with_ledger: bool = False
    max_moves: int | None = None

    def play(
        self, agents: Seating, key: jax.Array, to_save: Sequence[int] = (), progress: bool = True
    ) -> Results:
        """Plays what is missing. The games numbered in `to_save` go to `games/`, for the viewer."""
        total, unsaved, programs = len(self.schedule.seating), [], Programs()
        with progress_bar(total, "game", self.name, disable=not progress) as bar:
            for number, batch in enumerate(self.schedule.batches()):
                before = bar.n
                if not (self.folder and self._file(number).exists()):
                    how = showing(bar, before), set(to_save), self.with_ledger, self.max_moves
                    outcome = match.play(self.spec, agents, batch, key, *how, programs)
                    if self.folder:
                        self._save(number, agents, outcome)
                    else:
                        unsaved.append(outcome.results)
                bar.update(before + len(batch.seating) - bar.n)
        return self.results() if self.folder else match.joined(unsaved)

    def files(self) -> list[Path]:
        return [self._file(number) for number, _ in enumerate(self.schedule.batches())]

    def results(self) -> Results:
        arrays = self.read("results")
        own = {name: arrays.pop(name) for name in _STORED}
        if not np.array_equal(own["seating"], self.schedule.seating):
            raise ValueError(f"{self.files()[0]} holds the games of other settings")
        return Results(**own, details=arrays)

    def read(self, part: str) -> dict[str, Any]:
        """The arrays of the results or of the ledger, by name."""
        return match.joined([_read_batch(path, part) for path in self.files()])

    def _file(self, number: int) -> Path:
        assert self.folder
        return self.folder / "batches" / f"{self.name}-{number}.safetensors"

    def _save(self, number: int, agents: Seating, outcome: match.Outcome) -> None:
        assert self.folder
        if outcome.kept:
            (self.folder / "games").mkdir(exist_ok=True)
        files = [self.folder / "games" / f"{self.name}-{game.number}.json" for game in outcome.kept]
        saving.save_games(files, self.spec, agents, outcome.kept, overwrite=True)
        write_batch(self._file(number), outcome.results, outcome.ledger)


def write_batch(path: Path, results: Results, ledger: Any) -> None:
    def narrowed(array: np.ndarray) -> np.ndarray:
        fits = array.dtype.kind == "i" and array.min() >= 0
        return array.astype(np.min_scalar_type(array.max())) if fits else array

    own = {name: getattr(results, name) for name in _STORED}
    parts = {"results": own | results.details, "ledger": ledger}
    path.parent.mkdir(exist_ok=True)
    tensorfiles.write(path, BATCH_OF_GAMES, jax.tree.map(narrowed, parts), {})


def _read_batch(path: Path, part: str) -> dict[str, np.ndarray]:
    arrays = {
        name.removeprefix(f"{part}/"): array if array.dtype == bool else array.astype(np.int32)
        for name, array in tensorfiles.read(path, BATCH_OF_GAMES).arrays.items()
        if name.startswith(f"{part}/")
    }
    if not arrays:
        raise ValueError(f"{path}: it comes from another command, and lacks the {part}")
    return arrays


def showing(bar: Any, before: int = 0) -> match.Progress:
    def show(finished: int, mean_round: float) -> None:
        bar.set_postfix_str(f"in round {mean_round:.1f}" if mean_round else "", refresh=False)
        bar.update(before + finished - bar.n)

    return show
