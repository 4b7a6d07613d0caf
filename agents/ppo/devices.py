"""Where training runs, and whether it fits there."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import jax
import psutil

import powergrid_jax as pg

from ..loading import Agent
from ..search.batched import Searcher
from .config import Config
from .minibatches import Plan

_FEWEST_SAMPLES = 128  # in a device's share of a minibatch; below that, syncing costs more
_OPPONENT_BYTES = 64_000  # for one game's move by a script or by OSLA
_PROGRAM_BYTES = 1 << 30  # JAX itself and the compiled programs


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_all_cores() -> None:
    """Makes each core a JAX device, which is faster than XLA's own threads. Call it first."""
    chosen = jax.config.values["jax_num_cpu_devices"] > 0
    if not chosen and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        jax.config.update("jax_num_cpu_devices", num_cores())


def choose_devices(config: Config, plan: Plan) -> list[jax.Device]:
    """As many of each process's devices (GPUs, if there are any) as share the games evenly."""
    processes = jax.process_count()
    if plan.unit % processes:
        raise ValueError(
            f"{processes} processes cannot share the {plan.unit:,} games that a minibatch takes "
            "of a table; change --num-envs or --minibatch-size"
        )
    owned = [[d for d in jax.devices() if d.process_index == p] for p in range(processes)]
    most = min(*map(len, owned), max(1, config.minibatch_size // _FEWEST_SAMPLES // processes))
    each = max(n for n in range(1, most + 1) if plan.unit % (n * processes) == 0)
    return [device for devices in owned for device in devices[:each]]


def bytes_needed(config: Config, env: pg.Env, num_devices: int) -> int:
    """A generous estimate, for all devices together."""
    features, actions, hidden = env.observation_size, env.num_actions, config.hidden
    trunks = 1 if config.shared_trunk else 2
    widths = (features, *hidden, actions)
    weights = trunks * sum(a * b for a, b in itertools.pairwise(widths))
    one_pass = 4 * (3 * features + 3 * trunks * sum(hidden) + 6 * actions)
    samples = config.num_envs * config.rollout_length
    return (
        samples * (2 * features + actions + 256)
        + (config.num_envs + min(config.minibatch_size, samples)) * one_pass
        + config.num_envs * 16_384  # the states, the spare ones, and dealing
        + num_devices * weights * 4 * (10 + 2 * config.past_policies)
    ) * config.num_seeds


def check_memory(
    config: Config, env: pg.Env, devices: list[jax.Device], opponents: Sequence[Agent]
) -> None:
    needed, games = bytes_needed(config, env, len(devices)), config.num_envs // len(devices)
    for agent in set(opponents):
        if isinstance(agent, Searcher):
            needed += len(devices) * agent.bytes_needed(games) + agent.bytes_needed(
                config.eval_games
            )
    if opponents:
        needed += config.num_envs * _OPPONENT_BYTES
    needed, devices = (
        needed // jax.process_count(),
        [d for d in devices if d in jax.local_devices()],
    )
    if devices[0].platform == "cpu":
        needed, free = needed + _PROGRAM_BYTES, _free_host_memory()
    else:
        free = sum((device.memory_stats() or {}).get("bytes_limit", needed) for device in devices)
    if needed > free:
        raise ValueError(
            f"these settings need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free; lower --num-envs ({config.num_envs:,}), --rollout-length "
            f"({config.rollout_length:,}), --num-seeds or --hidden"
        )


def _free_host_memory() -> int:
    free: int = psutil.virtual_memory().available
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        try:
            return min(free, int(Path(limit).read_text()))
        except (OSError, ValueError):
            continue  # not in a container, or one without a limit
    return free
