"""`python -m benchmarks.gymnasium_steps`: learner steps per second through Gymnasium."""

import argparse
import json
import sys
import time
from typing import Any

import jax
import numpy as np
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.flags import add_game_flags, game_options, table_flags
from powergrid_jax.agents.loading import load

import powergrid_jax as pg
from benchmarks.measure import use_one_core

ENV_ID = "powergrid_jax.interop.gymnasium:PowerGrid-v0"
# A random learner has about 170 steps in a game. After this many the games have drifted apart.
WARM_UP_STEPS = 400
SPELLS = 5


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.gymnasium_steps",
        description="Times `step` and `reset` on one core, or on a GPU, for a learner that plays "
        "at random. Its own choosing is not timed. Leave the machine idle meanwhile.",
    )
    add = parser.add_argument
    add("--num-envs", nargs="+", type=cli.whole_number, default=[1, 8, 1024], metavar="N",
        help="1 is the single environment, and more a vector one (default: 1 8 1024)")  # fmt: skip
    add("--opponents", nargs="+", default=[], metavar="AGENT",
        help="one for all other seats, or one for each (default: random players)")  # fmt: skip
    add("--seconds", type=float, default=10, metavar="X", help="for each size (default: 10)")
    add("--json", action="store_true", help="print a line of JSON for each size")
    add_game_flags(parser, (*table_flags(), "observation"))
    options = parser.parse_args(arguments)
    return cli.run(lambda: _benchmark(options))


def _benchmark(options: argparse.Namespace) -> int:
    try:
        import powergrid_jax.interop.gymnasium  # noqa: F401
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None
    cli.check_range("seconds", options.seconds, 0.001, 3600)
    for size in options.num_envs:
        cli.check_range("num_envs", size, 1, 1 << 20)
    game = pg.make(**game_options(options))
    loaded = {name: load(name, game) for name in options.opponents}
    settings = game.settings | {"opponents": [loaded[name] for name in options.opponents] or None}

    columns = "{:>7} {:>16} {:>13}".format
    if not options.json:
        print(
            f"{settings['rules']} on {game.board_name}, {game.num_players} players, against "
            f"{' '.join(options.opponents) or 'random'}, on {jax.devices()[0].device_kind}\n"
            + columns("games", "learner steps/s", "first reset s")
        )
    for size in options.num_envs:
        row = measure(settings, size, options.seconds)
        line = columns(f"{size:,}", f"{row['steps_per_second']:,}", row["first_reset_seconds"])
        print(json.dumps(row) if options.json else line, flush=True)
    return 0


def measure(settings: dict[str, Any], size: int, seconds: float) -> dict[str, Any]:
    """The rate is that of the fastest of a few spells, as in `steps_per_second`."""
    learner = Learner(settings, size)
    first_reset = learner.seconds
    for _ in range(WARM_UP_STEPS):
        learner.step()
    rates = []
    for _ in range(SPELLS):
        learner.steps, learner.seconds = 0, 0.0
        while learner.seconds < seconds / SPELLS:
            learner.step()
        rates.append(learner.steps / learner.seconds)
    return {
        "games": size,
        "steps_per_second": round(max(rates)),
        "first_reset_seconds": round(first_reset, 1),
    }


class Learner:
    """Plays at random, and counts its steps and the seconds spent in the environment."""

    def __init__(self, settings: dict[str, Any], size: int) -> None:
        import gymnasium

        self._single = size == 1
        self._env: Any = (
            gymnasium.make(ENV_ID, **settings)
            if self._single
            else gymnasium.make_vec(ENV_ID, size, **settings)
        )
        self._generator = np.random.default_rng(0)
        self._over = np.zeros(size, bool)
        self.steps, self.seconds = 0, 0.0
        _, self._info = self._timed(self._env.reset, seed=0)

    def step(self) -> None:
        """The step in which a game restarts takes time, but does not count."""
        self.steps += int((~self._over).sum())
        if self._single and self._over.all():
            _, self._info = self._timed(self._env.reset)
            self._over = np.zeros(1, bool)
            return
        masks = self._info["action_mask"]
        actions = (self._generator.random(masks.shape, np.float32) + masks).argmax(axis=-1)
        _, _, terminated, truncated, self._info = self._timed(self._env.step, actions)
        self._over = np.atleast_1d(terminated | truncated)

    def _timed(self, call: Any, *arguments: Any, **keywords: Any) -> Any:
        started = time.perf_counter()
        result = call(*arguments, **keywords)
        self.seconds += time.perf_counter() - started
        return result


if __name__ == "__main__":
    use_one_core()
    sys.exit(main())
