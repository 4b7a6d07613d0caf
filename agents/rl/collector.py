"""The parts of a training loop of your own: a network, its games, and the policy that it learns."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import listing
from powergrid_jax.core.chance import with_our_generator
from powergrid_jax.core.game import Game, Start
from powergrid_jax.core.wrapper import EnvWrapper

from ..core import cli, tensorfiles
from ..core.compiling import compiler_options
from ..core.network import Architecture, Layers, Observe, Params, read_network, read_observe
from ..games import spec_for
from ..loading import AgentLike, seat
from ..networks import make_network
from ..networks.agent import PolicyAgent
from .defaults import with_defaults
from .games import Record, TrainingGame, one_for_each_seat
from .in_progress import Games, Players
from .networks import Network
from .rollout import Rollout
from .trajectory import Trajectory

_OF_A_NETWORK = (*Layers._fields, "precision", "rival_values", "shaping", "margin", "gamma")
_OF_A_COLLECTOR = ("stagger", "skip_forced", "max_wait", "max_episode_steps")


def network(
    env: Game, kind: Any = None, *, observe: Observe | str = "", **settings: Any
) -> Network:
    """A network for this game: "general", "scoring", "flat" or a flax module, as in `train`.

    Its settings are `hidden`, `activation`, `shared_trunk` and `precision`, and those that say what
    its values mean: `shaping`, `margin`, `gamma` and `rival_values`. The defaults are `train`'s.
    """
    _check_names("rl.network", settings, _OF_A_NETWORK)
    spec = spec_for(env)
    observe = read_observe(observe, [spec.wrapper])
    name, module = read_network(kind or ("flat" if observe else spec.networks[0]))
    config = with_defaults(spec, settings | {"network": name})
    layers = Layers(*(getattr(config, n) for n in Layers._fields)) if module is None else None
    made = make_network(spec, Architecture(name, layers, module, observe))
    _ = made.values_rivals  # which checks the outputs of a user's network
    return Network(config, [spec], [made])


def policy(network: Network, params: Params, *, sample: bool = False) -> PolicyAgent:
    """The agent that plays by these weights. `policy.save(path)` writes it to a file."""
    own = {name: params[name] for name in network.param_shapes if name in params}
    if reason := tensorfiles.incompatibility(tensorfiles.by_name(own), network.param_shapes):
        raise ValueError(f"these weights are not of this network: {reason}")
    agent = network.agent(jax.tree.map(jnp.asarray, own), sample=sample)
    # It may have learned against opponents, so a search must not rely on its values of rivals.
    return dataclasses.replace(agent, metadata=agent.metadata._replace(self_play=False))


def jit(function: Callable[..., Any], **keywords: Any) -> Any:
    """`jax.jit` with the trainer's compiler options, which make an update faster on a CPU.

    JAX takes those only for the outermost function.
    """
    return jax.jit(function, compiler_options=compiler_options(), **keywords)


class Collector:
    """Plays `num_envs` games with a network. `init` and `collect` are pure, and work under `jit`.

    It plays forced moves and the `opponents`' moves itself, and starts finished games again.
    Without opponents the network takes every seat. `start` and `record` are as in `train`, and so
    are the settings `stagger`, `skip_forced`, `max_wait` and `max_episode_steps`. An opponent's
    illegal move stops its game, and `check` then raises the error.
    """

    def __init__(
        self,
        env: Game,
        network: Network,
        num_envs: int = 1024,
        opponents: AgentLike | Sequence[AgentLike] | None = None,
        *,
        start: Start | None = None,
        record: Record | None = None,
        **settings: Any,
    ) -> None:
        _check_names("rl.Collector", settings, _OF_A_COLLECTOR)
        if not (isinstance(network, Network) and network.specs[0].wrapper.is_for(env)):
            raise ValueError("`network` must be what rl.network gave for this game")
        spec, given = network.specs[0], [] if opponents is None else opponents
        lineup: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        seating = seat(spec, one_for_each_seat(lineup, spec) if lineup else [])
        settings |= {name: getattr(network.config, name) for name in _OF_A_NETWORK}
        settings |= {"num_envs": num_envs, "opponents": seating.names}
        config = with_defaults(spec, settings)
        wrapper = EnvWrapper(env, start) if start else spec.wrapper
        game = TrainingGame(spec, wrapper, network.by_game[0], seating, record=record)
        game.check()
        self._config, self._rollout = config, Rollout(config, game, network, 0)
        self._chances = np.array([0, 1] if lineup else [1], np.float32)  # of self-play and line-up
        self._hyper = jax.tree.map(lambda by_seed: by_seed[0], config.hyperparameters([0]))

    def init(self, key: jax.Array) -> Games:
        """New games. With `stagger` each is cut short once, so that their stages soon differ."""
        start = jax.jit(self._rollout.start, static_argnums=1)
        return start(with_our_generator(key), self._config.num_envs, self._chances)

    def collect(
        self, key: jax.Array, params: Params, games: Games, length: int = 128
    ) -> tuple[Games, Trajectory]:
        """Samples up to `length` decisions in each game. The trajectory has one more row."""
        length = cli.checked_count("length", length, 1, 1 << 20)
        players = Players(params, None, jnp.asarray(self._chances))
        key = with_our_generator(key)
        games, trajectory, _ = self._rollout.collect(key, players, self._hyper, games, length)
        return games, trajectory

    def check(self, games: Games) -> None:
        """Outside `jit`: raises an opponent's illegal move or exception, which stops its game."""
        self._rollout.mover.raise_failure()
        self._rollout.mover.check_moves(jax.device_get(games))


def _check_names(what: str, settings: dict[str, Any], valid: Sequence[str]) -> None:
    if unknown := sorted(settings.keys() - valid):
        raise ValueError(f"{what} has no setting {unknown[0]!r}; valid choices: {listing(valid)}")
