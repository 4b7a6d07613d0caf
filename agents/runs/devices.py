"""Where training runs, and whether it fits there."""

import os
from collections.abc import Sequence

import jax

from powergrid_jax._xla.loops import on_gpu
from powergrid_jax.core.chance import key_from_seed

from ..core.machine import free_memory, num_cores
from ..core.network import num_bytes
from ..rl.config import Config
from ..rl.games import TrainingGame
from ..rl.minibatches import Layout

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


def choose_devices(
    config: Config, layout: Layout, kinds: Sequence[TrainingGame]
) -> list[jax.Device]:
    """As many of each process's devices (GPUs, if there are any) as share the games evenly."""
    processes = jax.process_count()
    if layout.unit % processes:
        raise ValueError(
            f"{processes} processes cannot share the {layout.unit:,} games that a minibatch takes "
            "of one kind; change `num_envs` or `minibatch_size`"
        )
    owned = [[d for d in jax.devices() if d.process_index == p] for p in range(processes)]
    most = min(*map(len, owned), max(1, config.minibatch_size // _FEWEST_SAMPLES // processes))
    if on_gpu():
        most = min(most, max(1, config.num_envs // _FEWEST_GAMES_ON_A_GPU // processes))
    agents = [agent for kind in kinds for agent in (*kind.opponents.agents, kind.teacher)]
    if any(agent and agent.traits.on_host for agent in agents):
        most = 1  # or several threads would call it at once
    each = max(n for n in range(1, most + 1) if layout.unit % (n * processes) == 0)
    return [device for devices in owned for device in devices[:each]]


def bytes_needed(config: Config, kind: TrainingGame, games: int, num_devices: int) -> int:
    """A generous estimate for the games of one kind, on all devices together.

    The layers of a user's network are not known, and count as those of a built-in one.
    """
    network, state = kind.network, jax.eval_shape(kind.wrapper.init, key_from_seed(0))
    seen = network.observation_shapes
    observation, choices = num_bytes(seen), seen.allowed.size
    trunks = 1 if config.shared_trunk else 2
    one_pass = 6 * observation + 4 * (3 * trunks * sum(config.hidden) + 6 * choices)
    samples = games * config.rollout_length
    needed = config.num_seeds * (
        samples * (observation + 256)
        + (games + min(config.minibatch_size, samples)) * one_pass
        + games * 28 * num_bytes(state)  # the states, the spare ones, and dealing
        + num_devices * num_bytes(network.param_shapes) * (10 + 2 * config.past_policies)
    )
    for agent in kind.opponents.distinct:
        needed += num_devices * agent.bytes_needed(games // num_devices)
        needed += agent.bytes_needed(config.eval_games)
    return needed + (games * _OPPONENT_BYTES if kind.opponents.agents else 0)


def check_memory(
    config: Config, layout: Layout, kinds: Sequence[TrainingGame], devices: list[jax.Device]
) -> None:
    needed = sum(
        bytes_needed(config, kind, games, len(devices))
        for kind, games in zip(kinds, layout.games, strict=True)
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
