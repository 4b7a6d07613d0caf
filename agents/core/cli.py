"""What the commands share: numbers, signals, and plain errors."""

import argparse
import contextlib
import decimal
import numbers
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from powergrid_jax._io.entries import printable_lines

MAX_SEED = 2**32 - 1


def whole_number(text: str) -> int:
    """Also reads 5e6 and 5_000_000."""
    try:
        number = decimal.Decimal(text)
        if number.copy_abs() < 10**18 and number == number.to_integral_value():
            return int(number)
    except decimal.InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number below 1e18, not {text!r}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command(module: str, python: str = "python") -> str:
    """How this user starts `agents.<module>`. Where they type powergrid, that name may be taken."""
    if Path(sys.argv[0]).stem == "powergrid":
        return f"powergrid {module.rpartition('.')[2]}"
    return f"{python} -m agents.{module}"


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise ValueError(f"`{name}` must be from {lowest:,} to {highest:,}, not {value:,}")


def checked_count(name: str, value: Any, lowest: int, highest: int) -> int:
    """For a keyword. Also reads 5e6."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise ValueError(f"`{name}` must be a whole number, not {value!r}")
    check_range(name, count := int(float(value)), lowest, highest)
    return count


def check_new_file(out: Path, name: str = "--out") -> None:
    """Before long work, so that its result is not lost."""
    if os.path.lexists(out):
        raise ValueError(f"{name} {out} exists already; choose a new file")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {out}: {out.parent} is not a folder that can be written to")


def add_count(parser: argparse.ArgumentParser, name: str, about: str, defaults: Any) -> None:
    """A whole number that is None unless it is given."""
    about = f"{about} (default: {defaults[name]:,})"
    parser.add_argument(flag(name), type=whole_number, metavar="N", help=about)


@contextlib.contextmanager
def on_stop(handler: Callable[..., Any] = signal.default_int_handler) -> Iterator[None]:
    """Treats SIGTERM and a closed terminal as Ctrl-C, which calls `handler`."""
    signs = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signs.append(signal.SIGHUP)
    previous = {sign: signal.signal(sign, handler) for sign in signs}
    try:
        yield
    finally:
        for sign, before in previous.items():
            signal.signal(sign, before)


def say(text: str, stream: TextIO | None = None) -> None:
    """Prints. A pipe or terminal that has closed, as Ctrl-C does to `| tee`, stops no work."""
    stream = stream or sys.stdout
    try:
        print(printable_lines(text), file=stream, flush=True)
    except OSError:
        silence(stream)


def silence(stream: TextIO) -> None:
    """Sends all that is still written there nowhere, or Python would fail again as it exits."""
    with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def run(work: Callable[[], int]) -> int:
    """The exit status of `work`: 2 after bad input, 1 after a failure, 130 after Ctrl-C."""
    try:
        return work()
    except (ValueError, OSError, FloatingPointError, MemoryError) as error:
        # A message that also serves Python marks each keyword, which here is a flag.
        say("error: " + re.sub(r"`(\w+)`", lambda name: flag(name[1]), str(error)), sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        say("interrupted", sys.stderr)
        return 130
