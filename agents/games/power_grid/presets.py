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
    # How champion-v3 learns.
    "mixture": {
        "games": mixture,  # and their opponents
        "network": "general",
        "scheme": "league",
        "past_policies": 0,
        "self_play_share": 0.04,  # a seventh of the samples, since all its seats are the learner's
        "num_envs": 24_576,
        "rollout_length": 48,
        "stagger": False,
        "keep": 0.375,
        "minibatch_size": 6144,
        "clip_range": 0.2,
        "value_coef": 2.0,
        "margin": 0.5,
        "gae_lambda": 0.98,  # with less, errors in the values hold a strong policy back
        "entropy_coef": 0.008,  # at 0.002 it stopped trying some good plants at all
        "anneal_entropy": True,
        "learning_rate": 4e-4,
    },
}
