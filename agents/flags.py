"""The flags that choose a game, and its options."""

import argparse
import tomllib
from typing import Any

from powergrid_jax.games import NAMES as GAMES
from powergrid_jax.games import POWER_GRID, TICKET_TO_RIDE

from .core import cli


def _figures(text: str) -> dict[str, Any]:
    """As in a board file, on one line."""
    try:
        return dict(tomllib.loads(f"figures = {{{text}}}")["figures"])
    except (tomllib.TOMLDecodeError, RecursionError):
        wanted = "start_money=80,house_costs=[5,10,15]"
        raise argparse.ArgumentTypeError(f"expected the like of {wanted}, not {text!r}") from None


# The arguments of `powergrid_jax.make`.
_COUNT = {"type": cli.whole_number, "metavar": "N"}
_SWITCH = {"action": argparse.BooleanOptionalAction}
_FLAGS: dict[str, dict[str, Any]] = {
    "rules": {"help": "paper (the default), classic or recharged"},
    "board": {"help": "a name or a board file (default: north-america for paper, else usa)"},
    "num_players": {**_COUNT, "help": "3 to 6 for paper, else 2 to 6"},
    "bids": {"help": "increment (the default), or under the printed rules any"},
    "max_rounds": {**_COUNT, "help": "truncate a game after this many rounds (default: 200)"},
    "hidden_money": {**_SWITCH, "help": "keep money secret"},
    "regions": {"help": "random (the default), draft, or names joined by commas"},
    "figures": {"type": _figures, "help": "changed figures, as in start_money=80,end_cities=10"},
    "observation": {"help": "full (the default), or the paper's 671 numbers: paper"},
    "reward": {"help": "win (the default), paper or pytag"},
    "alpha": {"type": float, "help": "weight of powered cities in --reward paper (default: 0.4)"},
    "beta": {"type": float, "help": "weight of income in --reward paper (default: 0.6)"},
}
LEARNING_FLAGS = ("observation", "reward", "alpha", "beta")
TABLE_FLAGS = tuple(name for name in _FLAGS if name not in LEARNING_FLAGS)

# Those of `ticket_to_ride.make`. The ones that both games have are read alike.
_SECOND_GAME: dict[str, dict[str, Any]] = {
    "rules": {"help": "paper (the default), engine or printed"},
    "board": {"help": "small (the default), usa or a board file"},
    "num_players": {"help": "2 (the default), or up to 5 on usa"},
    "observation": {"help": "full (the default) or paper"},
    "reward": {"help": "win (the default) or paper"},
    "endless_piles": {**_SWITCH, "help": "replace a pile that has run out by a new one"},
    "tickets_dealt": {**_COUNT, "help": "the size of an offer"},
    "tickets_kept_at_start": {**_COUNT, "help": "the fewest to keep of the first offer"},
    "return_tickets": {**_SWITCH, "help": "put tickets that are not kept under the pile"},
    "three_wilds": {**_SWITCH, "help": "clear the row when three of its cards are wild"},
    "own_both_twins": {**_SWITCH, "help": "from four players up, allow one both halves of a route"},
    "end_cars": {**_COUNT, "help": "the end comes when a player has this many cars or fewer"},
    "last_round": {**_SWITCH, "help": "everyone then has one more turn"},
    "longest_bonus": {**_COUNT, "help": "points for the longest line"},
    "tie_breaks": {**_SWITCH, "help": "separate equal scores by done tickets, then by the bonus"},
    "max_turns": {**_COUNT, "help": "end and score a game after this many turns"},
}
_BY_GAME = {POWER_GRID: _FLAGS, TICKET_TO_RIDE: _SECOND_GAME}


def table_flags(game: str) -> tuple[str, ...]:
    return tuple(name for name in _BY_GAME[game] if name not in LEARNING_FLAGS)


def add_game_flags(parser: argparse.ArgumentParser, names: tuple[str, ...] = TABLE_FLAGS) -> None:
    """For a command that has only Power Grid."""
    group = parser.add_argument_group("the game")
    for name in names:
        group.add_argument(cli.flag(name), **_FLAGS[name])


def add_choice_of_game(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--game", metavar="NAME", help=f"{GAMES[0]} (the default) or {GAMES[1]}")


def add_flags_of_all_games(parser: argparse.ArgumentParser, learning: bool = False) -> None:
    add_choice_of_game(parser)
    shared = parser.add_argument_group("either game")
    own = {game: parser.add_argument_group(f"only {game}") for game in GAMES}
    for name, reading in (_SECOND_GAME | _FLAGS).items():
        if learning or name not in LEARNING_FLAGS:
            helps = {game: flags[name]["help"] for game, flags in _BY_GAME.items() if name in flags}
            if len(helps) == 1:
                own[next(iter(helps))].add_argument(cli.flag(name), **reading)
            else:
                about = ". ".join(f"{game}: {text}" for game, text in helps.items())
                shared.add_argument(cli.flag(name), **reading).help = about


def game_options(arguments: argparse.Namespace, game: str = POWER_GRID) -> dict[str, Any]:
    """The arguments for the game's `make` that were given as flags. Another game's are refused."""
    options = {}
    for owner, flags in _BY_GAME.items():
        for name in flags:
            if (value := getattr(arguments, name, None)) is None:
                continue
            if name not in _BY_GAME[game]:
                raise ValueError(f"{cli.flag(name)} belongs to the game {owner}, not to {game}")
            options[name] = value
    if options.get("regions", "random").lower() not in ("random", "draft"):
        options["regions"] = arguments.regions.split(",")
    return options
