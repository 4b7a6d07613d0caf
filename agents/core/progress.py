"""Progress bars, and the end of long work that Ctrl-C cuts short."""

import sys
from typing import Any

from tqdm import tqdm

from . import cli


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `result` is what the call would return for the work that was done."""

    def __init__(self, result: Any) -> None:
        super().__init__("the work so far is this exception's result")
        self.result = result


class _Stderr:
    """A bar that cannot be shown must not stop the work, nor a save."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> None:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            cli.silence(sys.stderr)

    def flush(self) -> None:
        """`write` has."""


def progress_bar(total: int, unit: str, name: str | None = None, done: int = 0, **look: Any) -> Any:
    """What is `done` already does not count toward its rate."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    look = {"leave": False, "dynamic_ncols": sys.stderr.isatty()} | look
    seconds = 0.3 if live else 10  # a log file keeps every line
    pace: dict[str, Any] = {"miniters": 0, "smoothing": 0, "mininterval": seconds}
    stream: Any = _Stderr()
    return tqdm(total=total, initial=done, unit=unit, desc=name, file=stream, **pace, **look)
