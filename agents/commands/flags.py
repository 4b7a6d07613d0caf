"""The flags that choose a game of Power Grid."""

import argparse
import tomllib
from typing import Any

from ..core import cli


def _figures(text: str) -> dict[str, Any]:
    """As in a board file, on one line."""
    try:
        return dict(tomllib.loads(f"figures = {{{text}}}")["figures"])
    except (tomllib.TOMLDecodeError, RecursionError):
        wanted = "start_money=80,house_costs=[5,10,15]"
        raise argparse.ArgumentTypeError(f"expected the like of {wanted}, not {text!r}") from None


# The arguments of `powergrid_jax.make`.
_COUNT = {"type": cli.whole_number, "metavar": "N"}
_FLAGS: dict[str, dict[str, Any]] = {
    "rules": {"help": "paper (the default), classic or recharged"},
    "board": {"help": "a name or a board file (default: north-america for paper, else usa)"},
    "num_players": {**_COUNT, "help": "3 to 6 for paper, else 2 to 6"},
    "bids": {"help": "increment (the default), or under the printed rules any"},
    "max_rounds": {**_COUNT, "help": "truncate a game after this many rounds (default: 200)"},
    "hidden_money": {"action": argparse.BooleanOptionalAction, "help": "keep money secret"},
    "regions": {"help": "random (the default), draft, or names joined by commas"},
    "figures": {"type": _figures, "help": "changed figures, as in start_money=80,end_cities=10"},
    "observation": {"help": "full (the default), or the paper's 671 numbers: paper"},
    "reward": {"help": "win (the default), paper or pytag"},
    "alpha": {"type": float, "help": "weight of powered cities in --reward paper (default: 0.4)"},
    "beta": {"type": float, "help": "weight of income in --reward paper (default: 0.6)"},
}
LEARNING_FLAGS = ("observation", "reward", "alpha", "beta")
TABLE_FLAGS = tuple(name for name in _FLAGS if name not in LEARNING_FLAGS)


def add_game_flags(parser: argparse.ArgumentParser, names: tuple[str, ...] = TABLE_FLAGS) -> None:
    group = parser.add_argument_group("the game")
    for name in names:
        group.add_argument(cli.flag(name), **_FLAGS[name])


def game_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments for `make` that were given as flags."""
    options = {name: getattr(arguments, name, None) for name in _FLAGS}
    if options["regions"] is not None and arguments.regions.lower() not in ("random", "draft"):
        options["regions"] = arguments.regions.split(",")
    return {name: value for name, value in options.items() if value is not None}
