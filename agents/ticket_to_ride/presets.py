"""Named sets of the trainer's settings."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        # Section IV-A of Yang et al.
        "observation": "paper",
        "reward": "paper",
        "total_steps": 1_000_000,
        "network": "flat",
        "hidden": (64, 64),
        "shared_trunk": False,
        "learning_rate": 3e-4,
        "gamma": 0.99,
        "clip_range": 0.2,
        # The paper uses Stable-Baselines3, whose defaults these are.
        "activation": "tanh",
        "optimiser": "adam",
        "anneal": False,
        "gae_lambda": 0.95,
        "entropy_coef": 0.0,
        "value_coef": 0.5,
        "max_grad_norm": 0.5,
        "rival_values": False,
        "skip_forced": False,
        "stagger": False,
        "shaping": 0.0,
        "margin": 0.0,
        "keep": 1.0,
        # Its other defaults are one game, and 10 epochs in minibatches of 64 after 2,048 steps.
        "num_envs": 64,
        "rollout_length": 18,
        "minibatch_size": 128,
        "epochs": 4,
        "max_wait": 2,
    }
}
