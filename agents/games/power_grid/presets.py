"""Named sets of the trainer's settings."""

from typing import Any

from .mixture import mixture

PRESETS: dict[str, dict[str, Any]] = {
    # Section IV-B of the paper. What it leaves open is as in the authors' training script.
    "paper": {
        "observation": "paper",
        "reward": "paper",
        "num_envs": 8,
        "total_steps": 5_000_000,
        "opponents": ("random",),
        "network": "flat",
        "hidden": (256, 256),
        "activation": "relu",
        "shared_trunk": False,
        "rival_values": False,
        "rollout_length": 512,
        "skip_forced": False,
        "max_wait": 0,
        "max_episode_steps": 300,
        "stagger": False,
        "shaping": 0.0,
        "margin": 0.0,
        "keep": 1.0,
        "minibatch_size": 1024,
        "epochs": 4,
        "optimiser": "adam",
        "learning_rate": 3e-4,
        "anneal": False,
        "gamma": 0.995,
        "gae_lambda": 0.97,
        "clip_range": 0.15,
        "entropy_coef": 0.005,
        "anneal_entropy": False,
        "value_coef": 0.7,
        "max_grad_norm": 0.5,
    },
    # How champion-v4 learned, from random weights and by self-play.
    "mixture": {
        "games": mixture,
        "network": "general",
        "hidden": (256, 256),
        "total_steps": 1_200_000_000,
        "num_envs": 64 * 128,  # 128 games for each of the mixture's 64 shares
        "rollout_length": 256,
        "keep": 0.375,
        "minibatch_size": 64 * 128,
        "margin": 0.25,
        "gae_lambda": 0.985,
        "entropy_coef": 0.035,  # high and constant, so that it keeps meeting varied play
        "anneal_entropy": False,
        "learning_rate": 2e-3,
        "weight_decay": 0.04,
        "eval_opponents": ("expert:", "champion-v3:"),
        "evaluations": 11,
        "eval_games": 512,
    },
}
