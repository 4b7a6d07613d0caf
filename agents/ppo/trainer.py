"""One update of PPO as one compiled program: rollout, advantages, gradient steps."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.flatten_util
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import powergrid_jax as pg

from ..core.compiling import compiler_options
from ..loading import Agent, load
from ..networks import make_network
from .advantages import advantages
from .config import Config, Dials
from .devices import check_memory, choose_devices
from .imitation import Teacher
from .league import League, Scheme
from .loss import Samples, ppo_loss
from .minibatches import draw_rows, plan
from .opponents import Opponents
from .rollout import Games, Rollout, Sides, Tick, rotate

_AXIS = "games"
_MUON_RMS = 0.2  # about that of Adam's steps, so that one learning rate suits both


class TrainState(NamedTuple):
    """Every leaf has the seeds as its first axis."""

    params: Any
    optimiser: Any
    games: Any  # Games, for each number of players
    league: Any  # League
    key: Any  # uint32: raw key data, which a checkpoint can hold


class Trainer:
    """Checks the settings and compiles nothing. Each device plays its share of the games."""

    def __init__(self, config: Config, locate: Callable[[str], str] = str) -> None:
        """`locate` finds an agent of `config`, whose files may have moved."""
        self.config, self.env, self._locate = config, pg.make(**config.game), locate
        self.plan = plan(config, self.env.num_players)
        self.devices, self.scheme = choose_devices(config, self.plan), Scheme(config)
        shape = {key: getattr(config, key) for key in ("hidden", "activation", "shared_trunk")}
        self.network = make_network(config.network, **shape)
        self._rollouts = [self._rollout(players) for players in self.plan.games]
        check_memory(config, self.env, self.devices, self._rollouts[0].opponents.agents)
        self.examiners = self._examiners()
        self._optimiser = _optimiser(config)

        mesh, whole = Mesh(np.array(self.devices), (_AXIS,)), PartitionSpec()
        split = TrainState(whole, whole, PartitionSpec(None, _AXIS), whole, whole)
        self._shardings = TrainState(*(NamedSharding(mesh, spec) for spec in split))
        self._init = jax.jit(_for_each_seed(self._first_state), compiler_options=compiler_options())
        update = jax.shard_map(
            _for_each_seed(self._update),
            mesh=mesh,
            in_specs=(split, whole),
            out_specs=(split, whole),
            check_vma=False,
        )
        self.update = jax.jit(update, donate_argnums=0)

    def _rollout(self, players: int) -> Rollout:
        settings: dict[str, Any] = self.env.settings | {"num_players": players}
        config, env = self.config, pg.make(**settings)
        opponents = Opponents(config, env, self.network, list(map(self._locate, config.opponents)))
        teacher = Teacher(self._locate(config.imitate), env) if config.imitate else None
        return Rollout(config, env, self.network, opponents, teacher)

    def _examiners(self) -> dict[str, list[Agent]]:
        """The line-ups that the run is evaluated against, by name."""
        config, seats = self.config, self.env.num_players - 1
        if config.scheme == "fixed" and not config.eval_opponents:
            return {self.scheme.named[0]: self._rollouts[0].opponents.agents}
        if names := config.eval_opponents or config.opponents:
            return {name: [load(self._locate(name), self.env)] * seats for name in names}
        return {"random": [self.env.random_action] * seats}

    def init(self, params: Any = None) -> TrainState:
        """With `params`, every seed starts from those."""
        return self.place(jax.device_get(self._init(*self._init_arguments(params))))

    def shapes(self) -> TrainState:
        """What `init` returns, without the data."""

        def placed(part: Any, sharding: NamedSharding) -> Any:
            return jax.tree.map(
                lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding), part
            )

        shapes = self._init.eval_shape(*self._init_arguments(None))
        return TrainState(*map(placed, shapes, self._shardings))

    def place(self, state: TrainState) -> TrainState:
        """Moves a state from the host, where each process has all of it, to the devices."""

        def placed(part: Any, sharding: NamedSharding) -> Any:
            return jax.tree.map(
                lambda leaf: jax.make_array_from_callback(leaf.shape, sharding, leaf.__getitem__),
                part,
            )

        return TrainState(*map(placed, state, self._shardings))

    def _init_arguments(self, params: Any) -> tuple[Any, ...]:
        seeds = np.array(self.config.seeds, np.uint32)
        params = jax.tree.map(lambda leaf: np.stack([leaf] * len(seeds)), params)
        return seeds, self.config.dials([0] * len(seeds)), params

    def _first_state(self, seed: jax.Array, dials: Dials, params: Any) -> TrainState:
        key, params_key, games_key = jax.random.split(jax.random.key(seed), 3)
        params = params or self.network.initial_params(self.env, params_key)
        league = self.scheme.start(params)
        chances = self.scheme.chances(league, dials.self_play_share)
        games = [
            rollout.start(jax.random.fold_in(games_key, players), size, chances)
            for rollout, (players, size) in zip(
                self._rollouts, self.plan.games.items(), strict=True
            )
        ]
        optimiser = self._optimiser.init(params)
        return TrainState(params, optimiser, games, league, jax.random.key_data(key))

    def _update(self, state: TrainState, dials: Dials) -> tuple[TrainState, dict[str, jax.Array]]:
        following, play_key, learn_key = jax.random.split(jax.random.wrap_key_data(state.key), 3)
        league: League = state.league
        chances = self.scheme.chances(league, dials.self_play_share)
        sides = Sides(state.params, league.past, chances, dials)
        played = [
            rollout.collect(jax.random.fold_in(play_key, i), sides, state.games[i])
            for i, rollout in enumerate(self._rollouts)
        ]
        games, ticks, counts = map(list, zip(*played, strict=True))
        drawn = sum(self.plan.games.values()) * self.config.rollout_length
        samples = _normalised([self._samples(table, dials) for table in ticks], drawn)
        keys = jax.random.split(learn_key, (len(games), self.config.epochs))
        order = list(map(self._minibatches, keys, ticks, games))
        params, optimiser, losses = self._learn(state, samples, order, dials)

        members = jnp.concatenate([table.member for table in games])
        counted = jax.tree.map(lambda *tables: sum(tables), *counts)._asdict() | {
            "decisions": sum(table.decided.sum() for table in ticks),
            "seated": (members[:, None] == jnp.arange(self.scheme.size)).sum(axis=0),
        }
        metrics = lax.psum(counted, _AXIS) | lax.pmean(losses, _AXIS)
        results = metrics["games"], metrics["wins"], metrics.pop("seated")
        league = self.scheme.after_update(league, params, *results)
        metrics["finite"] = jnp.isfinite(optax.tree.norm(params))
        return TrainState(params, optimiser, games, league, jax.random.key_data(following)), metrics

    def _samples(self, ticks: Tick, dials: Dials) -> Samples:
        """Rows for all ticks. Those of the last are never drawn."""
        players = ticks.values.shape[-1]
        # The values of opponents are estimated on the learner's clock.
        own = ticks.alone[..., None] | (ticks.seat[..., None] == jnp.arange(players))
        estimate = functools.partial(advantages, gamma=dials.gamma, gae_lambda=dials.gae_lambda)
        by_seat = jax.vmap(estimate, in_axes=1, out_axes=1)(
            ticks.rewards[:-1],
            ticks.values,
            (ticks.decided[..., None] & own)[:-1],
            ticks.finished[:-1],
        )
        by_seat = jnp.pad(by_seat, ((0, 1), (0, 0), (0, 0)))
        valued = players if self.config.rival_values else 1
        targets = rotate(by_seat + ticks.values - ticks.potential, ticks.seat)[..., :valued]
        samples = Samples(
            sight=ticks.sight,
            choice=ticks.choice,
            lesson=ticks.lesson,
            log_prob=ticks.log_prob,
            advantage=rotate(by_seat, ticks.seat)[..., 0],
            weight=ticks.decided.astype(jnp.float32),
            targets=targets,
            target_weights=jnp.broadcast_to(~ticks.finished[..., None] / valued, targets.shape),
        )
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), samples)

    def _minibatches(self, keys: jax.Array, ticks: Tick, games: Games) -> jax.Array:
        """The rows of each, for an epoch for each key."""
        draw = jax.vmap(lambda key: draw_rows(key, self.plan, ticks.doubt[:-1], games.number))
        return draw(keys).reshape(-1, len(games.number) // self.plan.groups * self.plan.ticks)

    def _learn(
        self, state: TrainState, samples: list[Samples], order: list[jax.Array], dials: Dials
    ) -> tuple[Any, Any, dict[str, jax.Array]]:
        def loss(params: Any, minibatch: Samples) -> tuple[jax.Array, dict[str, jax.Array]]:
            return ppo_loss(dials, *self.network.run(params, minibatch.sight), minibatch)

        def descend(carry: tuple[Any, Any], rows: list[jax.Array]) -> tuple[Any, Any]:
            params, optimiser = carry
            parts = map(jax.tree.map, map(operator.itemgetter, rows), samples)
            gradients, losses = jax.grad(loss, has_aux=True)(params, jax.tree.map(_join, *parts))
            changes, optimiser = self._optimiser.update(_averaged(gradients), optimiser, params)
            return (optax.tree.add_scale(params, dials.learning_rate, changes), optimiser), losses

        (params, optimiser), losses = lax.scan(descend, (state.params, state.optimiser), order)
        return params, optimiser, jax.tree.map(jnp.mean, losses)


def _optimiser(config: Config) -> optax.GradientTransformation:
    """With a learning rate of 1, since the real one is a dial."""
    step = optax.adam(1.0, eps=1e-5)
    if config.optimiser == "muon":
        step = optax.contrib.muon(1.0, beta=0.9, consistent_rms=_MUON_RMS)
    return optax.chain(optax.clip_by_global_norm(config.max_grad_norm), step)


def _for_each_seed(function: Callable[..., Any]) -> Callable[..., Any]:
    def batched(*arguments: Any) -> Any:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        # One seed goes without vmap, under which a loop that seldom runs would cost every time.
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return batched


def _averaged(gradients: Any) -> Any:
    """Over the devices, in one exchange."""
    flat, restore = jax.flatten_util.ravel_pytree(gradients)
    return restore(lax.pmean(flat, _AXIS))


def _normalised(tables: list[Samples], drawn: int) -> list[Samples]:
    """Advantages of mean 0 and variance 1 over the decisions of all tables and devices."""

    def total(of: Callable[[Samples], jax.Array]) -> jax.Array:
        return lax.psum(sum(of(table).sum() for table in tables), _AXIS)

    decisions = total(lambda table: table.weight).clip(min=1)
    mean = total(lambda table: table.weight * table.advantage) / decisions
    spread = jnp.sqrt(total(lambda table: table.weight * (table.advantage - mean) ** 2) / decisions)
    return [
        table._replace(
            advantage=(table.advantage - mean) / (spread + 1e-8),
            weight=table.weight * float(drawn) / decisions,
        )
        for table in tables
    ]


def _join(*tables: jax.Array) -> jax.Array:
    """One array from those of several tables. Seats that a table lacks are zeros."""
    widest = max(table.shape[-1] for table in tables)

    def padded(table: jax.Array) -> jax.Array:
        if table.ndim == 1:
            return table
        return jnp.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, widest - table.shape[-1])])

    return jnp.concatenate([padded(table) for table in tables])
