"""The trainer's settings. Each is also a flag."""

import dataclasses
import numbers
import typing
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ..core import cli
from ..core.names import NAMES_VERSION

MAX_LAYERS = 16
MAX_WIDTH = 1 << 16
SCHEMES = ("self", "fixed", "ensemble", "generations", "league")
# These may change on a resume. Only the first two affect the weights.
_MAY_CHANGE = (
    *("learning_rate", "total_steps"),
    *("checkpoint_every", "evaluations", "eval_games", "tensorboard"),
)
_RECORDS = {
    "also_games": "the list of games",
    "custom": "which of your functions it has",
    "opponents_by_game": "who plays which game",
}


def _setting(default: Any, about: str, *bounds: float, choices: tuple[str, ...] = ()) -> Any:
    metadata = {"help": about, "bounds": bounds, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


class Hyperparameters(NamedTuple):
    """The settings that an update takes as arguments, so that changing them compiles nothing."""

    progress: jax.Array  # the share of `total_steps` that is done
    learning_rate: jax.Array
    imitating: jax.Array  # the teacher's weight while the learner copies it, then 0
    entropy_coef: jax.Array
    value_coef: jax.Array
    clip_range: jax.Array
    gamma: jax.Array
    gae_lambda: jax.Array
    shaping: jax.Array
    margin: jax.Array
    self_play_share: jax.Array


@dataclasses.dataclass(frozen=True)
class Config:
    # These are no flags, but what a run records of its games and of the user's own parts.
    game_name: str = ""
    game: dict[str, Any] = dataclasses.field(default_factory=dict)  # its settings
    also_games: tuple[dict[str, Any], ...] = ()
    custom: tuple[str, ...] = ()  # which of reward, start, optimizer and record
    # For each kind of game, which of `opponents` play it, by their places. Empty for all in all.
    opponents_by_game: tuple[list[int], ...] = ()
    imitation_weight: float = 1.0  # other values of this and the next come from stored runs
    imitation_games: int = 0  # how many kinds of game have the teacher; 0 for all
    names_version: int = NAMES_VERSION  # which says who `champion`, `search` and `mcts` are

    num_envs: int = _setting(4096, "games played at once", 1, 1 << 24)
    total_steps: int = _setting(
        40_000_000, "moves by the learner, forced ones included; in self-play, all moves", 1, 10**15
    )
    seed: int = _setting(0, "on a CPU, the same seed and cores give the same run", 0, cli.MAX_SEED)
    num_seeds: int = _setting(1, "independent runs in one program, from --seed on", 1, 1024)
    also_players: tuple[int, ...] = _setting(
        (), "more numbers of players for the same policy. They share the games equally with "
        "--num-players; name one again to give it another share", 1, 1000,
    )  # fmt: skip
    init_from: str = _setting("", "start from this policy's network: a run, a file or champion")

    scheme: str = _setting(
        "", "who takes the other seats. self: the learner. fixed: --opponents. ensemble: each of "
        "those in turn. generations: its earlier policies. league: itself, its earlier policies "
        "and any --opponents, favouring those that beat it. By default fixed if there are "
        "--opponents, else self", choices=("", *SCHEMES),
    )  # fmt: skip
    opponents: tuple[str, ...] = _setting(
        (), "agents or saved policies. A fixed line-up names one for all other seats, or one for "
        "each. In the other schemes, one of them takes all other seats of a game",
    )  # fmt: skip
    turn_length: int = _setting(
        10, "updates in an opponent's turn in the ensemble, or between generations", 1, 10**9
    )
    past_policies: int = _setting(3, "generations that are kept as opponents", 0, 256)
    self_play_share: float = _setting(0.5, "of a league's games", 0, 1)
    imitate: str = _setting("", "an agent whose moves the learner copies at first")
    imitation_steps: int = _setting(4_000_000, "for how many of the steps", 0, 10**15)

    network: str = _setting(
        "scoring", "scoring weighs a shortlist of moves by their features; general also sees the "
        "rules, and weighs every move; flat maps the observation to all actions; "
        "module:Name is your own flax module",
    )  # fmt: skip
    observe: str = _setting(
        "", "what a flat network or your own reads: observe_parts, or your function (state, seat) "
        "as module:name. By default the game's observation",
    )  # fmt: skip
    hidden: tuple[int, ...] = _setting((128, 128), "the width of each hidden layer", 1, MAX_WIDTH)
    activation: str = _setting("relu", "relu or tanh", choices=("relu", "tanh"))
    shared_trunk: bool = _setting(True, "let the policy and the values share their hidden layers")
    rival_values: bool = _setting(True, "also learn the other seats' values, which search needs")

    rollout_length: int = _setting(32, "decisions in each game between updates", 1, 1 << 20)
    skip_forced: bool = _setting(True, "play forced moves without the network")
    max_wait: int = _setting(
        -1, "moves by opponents, and forced moves, played after each decision. A game that needs "
        "more sits out the next one. 0 waits for all games; -1 chooses for the scheme", -1, 1000,
    )  # fmt: skip
    max_episode_steps: int = _setting(
        0, "truncate a game after this many decisions by the learner; 0 for no limit", 0, 1 << 30
    )
    stagger: bool = _setting(True, "start from random play, so that games are at different stages")
    shaping: float = _setting(
        1.0, "weight of potential-based shaping for cities, plants and money; with your own "
        "network, 0 unless given", 0, 100,
    )  # fmt: skip
    margin: float = _setting(
        1.0, "weight of a last reward for the margin over the others; likewise", 0, 100
    )

    algorithm: str = _setting(
        "", "ppo, recurrent-ppo, mmd, pqn, or your own class as module:Name. By default ppo, or "
        "recurrent-ppo for a network with a memory",
    )  # fmt: skip
    keep: float = _setting(
        0.375, "the share of a rollout to learn from, favouring decisions of high entropy", 0, 1
    )
    minibatch_size: int = _setting(
        4096, "about how many samples make a gradient step; with fewer games than 4096, 2048 "
        "unless given", 1, 1 << 30,
    )  # fmt: skip
    epochs: int = _setting(1, "passes over each rollout", 1, 1000)
    optimiser: str = _setting("muon", "muon or adam", choices=("muon", "adam"))
    precision: str = _setting(
        "auto", "of a built-in network's products while it learns on a CPU: float32, bfloat16, or "
        "auto for bfloat16 where the CPU has it", choices=("auto", "float32", "bfloat16"),
    )  # fmt: skip
    learning_rate: float = _setting(
        4e-3, "of the optimiser; with adam or --init-from, 0.001 unless given", 1e-12, 1
    )
    anneal: bool = _setting(True, "lower the learning rate in a straight line to 0")
    gamma: float = _setting(1.0, "discount for each of a seat's own decisions", 0, 1)
    gae_lambda: float = _setting(0.95, "lambda of the advantage estimate, likewise", 0, 1)
    clip_range: float = _setting(0.2, "of the probability ratio", 1e-6, 10)
    entropy_coef: float = _setting(0.005, "weight of the entropy bonus", 0, 100)
    anneal_entropy: bool = _setting(False, "lower that weight in a straight line to 0")
    value_coef: float = _setting(2.0, "weight of the value loss", 0, 100)
    max_grad_norm: float = _setting(0.5, "gradients are clipped to this norm", 1e-6, 1e6)

    checkpoint_every: int = _setting(20, "updates between saves of the run", 1, 10**9)
    evaluations: int = _setting(
        6, "how often to measure the win rate, evenly from the first update to the last", 0, 10**6
    )
    eval_opponents: tuple[str, ...] = _setting(
        (), "against whom: each takes all other seats. By default --opponents, or else a ladder: "
        "random, follower and expert",
    )  # fmt: skip
    eval_games: int = _setting(512, "games against each of them, with --num-players", 1, 10**6)
    tensorboard: bool = _setting(False, "also log to TensorBoard, in the run's folder")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if not 1 <= len(self.hidden) <= MAX_LAYERS:
            raise ValueError(f"`hidden` takes 1 to {MAX_LAYERS} widths, not {len(self.hidden)}")
        cli.check_range("seed", self.seed, 0, cli.MAX_SEED + 1 - self.num_seeds)

        object.__setattr__(self, "scheme", self.scheme or ("fixed" if self.opponents else "self"))
        if self.scheme in ("fixed", "ensemble") and not self.opponents:
            raise ValueError(f"`scheme` {self.scheme} needs `opponents`")
        if self.scheme in ("generations", "league") and not (self.past_policies or self.opponents):
            raise ValueError(f"`scheme` {self.scheme} with `past_policies` 0 has no opponent")
        if self.scheme in ("self", "generations") and self.opponents:
            raise ValueError(f"`scheme` {self.scheme} takes no `opponents`; league does")
        if self.opponents_by_game and self.scheme == "ensemble":
            raise ValueError("`scheme` ensemble takes the same `opponents` in every game")

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)

    @property
    def agents(self) -> list[str]:
        """The names of all agents in the run, without the learner."""
        named = *self.opponents, self.imitate, *self.eval_opponents
        return list(dict.fromkeys(filter(None, named)))

    def opponents_of(self, kind: int) -> Sequence[int]:
        """The places in `opponents` of those that play one kind of game."""
        return (
            self.opponents_by_game[kind] if self.opponents_by_game else range(len(self.opponents))
        )

    @property
    def lineup_name(self) -> str:
        return ", ".join(dict.fromkeys(self.opponents))

    def hyperparameters(self, steps: list[int]) -> Hyperparameters:
        """float32[seeds] each, for runs that have made these steps."""
        names = [name for name in Hyperparameters._fields if name not in ("imitating", "progress")]
        values: dict[str, Any] = {name: getattr(self, name) for name in names}
        left = (1 - np.array(steps) / self.total_steps).clip(0)
        values["learning_rate"] *= left if self.anneal else 1
        values["progress"] = 1 - left
        values["entropy_coef"] *= left if self.anneal_entropy else 1
        imitates = np.array(steps) < (self.imitation_steps if self.imitate else 0)
        values["imitating"] = self.imitation_weight * imitates
        arrays: Any = {name: np.full(len(steps), x, np.float32) for name, x in values.items()}
        return Hyperparameters(**arrays)

    def check_resume(self, wanted: "Config") -> None:
        before, after = (c.game | dataclasses.asdict(c) for c in (self, wanted))
        for name in {**before, **after}:
            old, new = before.get(name), after.get(name)
            if name not in (*_MAY_CHANGE, "game") and old != new:
                what = _RECORDS.get(name, f"`{name}`")
                short = name not in _RECORDS and not isinstance(old, dict)
                values = f" from {old} to {new}" if short else ""
                raise ValueError(f"`resume` cannot change {what}{values}")


def _checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    """`value`, in the field's own type. From Python, 1e7 serves as a count, and 64 as (64,)."""
    name, bounds, choices = field.name, field.metadata.get("bounds"), field.metadata.get("choices")
    if typing.get_origin(field.type) is tuple:
        items = tuple(value) if isinstance(value, list | tuple | range) else (value,)
        return tuple(cli.checked_count(name, n, *bounds) for n in items) if bounds else items
    if field.type is int and bounds:
        return cli.checked_count(name, value, *bounds)
    if field.type is float and bounds:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise ValueError(f"`{name}` must be a number, not {value!r}")
        cli.check_range(name, float(value), *bounds)
        return float(value)
    if field.type is bool and not isinstance(value, bool):
        raise ValueError(f"`{name}` must be True or False, not {value!r}")
    if choices and value not in choices:
        valid = ", ".join(filter(None, choices))
        raise ValueError(f"unknown `{name}` {value!r}; valid choices: {valid}")
    return value


SETTINGS = [field for field in dataclasses.fields(Config) if field.metadata]
