"""What the folders of all long commands have in common."""

import atexit
import contextlib
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

LOCK = ".lock"
SETTINGS = "settings.json"  # marks the folder of a tournament, an analysis or a study


def new_folder(command: str) -> Path:
    """Makes runs/COMMAND-DATE-TIME, with a number after it if another process was first."""
    name = time.strftime(f"{command}-%Y%m%d-%H%M%S")
    path, numbers = Path("runs", name), itertools.count(2)
    path.parent.mkdir(exist_ok=True)
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = path.with_name(f"{name}-{next(numbers)}")
        else:
            atexit.register(_remove_if_empty, path.absolute())  # as after a mistake in the flags
            return path


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when the process ends, however that happens.

    On a file system without locks, as some clusters have, the file's presence is the lock.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path, busy = folder / LOCK, f"another process is at work in {folder}"
    try:
        if _has_locks(folder):
            lock = filelock.FileLock(path).acquire(blocking=False)
        else:
            busy += (
                ", or one was killed there. This file system has no locks to tell which; "
                f"if none is at work, delete {path}"
            )
            lock = filelock.SoftFileLock(path).acquire(timeout=0.2)  # time to clear a dead one's
    except filelock.Timeout:
        raise ValueError(busy) from None
    with lock:
        yield


def _has_locks(folder: Path) -> bool:
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:  # Lustre, NFS and SMB each refuse with another error
                return False
    return True
