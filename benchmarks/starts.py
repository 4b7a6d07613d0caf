"""`python -m benchmarks.starts`: the kernels and copies that an H100 would start. No GPU is needed.

With thousands of games a kernel's work is over in about the time that it takes to start it.
"""

import argparse
import functools
import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from powergrid_jax.agents.arena import blocks
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.games.power_grid.spec import PowerGrid
from powergrid_jax.agents.loading import load, policy_agent, read_policy
from powergrid_jax.agents.run_setup import RunSetup
from powergrid_jax.agents.runs.update import Update
from powergrid_jax.agents.search.mcts import MOVES_PER_TEST, Mcts
from powergrid_jax.agents.search.playouts import TICKS_PER_TEST, Playouts
from powergrid_jax.agents.search.rollout import HORIZON, PLAYOUTS_ON_A_GPU, TEMPERATURE
from tqdm import tqdm

import powergrid_jax as pg
from benchmarks import h100
from benchmarks.h100 import Starts
from powergrid_jax import ticket_to_ride
from powergrid_jax._xla.loops import gpu_forms
from powergrid_jax.core.seating import act_where

GAMES, MOVES, ARENA_GAMES = 4096, 128, 1024


def rollout(make: Callable[[], Any] = pg.make, observe: bool = False) -> Starts:
    env, key = make(), jax.random.key(0)
    games = pg.BatchEnv(env, GAMES)

    def record(move: Any) -> Any:
        states = move.state
        return jax.vmap(env.observe)(states, states.current_player), states.legal_action_mask

    def play(key: jax.Array, batch: pg.Batch) -> Any:
        kept = record if observe else lambda _: None
        return games.rollout(key, batch, env.random_action, MOVES, kept)

    return h100.count(play, key, jax.eval_shape(games.init, key)).per(MOVES)


def update() -> Starts:
    with gpu_forms(True):
        trainer = RunSetup(None, {"num_envs": GAMES}, None).trainer([h100.device()])
        return h100.count_traced(Update(trainer).traces())


def arena() -> Starts:
    """The three programs that the host queues for a move."""
    env, (keys, states, marks) = pg.make(), _batch(ARENA_GAMES)
    actions, seats = np.zeros(ARENA_GAMES, np.int32), np.zeros((ARENA_GAMES, env.num_players), bool)
    move, course = functools.partial(blocks.move, PowerGrid(env)), blocks.Course.begin(keys, 4, 1)
    with gpu_forms(True):
        seen = jax.eval_shape(move, states, course, actions, marks)[-1]
        counts = [
            h100.count(blocks.ask, seen, seats, [seats]),
            h100.count(act_where, load("champion", env), keys, states, marks, actions),
            h100.count(move, states, course, actions, marks),
        ]
    return Starts(*map(sum, zip(*counts, strict=True)))


def search() -> Starts:
    with gpu_forms(True):
        starts = h100.count(Mcts(PowerGrid(pg.make()), peek=True).search, *_batch(ARENA_GAMES))
    return starts.per(MOVES_PER_TEST)


def playouts() -> Starts:
    """With a share of what a block of them needs once."""
    spec, (keys, states, wanted) = PowerGrid(pg.make()), _batch(PLAYOUTS_ON_A_GPU)
    with gpu_forms(True):
        policy = policy_agent(read_policy("champion", spec), spec)
        play = Playouts(spec, policy, HORIZON, TEMPERATURE).returns
        starts = h100.count(play, keys, states, np.zeros(PLAYOUTS_ON_A_GPU, np.int32), wanted)
    return starts.per(TICKS_PER_TEST)


def _batch(size: int) -> tuple[Any, ...]:
    keys = jax.random.split(jax.random.key(0), size)
    return keys, jax.eval_shape(jax.vmap(pg.make().init), keys), jnp.ones(size, bool)


class Case(NamedTuple):
    about: str
    starts: Callable[[], Starts]
    most_starts: float
    most_waits: float = 0

    def keeps_budget(self, starts: Starts) -> bool:
        return starts.total <= self.most_starts and starts.host_waits <= self.most_waits


CASES = {
    "paper": Case("a move with resets", rollout, 20),
    "observe": Case("with mask and observation", functools.partial(rollout, observe=True), 28),
    "classic": Case("a move under classic", lambda: rollout(lambda: pg.make("classic")), 30),
    "ticket": Case("a move of Ticket to Ride", lambda: rollout(ticket_to_ride.make), 20),
    "update": Case("an update of the trainer", update, 16_000),
    "arena": Case("a move of champion in the arena", arena, 80),
    "search": Case("a simulated move of mcts", search, 30, 1 / MOVES_PER_TEST),
    "playouts": Case("a simulated decision of search", playouts, 100, 1 / TICKS_PER_TEST),
}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.starts",
        description="Compiles for an H100 and counts what it would start. All cases take some "
        "minutes. The exit status is 1 if a count is over its budget. A count is not a speed.",
    )
    about = "; ".join(f"{name}: {case.about}" for name, case in CASES.items())
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE", help=about)
    add("--json", action="store_true", help="print JSON, not a table")
    options = parser.parse_args(arguments)
    return cli.run(lambda: _report(options.cases, options.json))


def _report(names: list[str], as_json: bool) -> int:
    jax.config.update("jax_platforms", "cpu")  # the plugin would look for a card
    h100.device()
    counts = {name: CASES[name].starts() for name in tqdm(names, unit="case", leave=False)}
    if as_json:
        print(json.dumps({name: starts._asdict() for name, starts in counts.items()}, indent=2))
    else:
        print(f"{'':32} {'kernels':>8} {'copies':>8} {'budget':>8} {'host waits':>11}")
        for name, (kernels, copies, waits) in counts.items():
            about, _, budget, _ = CASES[name]
            print(f"{about:32} {kernels:8,.1f} {copies:8,.1f} {budget:8,} {waits:11.2f}")
    return int(not all(CASES[name].keeps_budget(starts) for name, starts in counts.items()))


if __name__ == "__main__":
    sys.exit(main())
