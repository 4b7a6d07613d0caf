"""What the folders of all long commands have in common."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from powergrid_jax.core.files import write_atomically

from ..loading import with_file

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


def keep_agents(folder: Path, agents: Sequence[str]) -> None:
    """Copies their files, so that the work can resume whatever becomes of the originals."""

    def copy(agent: str, original: Path) -> Path:
        write_atomically(_copy(folder, agents, agent), original.read_bytes(), overwrite=True)
        return original

    for agent in dict.fromkeys(agents):
        with_file(agent, functools.partial(copy, agent))


def kept_agent(folder: Path, agents: Sequence[str], agent: str) -> str:
    return with_file(agent, lambda _: _copy(folder, agents, agent))


def _copy(folder: Path, agents: Sequence[str], agent: str) -> Path:
    return folder.absolute() / f"opponent-{agents.index(agent)}"
