"""The trainer's settings. Each is also a flag."""

import dataclasses
from typing import Any

from agents import cli

MAX_LAYERS = 16
MAX_WIDTH = 1 << 16


def _setting(default: Any, about: str, *bounds: float) -> Any:
    return dataclasses.field(default=default, metadata={"help": about, "bounds": bounds})


@dataclasses.dataclass(frozen=True)
class Config:
    game: dict[str, Any] = dataclasses.field(default_factory=dict)  # the arguments of `make`

    num_envs: int = _setting(4096, "games played at once", 1, 1 << 24)
    total_steps: int = _setting(
        20_000_000, "moves by the learner, forced ones included; in self-play, all moves", 1, 10**15
    )
    seed: int = _setting(0, "on a CPU, the same seed and cores give the same run", 0, cli.MAX_SEED)
    opponents: tuple[str, ...] = _setting(
        (), "train one seat against these agents: one for all other seats, or one for each. "
        "Without them, the policy plays all seats",
    )  # fmt: skip

    hidden: tuple[int, ...] = _setting((128, 128), "the width of each hidden layer")
    activation: str = _setting("relu", "relu or tanh")
    shared_trunk: bool = _setting(True, "let the policy and the values share their hidden layers")

    rollout_length: int = _setting(32, "decisions in each game between updates", 1, 1 << 20)
    skip_forced: bool = _setting(True, "play forced moves without the network")
    max_wait: int = _setting(
        -1, "moves by opponents, and forced moves, played after each decision. A game that needs "
        "more sits out the next one. 0 waits for all games; -1 chooses for the opponents", -1, 1000,
    )  # fmt: skip
    max_episode_steps: int = _setting(
        0, "truncate a game after this many decisions by the learner; 0 for no limit", 0, 1 << 30
    )
    stagger: bool = _setting(True, "start from random play, so that games are at different stages")
    shaping: float = _setting(
        1.0, "weight of potential-based shaping for cities, plants and money", 0, 100
    )

    minibatch_size: int = _setting(1024, "most samples in a gradient step", 1, 1 << 30)
    epochs: int = _setting(1, "passes over each rollout", 1, 1000)
    learning_rate: float = _setting(1e-3, "of Adam", 1e-12, 1)
    anneal: bool = _setting(True, "lower the learning rate in a straight line to 0")
    gamma: float = _setting(1.0, "discount for each of a seat's own decisions", 0, 1)
    gae_lambda: float = _setting(0.8, "lambda of the advantage estimate, likewise", 0, 1)
    clip_range: float = _setting(0.2, "of the probability ratio", 1e-6, 10)
    entropy_coef: float = _setting(0.01, "weight of the entropy bonus", 0, 100)
    value_coef: float = _setting(0.5, "weight of the value loss", 0, 100)
    max_grad_norm: float = _setting(0.5, "gradients are clipped to this norm", 1e-6, 1e6)

    checkpoint_every: int = _setting(20, "updates between saves of the run", 1, 10**9)
    evaluations: int = _setting(
        10, "how often in the run to measure the win rate, against the opponents or random players",
        0, 10**6,
    )  # fmt: skip
    eval_games: int = _setting(256, "games in each of those measurements", 1, 10**6)

    def __post_init__(self) -> None:
        for field in SETTINGS:
            value = getattr(self, field.name)
            if bounds := field.metadata["bounds"]:
                cli.check_range(field.name, value, *bounds)
            if isinstance(value, list):
                object.__setattr__(self, field.name, tuple(value))
        if not 1 <= len(self.hidden) <= MAX_LAYERS:
            raise ValueError(f"--hidden takes 1 to {MAX_LAYERS} widths, not {len(self.hidden)}")
        for width in self.hidden:
            cli.check_range("hidden", width, 1, MAX_WIDTH)
        if self.activation not in ("relu", "tanh"):
            raise ValueError(f"unknown --activation {self.activation!r}; valid choices: relu, tanh")


SETTINGS = [field for field in dataclasses.fields(Config) if field.metadata]

PRESETS: dict[str, dict[str, Any]] = {
    # Section IV-B of the paper. What it leaves open is as in Stable-Baselines3, which it used.
    "paper": {
        "game": {"observation": "paper", "reward": "paper"},
        "num_envs": 8,
        "total_steps": 5_000_000,
        "opponents": ("random",),
        "hidden": (256, 256),
        "activation": "tanh",
        "shared_trunk": False,
        "rollout_length": 512,
        "skip_forced": False,
        "max_wait": 0,
        "max_episode_steps": 300,
        "stagger": False,
        "shaping": 0.0,
        "minibatch_size": 1024,
        "epochs": 4,
        "learning_rate": 3e-4,
        "anneal": False,
        "gamma": 0.995,
        "gae_lambda": 0.97,
        "clip_range": 0.15,
        "entropy_coef": 0.005,
        "value_coef": 0.7,
        "max_grad_norm": 0.5,
    }
}
