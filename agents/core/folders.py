"""What the folders of all long commands have in common."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

LOCK = ".lock"
SETTINGS = "settings.json"  # marks the folder of a tournament, an analysis or a study


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when the process ends, however that happens."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is at work in {folder}") from None
    with lock:
        yield
