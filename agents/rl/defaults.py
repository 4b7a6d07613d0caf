"""The defaults of the trainer's settings that depend on the game, or on other settings."""

from collections.abc import Mapping
from typing import Any

from powergrid_jax._xla.loops import on_gpu

from ..core.network import is_users
from ..core.spec import GameSpec
from .config import Config

# PPO moves a policy only so far in one update, however many games it has. So a run gets this many
# updates from the steps that are given, or else steps for this many rollouts.
_FEWEST_UPDATES, _FEWEST_ROLLOUTS = 40, 64
_FEWEST_GAMES, _SHORTEST_ROLLOUT = 256, 32
_MOST_ROWS, _MOST_BYTES_A_GAME = 1 << 22, 1 << 18  # of a rollout, for the sake of memory
_MORE_STEPS_ON_A_GPU, _MORE_SAMPLES_ON_A_GPU = 10, 2  # docs/gpu.md says why


def with_defaults(spec: GameSpec, given: Mapping[str, Any], row_bytes: int = 0) -> Config:
    """What is not `given` is as the game has it, or else as in `Config`.

    `row_bytes` is the size of an observation, if that may be large.
    """
    asked = Config(**given)
    defaults = spec.training_defaults()
    if asked.init_from or asked.optimiser == "adam":  # only Muon from scratch bears long steps
        defaults["learning_rate"] = 1e-3
    if asked.network == "flat" or is_users(asked.network):  # no features help these
        defaults = {"hidden": (128, 128), "keep": 0.375} | defaults
    # A user's network, reward or game is trained on its rewards alone.
    if is_users(asked.network) or "reward" in asked.custom or not spec.has_shaping:
        defaults["shaping"] = 0.0
    if not asked.opponents:  # the colon says that no run of that name is meant
        defaults["eval_opponents"] = tuple(f"{name}:" for name in spec.eval_opponents)
    config = Config(**defaults | dict(given))
    if (config.shaping or config.margin) and not spec.has_shaping:
        raise ValueError(f"{spec.name} has no `shaping` or `margin`; put yours in `reward`")
    return config.replace(**_sizes(config, given, row_bytes) | dict(given))


def _sizes(config: Config, given: Mapping[str, Any], row_bytes: int) -> dict[str, int]:
    """Those that are not given give way, so that a run has enough updates and fits in memory."""
    games, length, steps = config.num_envs, config.rollout_length, config.total_steps
    most_rows = _MOST_ROWS // config.num_seeds
    if "total_steps" in given:
        most_rows = min(most_rows, steps // _FEWEST_UPDATES)
        while "num_envs" not in given and games > _FEWEST_GAMES and games * length > most_rows:
            games //= 2
    while "rollout_length" not in given and length > _SHORTEST_ROLLOUT:
        if games * length <= most_rows and length * row_bytes <= _MOST_BYTES_A_GAME:
            break
        length //= 2
    minibatch = config.minibatch_size
    if on_gpu():
        steps, minibatch = steps * _MORE_STEPS_ON_A_GPU, minibatch * _MORE_SAMPLES_ON_A_GPU
    samples = round(games * length * config.keep)
    return {
        "num_envs": games,
        "rollout_length": length,
        "total_steps": max(steps, min(_FEWEST_ROLLOUTS * games * length, 10**15)),
        # An update takes at least 16 gradient steps. With very many games it takes larger ones.
        "minibatch_size": max(min(samples // 16, minibatch), games // 4, 64),
    }
