"""A trained policy: its file, the games that it fits, and how it plays."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

import powergrid_jax as pg
from agents import tensorfiles
from agents.loading import Agent
from agents.network import Network, sample_action

FORMAT_VERSION = 1
_NETWORK_FIELDS = ("num_actions", "hidden", "activation", "shared_trunk")


@dataclasses.dataclass(frozen=True)
class Policy:
    env: pg.Env  # the game that it was trained on
    network: Network
    params: Any

    def write(self, path: Path, training: dict[str, Any]) -> None:
        """The names let a later release match the weights to its own features and actions."""
        about = {
            "game": self.env.settings,
            "network": {field: getattr(self.network, field) for field in _NETWORK_FIELDS},
            "observation_names": self.env.observation_names,
            "action_names": self.env.action_names,
            "training": training,
        }
        tensorfiles.write(path, "policy", FORMAT_VERSION, self.params, about)

    @staticmethod
    def read(path: Path) -> "Policy":
        file = tensorfiles.read(path, "policy", FORMAT_VERSION)
        env, shape = pg.make(**file.about["game"]), file.about["network"]
        network = Network(**shape | {"hidden": tuple(shape["hidden"])})
        for names in ("observation_names", "action_names"):
            if file.about[names] != list(getattr(env, names)):
                raise ValueError(f"{path}: its {names} are not those of this release")
        like = jax.eval_shape(lambda: initial_params(network, env, jax.random.key(0)))
        return Policy(env, network, file.restore(like))

    def agent(self, env: pg.Env, *, sample: bool = False) -> Agent:
        """A policy fits any number of players, reward, round limit and undrafted regions."""
        self._check_fit(env)
        seen = pg.make(**env.settings | {"observation": self.env.settings["observation"]})
        params = jax.tree.map(jnp.asarray, self.params)
        return jax.jit(lambda key, state: choose(seen, self.network, params, sample, key, state))

    def _check_fit(self, env: pg.Env) -> None:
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


def initial_params(network: Network, env: pg.Env, key: jax.Array) -> Any:
    observation, legal = (
        jnp.zeros(env.observation_size, jnp.float32),
        jnp.ones(env.num_actions, bool),
    )
    return network.init(key, observation, legal)


def choose(
    env: pg.Env, network: Network, params: Any, sample: bool, key: jax.Array, state: pg.State
) -> jax.Array:
    legal = state.legal_action_mask
    logits, _ = network.run(params, env.observe(state, state.current_player), legal)
    return sample_action(key, logits) if sample else jnp.argmax(logits).astype(jnp.int32)
