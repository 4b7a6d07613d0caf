"""`python -m benchmarks.search`: what the search wins, and what it costs on one core."""

import argparse
import json
import os
import statistics
import sys
import time
from typing import Any

import jax
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.core.compiling import compiler_options
from powergrid_jax.agents.flags import add_game_flags, game_options
from powergrid_jax.agents.loading import load
from powergrid_jax.agents.matches import match
from tqdm import tqdm

import powergrid_jax as pg


def in_a_match(env: pg.Env, search: str, rival: str, games: int, seed: int) -> dict[str, Any]:
    """The time is that of the whole match, with compiling and the rivals' moves."""
    start = time.process_time()
    result = match(env, [search, *[rival] * (env.num_players - 1)], games=games, seed=seed)
    return {
        "games": games,
        "win_rate": float(result.win_rates[0]),
        "interval": list(map(float, result.intervals[0])),
        "core_seconds_a_game": (time.process_time() - start) / games,
    }


def one_at_a_time(env: pg.Env, search: str, seed: int) -> dict[str, Any]:
    """As on the play page: each decision of one game, in which every seat searches."""
    act = jax.jit(load(search, env), compiler_options=compiler_options())
    key, start = jax.random.key(seed), time.process_time()
    state = env.init(key)
    act(key, state).block_until_ready()
    compiling, times = time.process_time() - start, list[float]()
    with tqdm(unit=" decisions", leave=False) as bar:
        while not (state.terminated or state.truncated):
            key, start = jax.random.fold_in(key, 0), time.process_time()
            action = act(key, state).block_until_ready()
            if state.num_legal_actions > 1:
                times.append(time.process_time() - start)
                bar.update()
            state = env.step(state, action)
    return {
        "decisions": len(times),
        "mean_seconds": statistics.mean(times),
        "longest_seconds": max(times),
        "compile_seconds": compiling,
    }


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.search",
        description="Times the search's decisions in one game, then plays a match, and prints "
        "JSON. The times are CPU time on one core. A game of the match takes a few seconds.",
    )
    add = parser.add_argument
    add("--search", default="search", metavar="AGENT", help="(default: search)")
    add(
        "--rival",
        default="champion",
        metavar="AGENT",
        help="in the other seats (default: champion)",
    )
    add("--games", type=cli.whole_number, default=1024, metavar="N",
        help="of the match, or 0 for none (default: 1024)")  # fmt: skip
    add("--seed", type=cli.whole_number, default=0, metavar="N", help="(default: 0)")
    add_game_flags(parser)
    options = parser.parse_args(arguments)
    return cli.run(lambda: _report(options))


def _report(options: argparse.Namespace) -> int:
    cli.check_range("games", options.games, 0, 1_000_000)
    cli.check_range("seed", options.seed, 0, cli.MAX_SEED)
    env = pg.make(**game_options(options))
    load(options.rival, env)  # a mistake shows at once
    report = {"one_at_a_time": one_at_a_time(env, options.search, options.seed)}
    if options.games:
        report["match"] = in_a_match(
            env, options.search, options.rival, options.games, options.seed
        )
    print(json.dumps(report, indent=2))
    return 0


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads, which inherit it
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.exit(main())
