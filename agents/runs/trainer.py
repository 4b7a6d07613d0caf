"""One update, all on the device: `plays` make the rollouts, and `learn` runs the algorithm."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from powergrid_jax._xla.packed import when
from powergrid_jax.core.chance import key_from_seed, key_from_words

from ..core import tensorfiles
from ..core.compiling import compiler_options
from ..core.network import Params
from ..core.progress import progress_bar
from ..networks.agent import PolicyAgent
from ..rl.algorithm import DEVICES
from ..rl.config import Config, Hyperparameters
from ..rl.games import TrainingGame
from ..rl.in_progress import Games, Players
from ..rl.league import League, Scheme
from ..rl.minibatches import lay_out
from ..rl.networks import Network
from ..rl.rollout import Rollout
from ..rl.trajectory import Trajectory
from .devices import check_memory, choose_devices
from .learner import Learner

Metrics = dict[str, Any]
_MANY_KINDS = 5  # of game. Checking one traces its features, which takes about a second.


class TrainState(NamedTuple):
    """Every leaf has the seeds as its first axis. Checkpoints store the leaves by their paths."""

    params: Params
    algorithm: Any  # its state
    games: list[Games]  # by kind of game
    league: League
    key: jax.Array  # uint32: raw key data


class Played(NamedTuple):
    """A rollout of one kind of game."""

    trajectory: Trajectory
    counts: Metrics


# How the devices share each part.
_WHOLE: Any = PartitionSpec()
_BY_GAME: Any = PartitionSpec(None, DEVICES)
_BY_ROW: Any = PartitionSpec(None, None, DEVICES)
_STATE = TrainState(params=_WHOLE, algorithm=_WHOLE, games=_BY_GAME, league=_WHOLE, key=_WHOLE)
_PLAYED = Played(trajectory=_BY_ROW, counts=_WHOLE)


class Trainer:
    """Checks the settings and compiles nothing. Each device plays its share of the games."""

    def __init__(
        self,
        config: Config,
        games: Sequence[TrainingGame],
        learner: Learner,
        devices: Sequence[jax.Device] = (),
        progress: bool = False,
    ) -> None:
        """Give `devices` only to compile for hardware that is not here."""
        self.config, self.games, self.learner = config, games, learner
        self.network = Network(config, [g.spec for g in games], [g.network for g in games])
        self._check(progress)
        self.layout = lay_out(config, [game.share for game in games], learner.needs_sequences)
        self.devices = list(devices) or choose_devices(config, self.layout, games)
        if not devices:
            check_memory(config, self.layout, games, self.devices)
        self.scheme = Scheme(config)
        self._rollouts = [Rollout(config, g, self.network, i) for i, g in enumerate(games)]

        self._mesh = Mesh(np.array(self.devices), (DEVICES,))
        self._init = jax.jit(self._first_states, compiler_options=compiler_options(runs_once=True))
        # A program for each kind of game, so that those of many compile side by side.
        of_play = (_BY_GAME, _WHOLE, _WHOLE), (_BY_GAME, _PLAYED)
        self.plays = [
            self._on_devices(functools.partial(self._play, i), *of_play) for i in range(len(games))
        ]
        of_learn = (_STATE, _WHOLE, [_PLAYED] * len(games)), (_STATE, _WHOLE)
        self.learn = self._on_devices(self._learn, *of_learn)

    @property
    def shardings(self) -> tuple[Any, Any, Any]:
        """How the devices share a state, a rollout and the metrics."""
        return jax.tree.map(functools.partial(NamedSharding, self._mesh), (_STATE, _PLAYED, _WHOLE))

    def agent(self, params: Params, index: int) -> PolicyAgent:
        """The policy of one seed, in the first game."""
        own = jax.tree.map(lambda leaf: jnp.asarray(np.asarray(leaf)[index]), params)
        return self.network.agent(own)

    def init(self, params: Params = None) -> TrainState:
        """The first state. With `params`, every seed starts from those weights."""
        return self.place(jax.device_get(self._init(*self._init_arguments(params))))

    def shapes(self) -> TrainState:
        """What `init` returns, without the data."""
        return self._with_shardings(
            lambda leaf, sharding: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding),
            self._init.eval_shape(*self._init_arguments(None)),
        )

    def place(self, state: TrainState) -> TrainState:
        """Moves a state from the host, where each process has all of it, to the devices."""
        return self._with_shardings(
            lambda leaf, sharding: jax.make_array_from_callback(
                leaf.shape, sharding, leaf.__getitem__
            ),
            state,
        )

    def raise_failure(self) -> None:
        """After an update: raises what a host agent raised in it, if anything."""
        for rollout in self._rollouts:
            rollout.mover.raise_failure()

    def check_moves(self, state: TrainState) -> None:
        """For a state on the host: raises an error if a game stands still at an illegal move."""
        for rollout, games in zip(self._rollouts, state.games, strict=True):
            for index in range(self.config.num_seeds):
                rollout.mover.check_moves(jax.tree.map(operator.itemgetter(index), games))

    def _check(self, progress: bool) -> None:
        shown = progress and len(self.games) >= _MANY_KINDS
        with progress_bar(len(self.games), "kind", "Checking", disable=not shown) as bar:
            for game in self.games:
                self._check_game(game)
                bar.update()
        first = self.games[0].network
        if self.config.num_seeds > 1 and not self.config.init_from:
            first.check_seeds()
        self.learner.check_network(first)

    def _check_game(self, game: TrainingGame) -> None:
        game.check()
        network, first = game.network, self.games[0].network
        _ = network.values_rivals  # which checks the outputs of a user's network
        if network is not first:
            reason = network.incompatibility(first.feature_names, first.wrapper.action_names)
            weights = tensorfiles.by_name(first.param_shapes)
            if reason := reason or tensorfiles.incompatibility(weights, network.param_shapes):
                both = f"{self.games[0].spec.describe()} and {game.spec.describe()}"
                raise ValueError(f"one set of weights cannot play both {both}: {reason}")

    def _on_devices(self, function: Callable[..., Any], given: Any, returned: Any) -> Any:
        return jax.shard_map(
            _for_each_seed(function),
            mesh=self._mesh,
            in_specs=given,
            out_specs=returned,
            check_vma=False,
        )

    def _with_shardings(self, leaf_on: Callable[..., Any], state: TrainState) -> TrainState:
        parts = zip(state, self.shardings[0], strict=True)
        return TrainState(*(jax.tree.map(lambda x, s=s: leaf_on(x, s), part) for part, s in parts))

    def _init_arguments(self, params: Params) -> tuple[Any, ...]:
        seeds = np.array(self.config.seeds, np.uint32)
        params = jax.tree.map(lambda leaf: np.stack([leaf] * len(seeds)), params)
        return seeds, self.config.hyperparameters([0] * len(seeds)), params

    def _first_states(self, seeds: jax.Array, hyper: Hyperparameters, params: Params) -> TrainState:
        def first_weights(given: tuple[jax.Array, Hyperparameters, Params]) -> tuple[Params, Any]:
            key, hyper, params = given
            params = params or self.network.init(key)
            algorithm = self.learner.algorithm(self.network, self.layout, hyper)
            return self.learner.init(algorithm, jax.random.fold_in(key, 1), params)

        keys = jax.vmap(lambda seed: jax.random.split(key_from_seed(seed), 3))(seeds)
        # One seed at a time: on a CPU, batched QR decompositions, as the orthogonal initialiser
        # would need, can each wait for a thread that another holds.
        weights = lax.map(first_weights, (keys[:, 1], hyper, params))
        return _for_each_seed(self._first_state)(keys[:, 0], keys[:, 2], hyper, *weights)

    def _first_state(
        self, key: jax.Array, games_key: jax.Array, hyper: Hyperparameters, params: Params, own: Any
    ) -> TrainState:
        league = self.scheme.start(self.games[0].network.own_params(params))
        counts, games = [game.wrapper.num_players for game in self.games], []
        for i, (rollout, size) in enumerate(zip(self._rollouts, self.layout.games, strict=True)):
            # Each number of players has its own deals, whatever other games there are.
            number = counts[i] + (counts[:i].count(counts[i]) << 16)
            chances = self._chances(i, league, hyper)
            games.append(rollout.start(jax.random.fold_in(games_key, number), size, chances))
        return TrainState(params, own, games, league, jax.random.key_data(key))

    def _chances(self, number: int, league: League, hyper: Hyperparameters) -> jax.Array:
        return self.scheme.chances(league, hyper.self_play_share, self.config.opponents_of(number))

    def _play(
        self, number: int, games: Games, state: TrainState, hyper: Hyperparameters
    ) -> tuple[Games, Played]:
        """A rollout of the `games` of one kind. The `state` need hold none."""
        _, key, _ = jax.random.split(key_from_words(state.key), 3)
        chances = self._chances(number, state.league, hyper)
        players = Players(state.params, state.league.past, chances)
        # As a constant array, the number does not keep two games from sharing a program.
        key = jax.random.fold_in(key, jnp.asarray(np.array([number], np.int32))[0])
        games, trajectory, counts = self._rollouts[number].collect(
            key, players, hyper, games, self.config.rollout_length
        )
        counted = counts._asdict() | {
            "decisions": trajectory.decided.sum(),
            "seated": (games.member[:, None] == jnp.arange(self.scheme.size)[None]).sum(axis=0),
        }
        return games, Played(trajectory, lax.psum(counted, DEVICES))

    def _learn(
        self, state: TrainState, hyper: Hyperparameters, played: list[Played]
    ) -> tuple[TrainState, Metrics]:
        following, _, key = jax.random.split(key_from_words(state.key), 3)
        algorithm = self.learner.algorithm(self.network, self.layout, hyper)
        old, trajectories = (state.params, state.algorithm), [own.trajectory for own in played]
        new, own_metrics = self.learner.update(algorithm, key, *old, trajectories)
        # A seed that has made all its steps waits for the others.
        params, own = when(hyper.progress < 1, new, old) if self.config.num_seeds > 1 else new

        counts = [own.counts for own in played]
        metrics: Metrics = jax.tree.map(lambda *kinds: sum(kinds), *counts)
        if len(counts) > 1:
            metrics["by_game"] = jnp.array([(own["games"], own["wins"]) for own in counts])
        results = metrics["games"], metrics["wins"], metrics.pop("seated")
        weights = self.games[0].network.own_params(params)
        league = self.scheme.after_update(state.league, weights, *results)
        metrics |= {"algorithm": own_metrics, "finite": jnp.isfinite(optax.tree.norm(params))}
        metrics["devices_agree"] = self.learner.devices_agree(new)
        return TrainState(params, own, state.games, league, jax.random.key_data(following)), metrics


def _for_each_seed(function: Callable[..., Any]) -> Callable[..., Any]:
    def batched(*arguments: Any) -> Any:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        # One seed goes without vmap, under which a loop that seldom runs would cost every time.
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return batched
