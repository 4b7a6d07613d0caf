"""Runs Python in a process of its own, so that a crash loses nothing but its part of the report."""

import codecs
import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from powergrid_jax.agents.core import cli

ROOT = Path(__file__).parents[2]
_LAST_LINES = 40


class Ended(NamedTuple):
    status: int
    printed: str
    interrupted: bool

    @property
    def last_lines(self) -> list[str]:
        return [line for line in self.printed.splitlines() if line.strip()][-_LAST_LINES:]


def run(*arguments: object, environment: Mapping[str, str] = {}) -> Ended:
    """Shows what the child prints. Ctrl-C lets it save what it has, and a second one kills it."""
    stops: list[int] = []

    def stop(sign: int, _frame: object) -> None:
        stops.append(sign)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGINT if len(stops) == 1 else signal.SIGKILL)

    child = subprocess.Popen(
        [sys.executable, "-u", *map(str, arguments)],
        cwd=ROOT,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # or it would get each Ctrl-C twice
    )
    with cli.on_stop(stop), child:
        assert child.stdout
        printed = "".join(_shown(child.stdout.fileno()))
    return Ended(child.returncode, printed, bool(stops))


def _shown(pipe: int) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    while data := os.read(pipe, 1 << 16):
        text = decoder.decode(data)
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            cli.silence(sys.stderr)
        yield text
