"""What the commands share: the flags that choose a game, signals, and plain errors."""

import argparse
import contextlib
import decimal
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# The arguments of `powergrid_jax.make`, with the help for their flags.
_GAME_FLAGS: dict[str, dict[str, Any]] = {
    "rules": {"help": "paper (the default), classic or recharged"},
    "board": {"help": "a name or a board file (default: north-america for paper, else usa)"},
    "num_players": {"metavar": "N", "help": "3 to 6 for paper, else 2 to 6"},
    "bids": {"help": "increment (the default), or under the printed rules any"},
    "max_rounds": {"metavar": "N", "help": "truncate a game after this many rounds (default: 200)"},
    "hidden_money": {"action": argparse.BooleanOptionalAction, "help": "keep money secret"},
    "regions": {"help": "random (the default), draft, or names joined by commas"},
    "observation": {"help": "full (the default), or the paper's 671 numbers: paper"},
    "reward": {"help": "win (the default), paper or pytag"},
    "alpha": {"type": float, "help": "weight of powered cities in --reward paper (default: 0.4)"},
    "beta": {"type": float, "help": "weight of income in --reward paper (default: 0.6)"},
}
TABLE_FLAGS = ("rules", "board", "num_players", "bids", "max_rounds", "hidden_money", "regions")
LEARNING_FLAGS = ("observation", "reward", "alpha", "beta")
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


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise ValueError(f"{flag(name)} must be from {lowest:,} to {highest:,}, not {value:,}")


def check_new_file(out: Path) -> None:
    """Before long work, so that its result is not lost."""
    if os.path.lexists(out):
        raise ValueError(f"--out {out} exists already; choose a new file")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {out}: {out.parent} is not a folder that can be written to")


def add_count(parser: argparse.ArgumentParser, name: str, about: str, defaults: Any) -> None:
    """A whole number that is None unless it is given."""
    about = f"{about} (default: {defaults[name]:,})"
    parser.add_argument(flag(name), type=whole_number, metavar="N", help=about)


def add_game_flags(parser: argparse.ArgumentParser, names: tuple[str, ...] = TABLE_FLAGS) -> None:
    group = parser.add_argument_group("the game")
    for name in names:
        reads: dict[str, Any] = {"type": whole_number} if _GAME_FLAGS[name].get("metavar") else {}
        group.add_argument(flag(name), **reads | _GAME_FLAGS[name])


def game_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments for `make` that were given as flags."""
    options = {name: getattr(arguments, name, None) for name in _GAME_FLAGS}
    if options["regions"] is not None and arguments.regions.lower() not in ("random", "draft"):
        options["regions"] = arguments.regions.split(",")
    return {name: value for name, value in options.items() if value is not None}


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


def run(command: Callable[[], int]) -> int:
    """The exit status of `command`: 2 after bad input, 1 after a failure, 130 after Ctrl-C."""
    try:
        return command()
    except (ValueError, OSError, FloatingPointError, MemoryError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
