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
        "value_coef": 0.7,
        "max_grad_norm": 0.5,
    },
    # How champion-general learns.
    "mixture": {
        "games": mixture,
        "network": "general",
        "scheme": "league",
        "opponents": ("expert",),
        "past_policies": 0,
        "self_play_share": 0.2,
        "num_envs": 10_240,
        "stagger": False,
        "keep": 0.5,
        "minibatch_size": 5120,
        "margin": 0.5,
        "gae_lambda": 0.92,
        "entropy_coef": 0.002,
        "learning_rate": 4e-4,  # at 0.001 a trained network lost strength under paper
    },
}
