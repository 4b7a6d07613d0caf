"""Where training runs, and whether it fits there."""

import os
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.loops import on_gpu

from ..core.machine import free_memory, has_bfloat16, num_cores
from ..core.network import Network
from .config import Config
from .minibatches import Plan
from .table import Table

_FEWEST_SAMPLES = 128  # in a device's share of a minibatch; below that, syncing costs more
_FEWEST_GAMES_ON_A_GPU = 256  # with fewer, one card is far from busy, and more only wait for it
_OPPONENT_BYTES = 64_000  # for one game's move by a script or by OSLA
_PROGRAM_BYTES = 1 << 30  # JAX itself and the compiled programs


def use_all_cores() -> None:
    """Makes each core a JAX device, which is faster than XLA's own threads. Call it first."""
    chosen = jax.config.values["jax_num_cpu_devices"] > 0
    if not chosen and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        jax.config.update("jax_num_cpu_devices", num_cores())


def use_gpus(numbers: Sequence[int]) -> None:
    """Keeps JAX off all other GPUs, unless it has been told which to use. Call it first."""
    if jax.config.values["jax_cuda_visible_devices"] == "all":
        jax.config.update("jax_cuda_visible_devices", ",".join(map(str, numbers)))


def choose_devices(config: Config, plan: Plan, tables: Sequence[Table]) -> list[jax.Device]:
    """As many of each process's devices (GPUs, if there are any) as share the games evenly."""
    processes = jax.process_count()
    if plan.unit % processes:
        raise ValueError(
            f"{processes} processes cannot share the {plan.unit:,} games that a minibatch takes "
            "of a table; change `num_envs` or `minibatch_size`"
        )
    owned = [[d for d in jax.devices() if d.process_index == p] for p in range(processes)]
    most = min(*map(len, owned), max(1, config.minibatch_size // _FEWEST_SAMPLES // processes))
    if on_gpu():
        most = min(most, max(1, config.num_envs // _FEWEST_GAMES_ON_A_GPU // processes))
    agents = [agent for table in tables for agent in (*table.opponents.agents, table.teacher)]
    if any(agent and agent.traits.on_host for agent in agents):
        most = 1  # or several threads would call it at once
    each = max(n for n in range(1, most + 1) if plan.unit % (n * processes) == 0)
    return [device for devices in owned for device in devices[:each]]


def learner(config: Config, network: Network) -> Network:
    """`network`, with the products that suit the device. A GPU's own are quick as they are."""
    if on_gpu():
        return network
    halved = has_bfloat16() if config.precision == "auto" else config.precision == "bfloat16"
    return network.for_learning(jnp.bfloat16 if halved else jnp.float32)


def bytes_needed(config: Config, table: Table, games: int, num_devices: int) -> int:
    """A generous estimate for one table's games, on all devices together.

    The layers of a user's network are not known, and count as those of a built-in one.
    """
    network, state = table.network, jax.eval_shape(table.referee.init, key_from_seed(0))
    observation, choices = (
        _bytes(network.observation_shapes),
        network.observation_shapes.allowed.size,
    )
    trunks = 1 if config.shared_trunk else 2
    one_pass = 6 * observation + 4 * (3 * trunks * sum(config.hidden) + 6 * choices)
    samples = games * config.rollout_length
    needed = config.num_seeds * (
        samples * (observation + 256)
        + (games + min(config.minibatch_size, samples)) * one_pass
        + games * 28 * _bytes(state)  # the states, the spare ones, and dealing
        + num_devices * _bytes(network.param_shapes) * (10 + 2 * config.past_policies)
    )
    for agent in table.opponents.distinct:
        needed += num_devices * agent.bytes_needed(games // num_devices)
        needed += agent.bytes_needed(config.eval_games)
    return needed + (games * _OPPONENT_BYTES if table.opponents.agents else 0)


def _bytes(shapes: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))


def check_memory(
    config: Config, plan: Plan, tables: Sequence[Table], devices: list[jax.Device]
) -> None:
    needed = sum(
        bytes_needed(config, table, games, len(devices))
        for table, games in zip(tables, plan.games, strict=True)
    )
    needed, devices = (
        needed // jax.process_count(),
        [d for d in devices if d in jax.local_devices()],
    )
    if devices[0].platform == "cpu":
        needed, free = needed + _PROGRAM_BYTES, free_memory()
    else:
        free = sum((device.memory_stats() or {}).get("bytes_limit", needed) for device in devices)
    if needed > free:
        raise ValueError(
            f"these settings need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            f"is free; lower `num_envs` ({config.num_envs:,}), `rollout_length` "
            f"({config.rollout_length:,}), `num_seeds` or `hidden`"
        )
