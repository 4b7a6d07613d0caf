"""The trainer's settings. Each is also a flag."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import jax
import numpy as np
import pydantic
from pydantic import Field

from ..core import cli
from ..core.names import NAMES_VERSION
from ..core.settings import Settings, setting

MAX_LAYERS = 16
MAX_WIDTH = 1 << 16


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


class Config(Settings, frozen=True):
    # Only the first two affect the weights.
    may_change = (
        *("learning_rate", "total_steps"),
        *("checkpoint_every", "evaluations", "eval_games", "tensorboard"),
    )

    # These are no flags, but what a run records of its games and of the user's own parts.
    game_name: str = ""
    game: dict[str, Any] = Field({})  # its settings
    also_games: tuple[dict[str, Any], ...] = Field((), title="the list of games")
    custom: tuple[str, ...] = Field((), title="which of your functions it has")
    # For each kind of game, which of `opponents` play it, by their places. Empty for all in all.
    opponents_by_game: tuple[list[int], ...] = Field((), title="who plays which game")
    imitation_weight: float = 1.0  # other values of this and the next come from stored runs
    imitation_games: int = 0  # how many kinds of game have the teacher; 0 for all
    names_version: int = NAMES_VERSION  # which says who `champion`, `search` and `mcts` are

    num_envs: int = setting(4096, "games played at once; fewer for few --total-steps", 1, 1 << 24)
    total_steps: int = setting(
        60_000_000, "moves by the learner, forced ones included; in self-play, all moves. More "
        "with very many games, and ten times as many on a GPU", 1, 10**15,
    )  # fmt: skip
    count_all_moves: bool = setting(False, "count the opponents' moves as steps too")
    seed: int = setting(0, "on a CPU, the same seed and cores give the same run", 0, cli.MAX_SEED)
    num_seeds: int = setting(1, "independent runs in one program, from --seed on", 1, 1024)
    also_players: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = setting(
        (), "more numbers of players for the same policy. They share the games equally with "
        "--num-players; name one again to give it another share",
    )  # fmt: skip
    init_from: str = setting("", "start from this policy's network: a run, a file or champion")

    scheme: Literal["", "self", "fixed", "ensemble", "generations", "league"] = setting(
        "", "who takes the other seats. self: the learner. fixed: --opponents. ensemble: each of "
        "those in turn. generations: its earlier policies. league: itself, its earlier policies "
        "and any --opponents, favouring those that beat it. By default fixed if there are "
        "--opponents, else self",
    )  # fmt: skip
    opponents: tuple[str, ...] = setting(
        (), "agents or saved policies. A fixed line-up names one for all other seats, or one for "
        "each. In the other schemes, one of them takes all other seats of a game",
    )  # fmt: skip
    turn_length: int = setting(
        10, "updates in an opponent's turn in the ensemble, or between generations", 1, 10**9
    )
    past_policies: int = setting(3, "generations that are kept as opponents", 0, 256)
    self_play_share: float = setting(0.5, "of a league's games", 0, 1)
    imitate: str = setting("", "an agent whose moves the learner copies at first")
    imitation_steps: int = setting(4_000_000, "for how many of the steps", 0, 10**15)

    network: str = setting(
        "general", "general weighs each move by its features, and sees the rules; scoring weighs "
        "only a shortlist; flat maps the observation to all actions; "
        "module:Name is your own flax module",
    )  # fmt: skip
    observe: str = setting(
        "", "what a flat network or your own reads: observe_parts, or your function (state, seat) "
        "as module:name. By default the game's observation",
    )  # fmt: skip
    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_WIDTH)], ...] = setting(
        (128, 64), "the width of each hidden layer; for flat, 128 128"
    )
    activation: Literal["relu", "tanh"] = setting("relu", "relu or tanh")
    shared_trunk: bool = setting(True, "let the policy and the values share their hidden layers")
    rival_values: bool = setting(True, "also learn the other seats' values, which search needs")

    rollout_length: int = setting(
        128, "decisions in each game between updates; fewer in a short or a huge run", 1, 1 << 20
    )
    skip_forced: bool = setting(True, "play forced moves without the network")
    max_wait: int = setting(
        -1, "moves by opponents, and forced moves, played after each decision. A game that needs "
        "more sits out the next one. 0 waits for all games; -1 chooses for the scheme", -1, 1000,
    )  # fmt: skip
    max_episode_steps: int = setting(
        0, "truncate a game after this many decisions by the learner; 0 for no limit", 0, 1 << 30
    )
    stagger: bool = setting(
        True, "cut each game short once, at random, so that their stages differ"
    )
    shaping: float = setting(
        1.0, "weight of potential-based shaping for cities, plants and money; with your own "
        "network, 0 unless given", 0, 100,
    )  # fmt: skip
    margin: float = setting(0.0, "weight of a last reward for the margin over the others", 0, 100)

    algorithm: str = setting(
        "", "ppo, recurrent-ppo, mmd, pqn, or your own class as module:Name. By default ppo, or "
        "recurrent-ppo for a network with a memory",
    )  # fmt: skip
    keep: float = setting(
        0.25,
        "the share of a rollout to learn from, favouring decisions with large gradients",
        0,
        1,
    )
    minibatch_size: int = setting(
        2048, "about how many samples make a gradient step; it follows --num-envs", 1, 1 << 30
    )
    epochs: int = setting(1, "passes over each rollout", 1, 1000)
    optimiser: Literal["muon", "adam"] = setting("muon", "muon or adam")
    precision: Literal["auto", "float32", "bfloat16"] = setting(
        "auto", "of a built-in network's products while it learns on a CPU: float32, bfloat16, or "
        "auto for bfloat16 where the CPU has it",
    )  # fmt: skip
    learning_rate: float = setting(
        5e-3, "of the optimiser; with adam or --init-from, 0.001 unless given", 1e-12, 1
    )
    anneal: bool = setting(True, "lower the learning rate in a straight line to 0")
    weight_decay: float = setting(
        0.0, "each step shrinks the weights by this times the learning rate; for long runs", 0, 1
    )
    gamma: float = setting(1.0, "discount for each of a seat's own decisions", 0, 1)
    gae_lambda: float = setting(0.99, "lambda of the advantage estimate, likewise", 0, 1)
    clip_range: float = setting(0.2, "of the probability ratio", 1e-6, 10)
    entropy_coef: float = setting(0.015, "weight of the entropy bonus", 0, 100)
    anneal_entropy: bool = setting(True, "lower that weight in a straight line to 0")
    value_coef: float = setting(2.0, "weight of the value loss", 0, 100)
    max_grad_norm: float = setting(0.5, "gradients are clipped to this norm", 1e-6, 1e6)

    checkpoint_every: int = setting(20, "updates between saves of the run", 1, 10**9)
    evaluations: int = setting(
        5, "how often to measure the win rate, evenly from the start to the end", 0, 10**6
    )
    eval_opponents: tuple[str, ...] = setting(
        (), "against whom: each takes all other seats. By default --opponents, or else a ladder: "
        "random, follower and expert",
    )  # fmt: skip
    eval_games: int = setting(256, "games against each of them, with --num-players", 1, 10**6)
    tensorboard: bool = setting(False, "also log to TensorBoard, in the run's folder")

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_scheme(cls, given: dict[str, Any]) -> dict[str, Any]:
        usual = "fixed" if given.get("opponents") else "self"
        return given | {"scheme": given.get("scheme") or usual}

    def model_post_init(self, _: Any) -> None:
        if not 1 <= len(self.hidden) <= MAX_LAYERS:
            raise ValueError(f"`hidden` takes 1 to {MAX_LAYERS} widths, not {len(self.hidden)}")
        cli.check_range("seed", self.seed, 0, cli.MAX_SEED + 1 - self.num_seeds)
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

    def to_compare(self) -> dict[str, Any]:
        return self.game | {name: value for name, value in self if name != "game"}
