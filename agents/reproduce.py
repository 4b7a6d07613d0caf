"""`python -m agents.reproduce`: the paper's study, with each figure beside the paper's."""

import argparse
import os
import sys

import jax

from .commands import folder as folders
from .core import cli
from .core.compiling import start_quickly
from .core.machine import num_cores
from .search.mcts import MAX_BUDGET
from .study import workers
from .study.findings import Findings
from .study.paper import PLAYERS
from .study.plan import Plan

# The paper's value, that of --quick, the limit, and the help.
_COUNTS = {
    "steps": (5_000_000, 16_000, 10**12, "of training against random players"),
    "mcts_steps": (5_000_000, 4_000, 10**12, "of training against MCTS"),
    "games": (1000, 64, 20_000, "in a match without MCTS"),
    "mcts_games": (1000, 32, 20_000, "in a match with MCTS"),
    "mcts_budget": (4000, 200, MAX_BUDGET, "simulated moves for each decision of MCTS"),
}
_MAY_CHANGE = ("steps", "mcts_steps", "games", "mcts_games", "players")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("reproduce"),
        description="Trains the paper's policies, plays its matches, and writes report.html. The "
        "defaults are the paper's, and take hours. With --resume, the steps, games and players may "
        "change, and --sweep may be added.",
    )
    folders.add_flags(parser)
    add = parser.add_argument
    add(
        "--quick",
        action="store_true",
        default=None,
        help="a smoke run of every part: under ten minutes on two cores",
    )
    for name, (paper, _, _, about) in _COUNTS.items():
        cli.add_count(parser, name, about, {name: paper})
    about = "add the paper's sweep of hyperparameters: 12 runs, each with a fifth of --steps"
    add("--sweep", action="store_true", help=about)
    add("--players", nargs="+", type=int, choices=PLAYERS, help="table sizes (default: all)")
    add(
        "--jobs",
        type=cli.whole_number,
        metavar="N",
        help="at once (default: the cores; 1 on a GPU)",
    )
    options = parser.parse_args(arguments)
    return cli.run(lambda: _reproduce(options))


def _reproduce(options: argparse.Namespace) -> int:
    counts = {name: values[bool(options.quick)] for name, values in _COUNTS.items()}
    defaults = counts | {"quick": False, "players": list(PLAYERS)}
    folder = folders.Folder("reproduce", options, defaults, _MAY_CHANGE)
    if options.sweep:  # saved only when it is on, so folders without it resume too
        folder.settings["sweep"] = True
    for name, (_, _, most, _) in _COUNTS.items():
        cli.check_range(name, folder.settings[name], 2, most)
    jobs = options.jobs
    if jobs is None:
        jobs = num_cores() if jax.default_backend() == "cpu" else 1
    cli.check_range("jobs", jobs, 1, 4096)

    plan = Plan(folder.path, folder.settings)
    plan.check_budgets(folder.before)
    with folder.in_use():
        cli.say(f"Working in {folder.path}. Each job compiles for about a minute first.")
        workers.train_all(plan, jobs)
        workers.play_all(plan, jobs)
        cli.say(f"Report: {Findings(plan).write_up().write(folder.path)}")
    return 0


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the jobs share any GPU
    start_quickly()
    sys.exit(main())
