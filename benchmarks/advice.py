"""`python -m benchmarks.advice`: whether the chances of `agents.advise` come true, and their cost.

Each position comes from another game of the champion against itself. After each move that was
given a chance, that very game goes on, with its real pile and the champion's likeliest moves.
"""

import argparse
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from powergrid_jax.agents.advising import advise
from powergrid_jax.agents.arena.intervals import wilson
from powergrid_jax.agents.arena.report import Share, as_text
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.core.compiling import compiler_options, start_quickly
from powergrid_jax.agents.core.progress import progress_bar
from powergrid_jax.agents.flags import add_game_flags, game_options
from powergrid_jax.agents.loading import load

import powergrid_jax as pg
from powergrid_jax.core.chance import stacked

_GAMES = 256  # that are played at once
_BINS = 5


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.advice", description=__doc__)
    add, count = parser.add_argument, cli.whole_number
    add("--positions", type=count, default=500, metavar="N", help="(default: 500)")
    add("--playouts", type=count, metavar="N", help="for each (default: that of advise)")
    add("--seed", type=count, default=0, metavar="N", help="(default: 0)")
    add_game_flags(parser)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _measure(options))


def _measure(options: argparse.Namespace) -> int:
    env = pg.make(**game_options(options))
    count = cli.checked_count("positions", options.positions, 1, 100_000)
    champion, generator = load("champion", env), np.random.default_rng(options.seed)

    @jax.jit(compiler_options=compiler_options())
    def play(states: pg.State, decisions: jax.Array) -> Any:
        """Stops each game at a decision, after so many others. Also says how many are left."""

        def move(state: pg.State, left: jax.Array) -> Any:
            decides = state.num_legal_actions > 1
            action = jnp.where(decides & (left == 0), -1, champion(jax.random.key(0), state))
            return env.step(state, action), left - (decides & (left > 0))

        def goes_on(both: Any) -> jax.Array:
            states, left = both
            waits = (left == 0) & (states.num_legal_actions > 1)
            return ~(waits | states.terminated | states.truncated).all()

        return jax.lax.while_loop(goes_on, lambda b: jax.vmap(move)(*b), (states, decisions))

    def play_all(states: list[Any], decisions: Any) -> list[Any]:
        played = []
        for first in range(0, len(states), _GAMES):
            some = np.resize(np.arange(len(states))[first : first + _GAMES], _GAMES)
            batch = stacked([states[n] for n in some])
            both = jax.device_get(play(batch, np.broadcast_to(decisions, len(states))[some]))
            played += [jax.tree.map(lambda leaf, n=n: leaf[n], both) for n in range(_GAMES)]
        return played[: len(states)]

    firsts = list(map(env.init, jax.random.split(jax.random.key(options.seed), count)))
    endless = np.int32(1 << 30)
    lengths = [endless - left for _, left in play_all(firsts, endless)]
    positions = [own for own, _ in play_all(firsts, generator.integers(lengths, dtype=np.int32))]

    advise(env, positions[0], playouts=1)  # which compiles
    tried, seconds = [], []
    with progress_bar(count, "position") as bar:
        for number, state in enumerate(positions):
            started = time.process_time()
            chances = advise(env, state, playouts=options.playouts).win_chance
            seconds.append(time.process_time() - started)
            tried += [(number, action, chances[action]) for action in np.flatnonzero(chances >= 0)]
            bar.update()
    ends = play_all(
        [env.step(positions[number], int(action)) for number, action, _ in tried], endless
    )
    movers = [positions[number].current_player for number, *_ in tried]
    wins = [e.winners[m] / max(e.winners.sum(), 1) for (e, _), m in zip(ends, movers, strict=True)]
    cli.say(as_text(_by_chance(np.array(tried), np.array(wins))))
    cli.say(
        f"Core-seconds for one position: {np.mean(seconds):.1f}, and at most {max(seconds):.1f}"
    )
    return 0


def _by_chance(tried: np.ndarray, wins: np.ndarray) -> list[dict[str, Any]]:
    """The moves of one position share its luck, so an interval counts the positions alone."""
    numbers, _, chances = tried.T
    bins, rows = np.minimum(chances * _BINS, _BINS - 1).astype(int), []
    for own in np.unique(bins):
        chosen = bins == own
        positions, won = len(set(numbers[chosen])), wins[chosen].mean()
        low, high = wilson(won * positions, positions)
        rows.append(
            {"given": f"{own / _BINS:.0%} to {(own + 1) / _BINS:.0%}", "moves": chosen.sum()}
            | {"positions": positions, "mean": Share(chances[chosen].mean()), "won": Share(won)}
            | {"low": Share(low), "high": Share(high)}
        )
    return rows


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
