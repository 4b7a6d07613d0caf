"""`python -m agents.reproduce`: the study of a paper, with each of our figures beside its own."""

import argparse
import sys
from collections.abc import Collection
from typing import Any

import jax

from . import flags
from .commands import folder as folders
from .commands.choosing import name_of_game
from .core import cli
from .core.compiling import start_quickly
from .core.machine import num_cores
from .games import POWER_GRID, TICKET_TO_RIDE
from .search.mcts import MAX_BUDGET
from .study.power_grid import workers
from .study.power_grid.findings import Findings
from .study.power_grid.paper import PLAYERS
from .study.power_grid.plan import Study
from .study.ticket_to_ride.paper import LEARNERS

# By game: the paper's value, that of --quick, the lowest, the highest, and the help.
_COUNTS = {
    POWER_GRID: {
        "steps": (5_000_000, 16_000, 2, 10**12, "of training against random players"),
        "mcts_steps": (5_000_000, 4_000, 2, 10**12, "of training against MCTS"),
        "games": (1000, 64, 2, 20_000, "in a match without MCTS"),
        "mcts_games": (1000, 32, 2, 20_000, "in a match with MCTS"),
        "mcts_budget": (4000, 200, 2, MAX_BUDGET, "simulated moves for each decision of MCTS"),
    },
    TICKET_TO_RIDE: {
        "steps": (1_000_000, 10_000, 2, 10**12, "of each learner"),
        "games": (2000, 40, 2, 20_000, "in a match, for each seed"),
        "num_seeds": (3, 1, 1, 64, "runs of each learner, from --seed on"),
    },
}
_OTHER_FLAGS = {POWER_GRID: ("sweep", "players"), TICKET_TO_RIDE: ("learners",)}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("reproduce"),
        description="Trains the policies of a game's paper, plays its matches, and writes "
        "report.html. The defaults are the paper's. They take hours for Power Grid, and under 20 "
        "minutes on two cores for Ticket to Ride. With --resume, the games may change; for Power "
        "Grid also the steps and players, and --sweep may be added.",
    )
    flags.add_choice_of_game(parser)
    folders.add_flags(parser)
    add = parser.add_argument
    about = "a smoke run of every part: under ten minutes on two cores"
    add("--quick", action="store_true", default=None, help=about)
    for name in _COUNTS[POWER_GRID] | _COUNTS[TICKET_TO_RIDE]:
        own = {game: counts[name] for game, counts in _COUNTS.items() if name in counts}
        about = ". ".join(f"{game}: {c[-1]} (default: {c[0]:,})" for game, c in own.items())
        add(cli.flag(name), type=cli.whole_number, metavar="N", help=about)
    about = "add the paper's sweep of hyperparameters: 12 runs, each with a fifth of --steps"
    add("--sweep", action="store_true", default=None, help=f"{POWER_GRID}: {about}")
    about = f"{POWER_GRID}: table sizes (default: all)"
    add("--players", nargs="+", type=int, choices=PLAYERS, help=about)
    about = f"{TICKET_TO_RIDE}: two or more of {', '.join(LEARNERS)} (default: all)"
    add("--learners", nargs="+", choices=LEARNERS, metavar="NAME", help=about)
    about = "at once (default: the cores; 1 on a GPU)"
    add("--jobs", type=cli.whole_number, metavar="N", help=about)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _reproduce(options))


def _reproduce(options: argparse.Namespace) -> int:
    game = name_of_game(options.game or folders.game_to_resume(options))
    for other in _COUNTS.keys() - {game}:
        for name in (*_COUNTS[other], *_OTHER_FLAGS[other]):
            if getattr(options, name) is not None and name not in _COUNTS[game]:
                raise ValueError(f"{cli.flag(name)} belongs to the game {other}, not to {game}")
    jobs = options.jobs
    if jobs is None:
        jobs = num_cores() if jax.default_backend() == "cpu" else 1
    cli.check_range("jobs", jobs, 1, 4096)
    return (_power_grid if game == POWER_GRID else _ticket_to_ride)(options, jobs)


def _folder(
    game: str, options: argparse.Namespace, lists: dict[str, Any], may_change: Collection[str]
) -> folders.Folder:
    counts = {name: values[bool(options.quick)] for name, values in _COUNTS[game].items()}
    defaults = counts | {"quick": False} | lists
    folder = folders.Folder("reproduce", options, defaults, may_change, game)
    for name, (_, _, least, most, _) in _COUNTS[game].items():
        cli.check_range(name, folder.settings[name], least, most)
    return folder


def _power_grid(options: argparse.Namespace, jobs: int) -> int:
    may_change = "steps", "mcts_steps", "games", "mcts_games", "players"
    folder = _folder(POWER_GRID, options, {"players": list(PLAYERS)}, may_change)
    if options.sweep:  # saved only when it is on, so folders without it resume too
        folder.settings["sweep"] = True
    plan = Study(folder.path, folder.settings)
    plan.check_budgets(folder.before)
    with folder.in_use():
        cli.say(f"Working in {folder.path}. Each job compiles for about a minute first.")
        workers.train_all(plan, jobs)
        workers.play_all(plan, jobs)
        cli.say(f"Report: {Findings(plan).write_up().write(folder.path)}")
    return 0


def _ticket_to_ride(options: argparse.Namespace, jobs: int) -> int:
    from .study.ticket_to_ride import measures, plan, workers, write_up

    folder = _folder(TICKET_TO_RIDE, options, {"learners": list(LEARNERS)}, ("games",))
    study = plan.Study(folder.path, folder.settings)
    if len(study.learners) < 2:
        raise ValueError("--learners takes two or more, for the round robin")
    cli.check_range("seed", study.seeds[0], 0, cli.MAX_SEED + 1 - len(study.seeds))
    with folder.in_use():
        cli.say(f"Working in {folder.path}. Each learner compiles for some seconds first.")
        workers.train_all(study, jobs)
        workers.play_all(study)
        measured = measures.measure(study)
        report = write_up.write_up(study, measured).write(folder.path)
        if not folder.settings["quick"]:
            cli.say("\n".join(write_up.verdicts(measured)))
        cli.say(f"The small board is a reconstruction. Report: {report}")
    return 0


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
