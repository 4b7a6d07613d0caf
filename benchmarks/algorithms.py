"""`python -m benchmarks.algorithms`: what it costs to bring a subclass, an optimiser or a loop."""

import argparse
import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from powergrid_jax.agents.core import cli
from powergrid_jax.agents.rl import PPO, Collector, gae, jit, muon, network, take
from powergrid_jax.agents.training import train

import powergrid_jax as pg
from benchmarks.measure import use_one_core

LENGTH, MINIBATCHES = 128, 64  # as in the default run, whose minibatch is half its games


def with_trainer(games: int, updates: int, **own: Any) -> float:
    """Decisions per second, the median over the updates."""
    steps = games * LENGTH * updates
    sizes = {"num_envs": games, "rollout_length": LENGTH, "total_steps": steps}
    run = train(pg.make(), evaluations=0, progress=False, **sizes, **own)
    seconds = [0, *(row["seconds"] for row in run.metrics)]
    return statistics.median(
        row["decisions"] / (row["seconds"] - before)
        for before, row in zip(seconds, run.metrics, strict=False)
    )


def with_loop(games: int, updates: int) -> float:
    """The same for a PPO on public names, with the trainer's network and its number of samples."""
    env = pg.make()
    model, optimizer = network(env), muon(4e-3)
    collector = Collector(env, model, games)

    def loss(params: Any, minibatch: Any) -> jax.Array:
        observation, action, log_prob, decided, advantages, targets = minibatch
        output = model.apply(params, observation)
        ratio = jnp.exp(output.policy.log_prob(action) - log_prob)
        gain = jnp.minimum(ratio * advantages, ratio.clip(0.8, 1.2) * advantages)
        errors = ((output.values - targets) ** 2).mean(axis=-1)
        return (decided * (errors - gain - 0.01 * output.policy.entropy())).mean()

    @jit
    def update(key: jax.Array, params: Any, state: Any, in_play: Any) -> Any:
        play_key, order_key = jax.random.split(key)
        in_play, rows = collector.collect(play_key, params, in_play, LENGTH)
        advantages, targets = gae(rows, 1.0, 0.99)
        advantages /= advantages.std(where=rows.decided)
        batch = rows.observation, rows.action, rows.log_prob, rows.decided, advantages, targets

        def step(carry: Any, drawn: jax.Array) -> tuple[Any, None]:
            params, state = carry
            changes, state = optimizer.update(jax.grad(loss)(params, take(batch, drawn)), state)
            return (optax.apply_updates(params, changes), state), None

        order = jax.random.randint(order_key, (MINIBATCHES, games // 2), 0, LENGTH * games)
        return *jax.lax.scan(step, (params, state), order)[0], in_play, rows.decided.sum()

    first, second, *keys = jax.random.split(jax.random.key(0), updates + 2)
    params, in_play, rates = model.init(first), collector.init(second), []
    state = optimizer.init(params)
    for key in keys:
        started = time.perf_counter()
        params, state, in_play, decisions = update(key, params, state, in_play)
        rates.append(int(decisions) / (time.perf_counter() - started))
    return statistics.median(rates)


CASES: dict[str, Callable[[int, int], float]] = {
    "the built-in trainer": with_trainer,
    "a subclass that changes nothing": functools.partial(
        with_trainer, algorithm=type("Same", (PPO,), {})
    ),
    "Optax's own Muon": functools.partial(
        with_trainer, optimizer=optax.contrib.muon(4e-3, consistent_rms=0.2)
    ),
    "a loop on rl.Collector": with_loop,
}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.algorithms",
        description="Times self-play training on one core, or on a GPU. Leave the machine idle.",
    )
    for flag, default in (("--games", 4096), ("--updates", 6)):
        about = f"(default: {default})"
        parser.add_argument(flag, type=cli.whole_number, default=default, metavar="N", help=about)
    options = parser.parse_args(arguments)

    def benchmark() -> int:
        cli.check_range("updates", options.updates, 3, 10_000)
        for name, case in CASES.items():
            print(f"{name:32} {case(options.games, options.updates):9,.0f} decisions/s", flush=True)
        return 0

    return cli.run(benchmark)


if __name__ == "__main__":
    use_one_core()
    sys.exit(main())
