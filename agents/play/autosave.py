"""Saves a game somewhere, whatever has become of its file, and loses no move saved before."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


class Autosave:
    """`write(path, overwrite=)` saves the game. `wanted` is the file that the person named."""

    def __init__(self, write: Callable[..., None], wanted: Path) -> None:
        self._write, self.wanted = write, wanted
        self._written: tuple[Path, bytes] | None = None
        self._actions: list[str] = []  # of the last save

    @property
    def own_file(self) -> Path | None:
        """The file of the last save, unless it has been changed or removed since."""
        with contextlib.suppress(OSError):
            if self._written and self._written[0].read_bytes() == self._written[1]:
                return self._written[0]
        return None

    def save(self, actions: list[str]) -> Path:
        """Returns the file. If no folder can be written to, it raises the first one's error.

        The last save is replaced only by a game whose `actions` go on from it.
        """
        errors = []
        for attempt in self._attempts(goes_on=actions[: len(self._actions)] == self._actions):
            try:
                file = attempt()
                self._written, self._actions = (file, file.read_bytes()), actions
            except OSError as error:
                errors.append(error)
            else:
                return file
        raise errors[0]

    def _attempts(self, goes_on: bool) -> Iterator[Callable[[], Path]]:
        if goes_on and (own := self.own_file):
            yield lambda: self._replace(own)
        yield lambda: self._add(self.wanted.parent)
        yield lambda: self._add(Path())
        yield lambda: self._add(Path(tempfile.gettempdir()))

    def _replace(self, file: Path) -> Path:
        self._write(file, overwrite=True)
        return file

    def _add(self, folder: Path) -> Path:
        """Under the first free name of game.json, game-2.json, game-3.json and so on."""
        name = self.wanted.name
        stem = Path(name.removesuffix(".gz")).stem
        file, numbers = folder / name, itertools.count(2)
        while True:
            with contextlib.suppress(FileExistsError):
                if not os.path.lexists(file):
                    self._write(file, overwrite=False)
                    return file
            file = folder / f"{stem}-{next(numbers)}{name.removeprefix(stem)}"
