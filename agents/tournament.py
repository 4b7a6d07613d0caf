"""`python -m agents.tournament`: ranks agents in a round robin, or in the format of the WBC."""

import argparse
import sys
from typing import Any

from . import flags
from .arena.names import labels
from .commands import folder, wbc
from .commands.choosing import folder_for, game_of
from .core import cli
from .core.compiling import start_quickly
from .matches import plan_round_robin

ROUND_ROBIN = {"agents": [], "games": 200, "save_games": 0}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog=cli.command("tournament"),
        description="Ranks agents, and leaves tables, figures and report.html in a folder.",
    )
    formats = parser.add_subparsers(required=True, metavar="FORMAT")
    parsers = {"round-robin": _round_robin(formats), "wbc": _wbc(formats)}
    if not arguments or arguments[0] not in parsers:
        parser.parse_args(arguments[:1])  # exits, with help or an error
    name = arguments[0]
    options = parsers[name].parse_intermixed_args(arguments[1:])
    if name == "wbc":
        return cli.run(lambda: wbc.run(folder.Folder(name, options, wbc.DEFAULTS)))
    return cli.run(lambda: _hold_round_robin(folder_for(name, options, ROUND_ROBIN)))


def _hold_round_robin(work: folder.Folder) -> int:
    settings = work.settings
    entrants = dict(zip(labels(settings["agents"]), work.agents, strict=True))
    env = game_of(work, settings["num_players"])
    plan = plan_round_robin(env, entrants, settings["games"], settings["seed"])
    to_save = plan.games_to_save(settings["save_games"])
    with work.in_use():
        cli.say(f"{plan.play(work.path, to_save)}\nReport: {work.path / 'report.html'}")
    return 0


def _format(formats: Any, name: str, about: str) -> argparse.ArgumentParser:
    parser = formats.add_parser(name, help=about, description=about)
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help="a name, a run's folder or module:name"
    )
    folder.add_flags(parser)
    return parser


def _round_robin(formats: Any) -> argparse.ArgumentParser:
    about = "each agent, alone, against a table of each other one; gives win rates and ratings"
    parser = _format(formats, "round-robin", about)
    cli.add_count(
        parser,
        "games",
        "for each line-up, rounded up to whole turns of the seats",
        ROUND_ROBIN,
    )
    cli.add_count(parser, "save_games", "of each line-up, for the viewer", ROUND_ROBIN)
    flags.add_flags_of_all_games(parser)
    return parser


def _wbc(formats: Any) -> argparse.ArgumentParser:
    about = "the 2019 World Boardgaming Championships: three heats, five semifinals and a final"
    parser = _format(formats, "wbc", about)
    cli.add_count(parser, "copies", "entries of each agent; the field must have 20", wbc.DEFAULTS)
    parser.add_argument("--rules", help="classic (the default) or recharged")
    about = "the maps that entrants choose in the heats: a CSV file, or random to draw them"
    parser.add_argument("--choices", metavar="FILE", help=about)
    about = "for all in the heats who get no chosen map: a name or a board file (default: usa)"
    parser.add_argument("--board", help=about)
    cli.add_count(parser, "max_rounds", "after which a game is adjudicated", wbc.DEFAULTS)
    return parser


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
