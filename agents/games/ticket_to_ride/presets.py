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
        # The paper names no more. These are the defaults of Stable-Baselines3, which it uses.
        "optimiser": "adam",
        "anneal": False,
        "value_coef": 0.5,
        "max_grad_norm": 0.5,
        "rival_values": False,
        "skip_forced": False,
        "stagger": False,
        "shaping": 0.0,
        "margin": 0.0,
        "keep": 1.0,
        # Its own update has 2,048 steps of one game, and 10 epochs in minibatches of 64. This one
        # has about 1,000, after which the paper renews the opponent of self-play, and is quicker.
        "num_envs": 64,
        "rollout_length": 18,
        "max_wait": 2,
        "minibatch_size": 128,
        "epochs": 3,
        # With its tanh, 0 and 0.95, a learner soon stops exploring, and loses to `base`.
        "activation": "relu",
        "entropy_coef": 0.05,
        "anneal_entropy": False,
        "gae_lambda": 0.8,
    }
}
