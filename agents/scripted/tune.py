"""Tunes the expert's weights by play against variants of itself and the simple scripts.

Ctrl-C stops the search and writes the weights that it has reached.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import powergrid_jax as pg
from powergrid_jax._io.files import as_path, write_atomically

from .. import flags as game_flags
from ..core import cli
from ..core.compiling import start_quickly
from ..core.progress import progress_bar
from . import expert_params, weights
from .search import Search

_LAST_STEP = 0.1  # of the first. Long steps travel, and short ones average out the luck.


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return cli.run(lambda: _tune(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=cli.command("scripted.tune"), description=__doc__)
    add, count = parser.add_argument, cli.whole_number
    add("--out", type=Path, required=True, metavar="FILE", help="the new weights file")
    add("--start", default="", metavar="FILE", help="a weights file (default: the shipped one)")
    add("--untuned", action="store_true", help="reset the weights of these rules first")
    add("--generations", type=count, default=100, metavar="N", help="steps (default: 100)")
    add("--games", type=count, default=1024, metavar="N", help="per generation (default: 1024)")
    add("--step-size", type=float, default=25.0, metavar="X", help="at first (default: 25)")
    add("--seed", type=count, default=0, metavar="N", help="of games and noise (default: 0)")
    game_flags.add_game_flags(parser)
    return parser


def _tune(options: argparse.Namespace) -> int:
    cli.check_range("generations", options.generations, 1, 1_000_000)
    cli.check_range("games", options.games, 4, 65_536)
    cli.check_range("step_size", options.step_size, 0, 1000)
    cli.check_range("seed", options.seed, 0, cli.MAX_SEED)
    out = as_path(options.out)
    cli.check_new_file(out)
    env = pg.make(**game_flags.game_options(options))
    family, tuned = weights.family(env), weights.read(options.start)

    start = expert_params.untuned() if options.untuned else tuned[family]
    steps = np.linspace(1, _LAST_STEP, options.generations) * options.step_size
    done, status = 0, 0
    bar = progress_bar(len(steps), "generation", postfix="compiling")
    with bar, cli.on_stop():
        search = Search(env, start, options.games, options.seed)
        try:
            for step in steps:
                report = search.generation(step)
                done += 1
                bar.set_postfix_str(
                    f"{report.rounds:.1f} rounds, wins {report.wins:.0%} against scripts", False
                )
                bar.update()
        except KeyboardInterrupt:
            if not done:
                raise
            status = 130

    write_atomically(out, weights.encode(tuned | {family: search.weights}), overwrite=False)
    cli.say(f"wrote {out}: the {family} weights after {done} of {len(steps)} generations")
    return status


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
