"""`python -m agents.tournament`: ranks agents in a round robin, or in the format of the WBC."""

import argparse
import sys

from . import flags
from .arena.names import labels
from .commands import folder, wbc
from .commands.choosing import folder_for, game_of
from .core import cli
from .core.compiling import start_quickly
from .core.settings import add_flags, setting
from .matches import plan_round_robin


class RoundRobinSettings(folder.WithAgents, frozen=True):
    games: int = setting(200, "for each line-up, rounded up to whole turns of the seats")
    save_games: int = setting(0, "of each line-up, for the viewer")


_FORMATS: dict[str, tuple[type[folder.WithAgents], str]] = {
    "round-robin": (
        RoundRobinSettings,
        "each agent, alone, against a table of each other one; gives win rates and ratings",
    ),
    "wbc": (
        wbc.WbcSettings,
        "the 2019 World Boardgaming Championships: three heats, five semifinals and a final",
    ),
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog=cli.command("tournament"),
        description="Ranks agents, and leaves tables, figures and report.html in a folder.",
    )
    formats = parser.add_subparsers(required=True, metavar="FORMAT")
    parsers = {}
    for name, (schema, about) in _FORMATS.items():
        own = parsers[name] = formats.add_parser(name, help=about, description=about)
        about = "a name, a run's folder or module:name"
        own.add_argument("agents", nargs="*", metavar="AGENT", help=about)
        folder.add_folder_flags(own)
        add_flags(own, schema.flags())
    flags.add_flags_of_all_games(parsers["round-robin"])
    if not arguments or arguments[0] not in parsers:
        parser.parse_args(arguments[:1])  # exits, with help or an error
    name = arguments[0]
    options = parsers[name].parse_intermixed_args(arguments[1:])
    if name == "wbc":
        return cli.run(lambda: wbc.run(folder.Folder(name, options, wbc.WbcSettings)))
    return cli.run(lambda: _hold_round_robin(folder_for(name, options, RoundRobinSettings)))


def _hold_round_robin(work: folder.Folder) -> int:
    settings = work.settings
    entrants = dict(zip(labels(settings["agents"]), work.agents, strict=True))
    env = game_of(work, settings.get("num_players"))
    plan = plan_round_robin(env, entrants, settings["games"], settings["seed"])
    to_save = plan.games_to_save(settings["save_games"])
    with work.in_use():
        cli.say(f"{plan.play(work.path, to_save)}\nReport: {work.path / 'report.html'}")
    return 0


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
