"""Tunes the expert's weights by play against variants of itself and the simple scripts.

Ctrl-C stops the search and writes the weights that it has reached.
"""

import argparse
import sys
from collections.abc import Sequence

import numpy as np

import powergrid_jax as pg
from powergrid_jax._io.files import as_path, write_atomically

from .. import flags as game_flags
from ..core import cli
from ..core.compiling import start_quickly
from ..core.progress import progress_bar
from ..core.settings import Settings, add_flags, setting
from . import expert_params, weights
from .search import Search

_LAST_STEP = 0.1  # of the first. Long steps travel, and short ones average out the luck.


class TuningSettings(Settings, frozen=True):
    start: str = setting("", "a weights file (default: the shipped one)")
    untuned: bool = setting(False, "reset the weights of these rules first")
    generations: int = setting(100, "steps", 1, 1_000_000)
    games: int = setting(1024, "in each generation", 4, 65_536)
    step_size: float = setting(25.0, "at first", 0, 1000)
    seed: int = setting(0, "of games and noise", 0, cli.MAX_SEED)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog=cli.command("scripted.tune"), description=__doc__)
    parser.add_argument("--out", required=True, metavar="FILE", help="the new weights file")
    add_flags(parser, TuningSettings.flags())
    game_flags.add_game_flags(parser)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _tune(options, TuningSettings(**TuningSettings.given_in(options))))


def _tune(options: argparse.Namespace, settings: TuningSettings) -> int:
    out = as_path(options.out)
    cli.check_new_file(out)
    env = pg.make(**game_flags.game_options(options))
    family, tuned = weights.family(env), weights.read(settings.start)

    start = expert_params.untuned() if settings.untuned else tuned[family]
    steps = np.linspace(1, _LAST_STEP, settings.generations) * settings.step_size
    done, status = 0, 0
    bar = progress_bar(len(steps), "generation", postfix="compiling")
    with bar, cli.on_stop():
        search = Search(env, start, settings.games, settings.seed)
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
