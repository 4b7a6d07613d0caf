"""The console command `powergrid`, which runs every `python -m` command."""

import argparse
import os
import runpy
import sys

import powergrid_jax

_AGENTS = "powergrid_jax.agents"
# The module, what goes before the user's arguments, and the help.
COMMANDS: dict[str, tuple[str, list[str], str]] = {
    "ppo": (f"{_AGENTS}.ppo", [], "train a policy"),
    "suite": (f"{_AGENTS}.suite", [], "run a benchmark task, and report it beside the baselines"),
    "evaluate": (f"{_AGENTS}.evaluate", [], "play a line-up, and report win rates"),
    "tournament": (f"{_AGENTS}.tournament", [], "rank agents in a round robin or the WBC's format"),
    "analyze": (f"{_AGENTS}.analyze", [], "report how agents play"),
    "reproduce": (f"{_AGENTS}.reproduce", [], "run the paper's study"),
    "play": (f"{_AGENTS}.play", [], "play against agents in a browser"),
    "advise": (
        f"{_AGENTS}.commands.advise",
        [],
        "give the best moves in a position, and their chances",
    ),
    "planning": (f"{_AGENTS}.planning", [], "solve a game for one player"),
    "tune": (f"{_AGENTS}.scripted.tune", [], "tune the expert's weights"),
    "replay": ("powergrid_jax", ["replay"], "check saved games"),
    "view": ("powergrid_jax", ["view"], "turn a saved game into a page or a picture"),
    "benchmark": ("benchmarks.steps_per_second", [], "measure moves per second"),
    "benchmark-advice": ("benchmarks.advice", [], "check that the chances of advise come true"),
    "benchmark-algorithms": ("benchmarks.algorithms", [], "measure what your own algorithm costs"),
    "benchmark-breakdown": ("benchmarks.breakdown", [], "profile a move"),
    "benchmark-chart": ("benchmarks.chart", [], "draw the benchmark's results"),
    "benchmark-compare": ("benchmarks.compare", [], "compare two of its result files"),
    "benchmark-starts": ("benchmarks.starts", [], "count the kernels that a GPU would start"),
    "benchmark-gymnasium": ("benchmarks.gymnasium_steps", [], "measure the Gymnasium adapter"),
    "benchmark-search": ("benchmarks.search", [], "measure what the search wins and costs"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="powergrid", description="Power Grid for reinforcement-learning research."
    )
    parser.add_argument("--version", action="version", version=powergrid_jax.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, _, about) in COMMANDS.items():
        commands.add_parser(name, help=about)
    module, first, _ = COMMANDS[parser.parse_args(sys.argv[1:2]).command]
    sys.argv[1:2] = first
    sys.path.append(os.getcwd())  # for the user's module:name, as under `python -m`
    runpy.run_module(module, run_name="__main__")
