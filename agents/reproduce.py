"""`python -m agents.reproduce`: the study of a paper, with each of our figures beside its own."""

import argparse
import sys

import jax

from . import flags
from .commands.choosing import name_of_game
from .commands.folder import Folder, add_folder_flags, game_to_resume
from .core import cli
from .core.compiling import start_quickly
from .core.machine import num_cores
from .core.settings import flag_for
from .games import GAMES
from .study import runner

_FLAGS = {game: runner.study_of(game).schema.flags() for game in GAMES}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("reproduce"),
        description="Trains the policies of a game's paper, plays its matches, and writes "
        "report.html. The defaults are the paper's. They take hours for Power Grid, and under 20 "
        "minutes on two cores for Ticket to Ride. With --resume, the games may change; for Power "
        "Grid also the steps and players, and --sweep may be added.",
    )
    add_folder_flags(parser)
    flags.add_flags_by_game(parser, _FLAGS)
    parser.add_argument("--jobs", **flag_for(int, "at once (default: the cores; 1 on a GPU)"))
    options = parser.parse_args(arguments)
    return cli.run(lambda: _reproduce(options))


def _reproduce(options: argparse.Namespace) -> int:
    game = name_of_game(options.game or game_to_resume(options))
    flags.given_for(game, options, _FLAGS)  # which refuses those of another game
    usual = num_cores() if jax.default_backend() == "cpu" else 1
    jobs = cli.checked_count("jobs", usual if options.jobs is None else options.jobs, 1, 4096)
    kind = runner.study_of(game)
    folder = Folder("reproduce", options, kind.schema, game)
    study = kind(folder.path, folder.settings)
    study.check(folder.before)
    with folder.in_use():
        cli.say(f"Working in {folder.path}. Each job compiles for up to a minute first.")
        runner.train_all(study, jobs)
        runner.play_all(study, jobs)
        cli.say(runner.publish(study))
    return 0


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
