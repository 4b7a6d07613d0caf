"""A trained policy: its file, the games that it fits, and how it plays."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

import powergrid_jax as pg

from ..networks import describe, make_network
from ..networks.base import Network
from ..networks.sampling import sample
from . import tensorfiles

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Policy:
    env: pg.Env  # the game that it was trained on
    network: Network
    params: Any
    self_play: bool = True  # it had every seat, so its values favour no observer

    def write(self, path: Path, training: dict[str, Any]) -> None:
        """The names let a later release match the weights to its own features and actions."""
        about = {
            "game": self.env.settings,
            "network": describe(self.network),
            "feature_names": self.network.feature_names(self.env),
            "action_names": self.env.action_names,
            "training": training,
        }
        tensorfiles.write(path, "policy", FORMAT_VERSION, self.params, about)

    @staticmethod
    def read(path: Path) -> "Policy":
        file = tensorfiles.read(path, "policy", FORMAT_VERSION)
        env, network = pg.make(**file.about["game"]), make_network(**file.about["network"])
        names = {"feature_names": network.feature_names(env), "action_names": env.action_names}
        for key in names:
            if file.about[key] != list(names[key]):
                raise ValueError(f"{path}: its {key} are not those of this release")
        like = jax.eval_shape(lambda: network.initial_params(env, jax.random.key(0)))
        scheme = file.about["training"].get("config", {}).get("scheme", "self")
        return Policy(env, network, file.restore(like), scheme == "self")

    def agent(self, env: pg.Env, *, sample: bool = False) -> "PolicyAgent":
        """A policy fits any number of players, reward, round limit and undrafted regions."""
        self.check_fit(env)
        seen = pg.make(**env.settings | {"observation": self.env.settings["observation"]})
        return PolicyAgent(seen, self.network, jax.tree.map(jnp.asarray, self.params), sample)

    def check_fit(self, env: pg.Env) -> None:
        def traits(env: pg.Env) -> dict[str, Any]:
            settings = env.settings
            return {
                **{key: settings[key] for key in ("rules", "bids", "hidden_money")},
                "board": env.board_name,
                "regions": "draft" if settings["regions"] == "draft" else "not drafted",
            }

        trained, given = traits(self.env), traits(env)
        for key in trained:
            if trained[key] != given[key]:
                raise ValueError(
                    f"the policy was trained with {key}={trained[key]!r}, "
                    f"and does not fit a game with {key}={given[key]!r}"
                )
        if pg.make(**self.env.settings | {"board": env.settings["board"]}) != self.env:
            raise ValueError(
                f"the policy was trained on another version of the board {env.board_name!r}: "
                "its map, figures or special rules differ"
            )


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class PolicyAgent:
    """An agent like any other, which can also say what it thinks. Its leaves are its weights."""

    _env: pg.Env = dataclasses.field(metadata={"static": True})
    _network: Network = dataclasses.field(metadata={"static": True})
    _params: Any = dataclasses.field(repr=False)
    _sample: bool = dataclasses.field(default=False, metadata={"static": True})

    def __call__(self, key: jax.Array, state: pg.State) -> jax.Array:
        actions, logits, _ = self.weigh(state)
        return actions[sample(key, logits) if self._sample else jnp.argmax(logits)]

    def judge(self, state: pg.State) -> tuple[jax.Array, jax.Array]:
        """The probability of each action, and the value of the game to each seat."""
        actions, logits, values = self.weigh(state)
        return jnp.zeros(self._env.num_actions).at[actions].add(jax.nn.softmax(logits)), values

    @jax.jit
    def weigh(self, state: pg.State, seat: jax.Array | None = None) -> tuple[jax.Array, ...]:
        """The network's choices as actions, their logits, and the values by seat.

        With a `seat` other than the mover's, only the values mean anything.
        """
        seat = state.current_player if seat is None else seat
        sight, actions = self._network.see(self._env, state, seat)
        logits, values = self._network.run(self._params, sight)
        return actions, logits, jnp.roll(values[: self._env.num_players], seat)
