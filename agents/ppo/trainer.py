"""One update of PPO, all on the device: `plays` make the rollouts, and `learn` the steps."""

import functools
import json
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from powergrid_jax.core.chance import key_from_seed, key_from_words

from ..core import tensorfiles
from ..core.compiling import compiler_options
from ..core.formats import NO_REFUSAL
from ..core.network import Params
from ..core.policy import Objective, Origin
from ..networks.agent import PolicyAgent
from .config import Config, Hyperparameters
from .devices import check_memory, choose_devices, learner
from .league import League, Scheme
from .loss import Samples, ppo_loss
from .minibatches import draw_rows, plan
from .optimiser import Optimiser, Weights, as_vector, first_moments
from .rollout import Games, Players, Rollout, Tick
from .samples import joined, make_samples, normalised, take_rows
from .table import Table

_AXIS = "games"

Metrics = dict[str, jax.Array]
Drawn = tuple[jax.Array, jax.Array]  # what `draw_rows` returns
Played = dict[str, Any]  # a table's rollout, in parts that the devices share in different ways


class TrainState(NamedTuple):
    """Every leaf has the seeds as its first axis. Checkpoints store the leaves by their paths."""

    params: Params
    optimiser: optax.ScaleByAdamState
    games: list[Games]  # by table
    league: League
    key: jax.Array  # uint32: raw key data


# How the devices share each part.
_WHOLE: Any = PartitionSpec()
_BY_GAME: Any = PartitionSpec(None, _AXIS)
_BY_TICK = PartitionSpec(None, None, _AXIS)
_STATE = TrainState(params=_WHOLE, optimiser=_WHOLE, games=_BY_GAME, league=_WHOLE, key=_WHOLE)
_PLAYED = {"seen": _BY_TICK, "ticks": _BY_TICK, "counts": _WHOLE}


class Trainer:
    """Checks the settings and compiles nothing. Each device plays its share of the games."""

    def __init__(
        self, config: Config, tables: Sequence[Table], devices: Sequence[jax.Device] = ()
    ) -> None:
        """`devices` are for compiling alone. By default it chooses among the machine's."""
        self.config, self.tables, self.network = config, tables, tables[0].network
        for table in tables:
            self._check(table)
        if config.num_seeds > 1 and not config.init_from:
            self.network.check_seeds()
        self.plan = plan(config, [table.share for table in tables])
        self.devices = list(devices) or choose_devices(config, self.plan, tables)
        if not devices:
            check_memory(config, self.plan, tables, self.devices)
        self.scheme = Scheme(config)
        self._rollouts = [Rollout(config, table, self.origin) for table in tables]

        self._mesh = Mesh(np.array(self.devices), (_AXIS,))
        self._init = jax.jit(self._first_states, compiler_options=compiler_options())
        # A program for each table, so that those of many compile side by side.
        of_play = (_BY_GAME, _WHOLE, _WHOLE), (_BY_GAME, _PLAYED)
        self.plays = [
            self._on_devices(functools.partial(self._play, i), *of_play) for i in range(len(tables))
        ]
        of_learn = (_STATE, _WHOLE, [_PLAYED] * len(tables)), (_STATE, _WHOLE)
        self.learn = self._on_devices(self._learn, *of_learn)

        def update(state: TrainState, hyper: Hyperparameters) -> tuple[TrainState, Metrics]:
            rest, by_table = state._replace(games=[]), zip(self.plays, state.games, strict=True)
            games, played = zip(*(play(own, rest, hyper) for play, own in by_table), strict=True)
            return self.learn(state._replace(games=list(games)), hyper, list(played))

        self.update = jax.jit(update, donate_argnums=0)

    @functools.cached_property
    def origin(self) -> Origin:
        config = self.config
        return Origin(
            game_name=config.game_name,
            games=tuple(json.dumps(table.kit.settings) for table in self.tables),
            feature_names=self.network.feature_names,
            action_names=self.network.referee.action_names,
            self_play=config.scheme == "self",
            custom=(*self.network.design.users_parts, *config.custom),
            objective=Objective.of(vars(config)),
        )

    @property
    def shardings(self) -> tuple[Any, Any, Any]:
        """Of a state, of what a table has played, and of the metrics."""
        return jax.tree.map(functools.partial(NamedSharding, self._mesh), (_STATE, _PLAYED, _WHOLE))

    def agent(self, params: Params, index: int) -> PolicyAgent:
        """The policy of one seed, at the first table."""
        own = jax.tree.map(lambda leaf: jnp.asarray(np.asarray(leaf)[index]), params)
        return PolicyAgent(own, self.tables[0].kit, self.network, self.origin)

    def init(self, params: Params = None) -> TrainState:
        """With `params`, every seed starts from those."""
        return self.place(jax.device_get(self._init(*self._init_arguments(params))))

    def lower_init(self, params: Params) -> jax.stages.Lowered:
        """Once that is compiled, `init` neither traces nor compiles."""
        return self._init.lower(*self._init_arguments(params))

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
        for table in self.tables:
            table.opponents.raise_failure()
            if table.teacher:
                table.teacher.raise_failure()

    def illegal_move(self, state: TrainState) -> ValueError:
        """The error for a state on the host, in which a game stands still at an illegal move."""
        for table, rollout, games in zip(self.tables, self._rollouts, state.games, strict=True):
            for seed, game in np.argwhere(games.refused != NO_REFUSAL):
                one = jax.tree.map(operator.itemgetter((seed, slice(game, game + 1))), games)
                (asked,) = rollout.asked(one, jax.vmap(table.referee.status)(one.batch.states))
                names = dict(enumerate(table.opponents.names))
                position = jax.tree.map(operator.itemgetter(0), one.batch.states)
                name = names.get(int(asked), "the learner")
                return table.referee.illegal_move(name, one.refused[0], position)
        raise AssertionError("no move was refused")

    def _check(self, table: Table) -> None:
        table.check_reward()
        _ = table.network.values_rivals  # which checks the outputs of a user's network
        first, network = self.network, table.network
        if network is not first:
            reason = network.misfit(first.feature_names, first.referee.action_names)
            weights = tensorfiles.by_name(first.param_shapes)
            if reason := reason or tensorfiles.misfit(weights, network.param_shapes):
                games = f"{self.tables[0].kit.describe()} and {table.kit.describe()}"
                raise ValueError(f"one set of weights cannot play both {games}: {reason}")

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
        keys = jax.vmap(lambda seed: jax.random.split(key_from_seed(seed), 3))(seeds)
        # One seed at a time: on a CPU, batched QR decompositions, as the orthogonal initialiser
        # would need, can each wait for a thread that another holds.
        params = params or lax.map(self.network.init, keys[:, 1])
        return _for_each_seed(self._first_state)(keys[:, 0], keys[:, 2], hyper, params)

    def _first_state(
        self, key: jax.Array, games_key: jax.Array, hyper: Hyperparameters, params: Params
    ) -> TrainState:
        league = self.scheme.start(params)
        counts, games = [table.referee.num_players for table in self.tables], []
        for i, (rollout, size) in enumerate(zip(self._rollouts, self.plan.games, strict=True)):
            # Each number of players has its own deals, whatever other tables there are.
            number = counts[i] + (counts[:i].count(counts[i]) << 16)
            chances = self._chances(i, league, hyper)
            games.append(rollout.start(jax.random.fold_in(games_key, number), size, chances))
        return TrainState(params, first_moments(params), games, league, jax.random.key_data(key))

    def _chances(self, number: int, league: League, hyper: Hyperparameters) -> jax.Array:
        present = len(self.tables[number].opponents.agents)
        return self.scheme.chances(league, hyper.self_play_share, present)

    def _play(
        self, number: int, games: Games, state: TrainState, hyper: Hyperparameters
    ) -> tuple[Games, Played]:
        """The `games` of one table. The `state` need hold none."""
        _, key, _ = jax.random.split(key_from_words(state.key), 3)
        chances = self._chances(number, state.league, hyper)
        players = Players(state.params, state.league.past, chances)
        key = jax.random.fold_in(key, number)
        games, ticks, counts = self._rollouts[number].collect(key, players, hyper, games)
        counted = counts._asdict() | {
            "decisions": ticks.decided.sum(),
            "seated": (games.member[:, None] == jnp.arange(self.scheme.size)[None]).sum(axis=0),
        }
        return games, {
            "seen": jax.tree.leaves(ticks.observation),
            "ticks": ticks._asdict() | {"observation": None},
            "counts": lax.psum(counted, _AXIS),
        }

    def _learn(
        self, state: TrainState, hyper: Hyperparameters, played: list[Played]
    ) -> tuple[TrainState, Metrics]:
        following, _, learn_key = jax.random.split(key_from_words(state.key), 3)
        games, ticks = state.games, []
        for table, own in zip(self.tables, played, strict=True):
            seen = jax.tree.unflatten(
                jax.tree.structure(table.network.observation_shapes), own["seen"]
            )
            ticks.append(Tick(**own["ticks"] | {"observation": seen}))
        samples = [
            make_samples(table, hyper, rollout.values_all_seats)
            for table, rollout in zip(ticks, self._rollouts, strict=True)
        ]
        samples = normalised(samples, sum(self.plan.games) * self.config.rollout_length, _AXIS)
        keys = jax.random.split(learn_key, (len(games), self.config.epochs))
        order = list(map(self._minibatches, keys, ticks, games))
        params, optimiser, losses = self._descend(state, samples, order, hyper)

        counts = [own["counts"] for own in played]
        metrics = jax.tree.map(lambda *tables: sum(tables), *counts) | lax.pmean(losses, _AXIS)
        if len(counts) > 1:
            metrics["by_table"] = jnp.array([(own["games"], own["wins"]) for own in counts])
        results = metrics["games"], metrics["wins"], metrics.pop("seated")
        league = self.scheme.after_update(state.league, params, *results)
        metrics["finite"] = jnp.isfinite(optax.tree.norm(params))
        return TrainState(params, optimiser, games, league, jax.random.key_data(following)), metrics

    def _minibatches(self, keys: jax.Array, ticks: Tick, games: Games) -> Drawn:
        """The minibatches of all epochs. Each epoch has its own key."""
        draw = jax.vmap(lambda key: draw_rows(key, self.plan, ticks.priority[:-1], games.number))
        return jax.tree.map(lambda drawn: lax.collapse(drawn, 0, 2), draw(keys))

    def _descend(
        self,
        state: TrainState,
        samples: list[Samples],
        order: list[Drawn],
        hyper: Hyperparameters,
    ) -> tuple[Params, optax.ScaleByAdamState, Metrics]:
        groups = self._alike(samples)
        shares = [sum(self.plan.games[i] for i in group) / sum(self.plan.games) for group in groups]
        networks = [learner(self.config, self.tables[group[0]].network) for group in groups]

        def loss(params: Params, minibatch: list[Samples]) -> tuple[jax.Array, Metrics]:
            by_group = [
                ppo_loss(hyper, *network.run(params, part.observation), part)
                for network, part in zip(networks, minibatch, strict=True)
            ]
            return jax.tree.map(lambda *terms: sum(map(operator.mul, shares, terms)), *by_group)

        def step(weights: Weights, rows: list[Drawn]) -> tuple[Weights, Metrics]:
            minibatch = [
                joined([take_rows(samples[i], *rows[i]) for i in group]) for group in groups
            ]
            gradients, losses = jax.grad(loss, has_aux=True)(optimiser.params(weights), minibatch)
            gradient = lax.pmean(as_vector(gradients), _AXIS)
            return optimiser.step(weights, gradient, hyper.learning_rate), losses

        optimiser = Optimiser(self.config, state.params)
        weights, losses = lax.scan(step, optimiser.join(state.params, state.optimiser), order)
        return optimiser.params(weights), optimiser.moments(weights), jax.tree.map(jnp.mean, losses)

    def _alike(self, samples: list[Samples]) -> list[list[int]]:
        """The tables that can share a pass of the network. A user's may differ by game."""
        groups: dict[Any, list[int]] = {}
        for i, own in enumerate(samples):
            shapes = tuple(leaf.shape[1:] for leaf in jax.tree.leaves(own))
            groups.setdefault(i if self.network.design.users_parts else shapes, []).append(i)
        return list(groups.values())


def _for_each_seed(function: Callable[..., Any]) -> Callable[..., Any]:
    def batched(*arguments: Any) -> Any:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        # One seed goes without vmap, under which a loop that seldom runs would cost every time.
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return batched
