"""The flags that choose a game. Its options are the arguments of its `make`."""

import argparse
import functools
import inspect
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

import docstring_parser

from powergrid_jax import games
from powergrid_jax.games import NAMES as GAMES
from powergrid_jax.games import POWER_GRID

from .core import cli
from .core.settings import Flags, add_flags, flag_for

LEARNING_FLAGS = ("observation", "reward", "alpha", "beta")


def _figures(text: str) -> dict[str, Any]:
    """As in a board file, on one line."""
    try:
        return dict(tomllib.loads(f"figures = {{{text}}}")["figures"])
    except (tomllib.TOMLDecodeError, RecursionError):
        wanted = "start_money=80,house_costs=[5,10,15]"
        raise argparse.ArgumentTypeError(f"expected the like of {wanted}, not {text!r}") from None


# These are typed in another form than Python's.
_TYPED: Flags = {
    "board": {"help": "a built-in board's name, or a board file (default: the rules' own)"},
    "regions": {"help": "random (the default), draft, or names joined by commas"},
    "figures": {"type": _figures, "help": "changed figures, as in start_money=80,end_cities=10"},
}


@functools.cache
def game_flags(game: str) -> Flags:
    """From the signature and the docstring of `make`, and of the class of any `**options`."""

    def of(function: Any, with_defaults: bool) -> Flags:
        described = docstring_parser.parse(function.__doc__ or "").params
        texts = {p.arg_name: " ".join(str(p.description).split()).rstrip(".") for p in described}
        return {
            name: _TYPED.get(name)
            or flag_for(p.annotation, texts.get(name, ""), p.default if with_defaults else None)
            for name, p in inspect.signature(function).parameters.items()
            if p.kind is not p.VAR_KEYWORD
        }

    env = games.module(game, "env")
    return of(env.make, True) | (of(env.Options, False) if hasattr(env, "Options") else {})


def table_flags(game: str = POWER_GRID) -> tuple[str, ...]:
    return tuple(name for name in game_flags(game) if name not in LEARNING_FLAGS)


def add_game_flags(parser: argparse.ArgumentParser, names: Collection[str] = ()) -> None:
    """For a command that has only Power Grid."""
    flags = {name: game_flags(POWER_GRID)[name] for name in names or table_flags()}
    add_flags(parser.add_argument_group("the game"), flags)


def add_flags_by_game(parser: argparse.ArgumentParser, by_game: Mapping[str, Flags]) -> None:
    """`--game`, and the flags of each. Those that several games have are read alike."""
    parser.add_argument("--game", metavar="NAME", help=f"{GAMES[0]} (the default) or {GAMES[1]}")
    shared = parser.add_argument_group("either game")
    own = {game: parser.add_argument_group(f"only {game}") for game in by_game}
    for name, reading in {n: r for flags in by_game.values() for n, r in flags.items()}.items():
        helps = {game: flags[name]["help"] for game, flags in by_game.items() if name in flags}
        if len(set(helps.values())) > 1:
            reading = reading | {"help": ". ".join(map(": ".join, helps.items()))}
        add_flags(shared if len(helps) > 1 else own[next(iter(helps))], {name: reading})


def add_flags_of_all_games(parser: argparse.ArgumentParser, learning: bool = False) -> None:
    names = {game: game_flags(game) if learning else table_flags(game) for game in GAMES}
    add_flags_by_game(parser, {g: {n: game_flags(g)[n] for n in names[g]} for g in GAMES})


def given_for(game: str, options: Any, by_game: Mapping[str, Flags]) -> dict[str, Any]:
    """The flags of this game that were given. Another game's are refused."""
    given = {}
    for owner, flags in by_game.items():
        for name in flags:
            if (value := getattr(options, name, None)) is None:
                continue
            if name not in by_game[game]:
                raise ValueError(f"{cli.flag(name)} belongs to the game {owner}, not to {game}")
            given[name] = value
    return given


def game_options(options: argparse.Namespace, game: str = POWER_GRID) -> dict[str, Any]:
    """The arguments for the game's `make` that were given as flags."""
    given = given_for(game, options, {name: game_flags(name) for name in GAMES})
    if given.get("regions", "random").lower() not in ("random", "draft"):
        given["regions"] = options.regions.split(",")
    return given
