"""Saves a game somewhere, whatever has become of its file, and replaces nobody else's."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


class Keeper:
    """`write(path, overwrite=)` saves the game. `wanted` is the file that the person named."""

    def __init__(self, write: Callable[..., None], wanted: Path) -> None:
        self._write, self.wanted = write, wanted
        self._written: tuple[Path, bytes] | None = None

    @property
    def own_file(self) -> Path | None:
        """The file of the last save, unless it has been changed or removed since."""
        with contextlib.suppress(OSError):
            if self._written and self._written[0].read_bytes() == self._written[1]:
                return self._written[0]
        return None

    def save(self) -> Path:
        """Returns the file. If no folder can be written to, it raises the first one's error."""
        errors = []
        for attempt in self._attempts():
            try:
                file = attempt()
                self._written = file, file.read_bytes()
            except OSError as error:
                errors.append(error)
            else:
                return file
        raise errors[0]

    def _attempts(self) -> Iterator[Callable[[], Path]]:
        if own := self.own_file:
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
