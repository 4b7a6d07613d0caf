"""One update of PPO as one compiled program: rollout, advantages, gradient steps."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import powergrid_jax as pg
from agents.arena.match import load_lineup
from agents.network import Network
from agents.policy import initial_params
from agents.ppo.advantages import advantages
from agents.ppo.config import Config
from agents.ppo.devices import check_memory, choose_devices
from agents.ppo.loss import Samples, ppo_loss
from agents.ppo.rollout import Rollout, Tick, rotate

_AXIS = "games"


class TrainState(NamedTuple):
    params: Any
    optimiser: Any
    games: Any  # Games
    key: Any  # uint32: raw key data, which a checkpoint can hold


class Trainer:
    """Checks the settings and compiles nothing. Each device plays its share of the games."""

    def __init__(self, config: Config, opponents: Sequence[str] = ()) -> None:
        """`opponents` stand in for those of `config`, whose files may have moved."""
        self.config, self.env = config, pg.make(**config.game)
        self.devices = choose_devices(config)
        names = _for_each_seat(tuple(opponents or config.opponents), self.env)
        self.opponents = load_lineup(names, self.env)
        check_memory(config, self.env, self.devices, self.opponents)
        self.network = Network(
            self.env.num_actions, config.hidden, config.activation, config.shared_trunk
        )
        self._optimiser = optax.chain(
            optax.clip_by_global_norm(config.max_grad_norm), optax.scale_by_adam(eps=1e-5)
        )
        share = pg.BatchEnv(self.env, config.num_envs // len(self.devices))
        self._rollout = Rollout(config, share, self.network, self.opponents)

        shape = (len(self.devices),)
        self._mesh = jax.make_mesh(shape, (_AXIS,), (AxisType.Auto,), devices=self.devices)
        spread = functools.partial(jax.shard_map, mesh=self._mesh, check_vma=False)
        whole = PartitionSpec()
        split = TrainState(whole, whole, PartitionSpec(_AXIS), whole)
        self._shardings = TrainState(*(NamedSharding(self._mesh, spec) for spec in split))
        self.init = jax.jit(spread(self._init, in_specs=(), out_specs=split))
        self.update = jax.jit(
            spread(self._update, in_specs=(split, whole), out_specs=(split, whole)),
            donate_argnums=0,
        )

    def shapes(self) -> TrainState:
        """What `init` returns, without the data."""

        def placed(part: Any, sharding: NamedSharding) -> Any:
            return jax.tree.map(
                lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding), part
            )

        return TrainState(*map(placed, jax.eval_shape(self.init), self._shardings))

    def place(self, state: TrainState) -> TrainState:
        """Moves a state from the host to the devices."""
        return TrainState(*map(jax.device_put, state, self._shardings))

    def _init(self) -> TrainState:
        key, params_key, games_key = jax.random.split(jax.random.key(self.config.seed), 3)
        params = initial_params(self.network, self.env, params_key)
        device, size = lax.axis_index(_AXIS), self.config.num_envs // len(self.devices)
        learner = (device * size + jnp.arange(size, dtype=jnp.int32)) % self.env.num_players
        games = self._rollout.start(jax.random.fold_in(games_key, device), learner)
        return TrainState(params, self._optimiser.init(params), games, jax.random.key_data(key))

    def _update(
        self, state: TrainState, learning_rate: jax.Array
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        following, key = jax.random.split(jax.random.wrap_key_data(state.key))
        play_key, learn_key = jax.random.split(jax.random.fold_in(key, lax.axis_index(_AXIS)))
        games, ticks, last_values, counts = self._rollout.collect(
            play_key, state.params, state.games
        )
        samples = self._samples(ticks, last_values)
        params, optimiser, losses = self._learn(learn_key, state, samples, learning_rate)

        counted = counts._asdict() | {"decisions": ticks.decided.sum()}
        finite = jnp.isfinite(optax.tree.norm(params))
        metrics = lax.psum(counted, _AXIS) | lax.pmean(losses, _AXIS) | {"finite": finite}
        return TrainState(params, optimiser, games, jax.random.key_data(following)), metrics

    def _samples(self, ticks: Tick, last_values: jax.Array) -> Samples:
        config, seats = self.config, jnp.arange(self.env.num_players)
        estimate = functools.partial(advantages, gamma=config.gamma, gae_lambda=config.gae_lambda)
        by_seat = jax.vmap(estimate, in_axes=1, out_axes=1)(
            ticks.rewards,
            jnp.concatenate([ticks.values, last_values[None]]),
            ticks.decided[..., None] & (ticks.seat[..., None] == seats),
            ticks.finished,
        )
        targets = rotate(by_seat + ticks.values - ticks.potential, ticks.seat)

        def mean(values: jax.Array) -> jax.Array:
            return lax.pmean(values.mean(), _AXIS)

        weight = ticks.decided / jnp.maximum(mean(ticks.decided), 1e-9)
        advantage = rotate(by_seat, ticks.seat)[..., 0]
        advantage -= mean(weight * advantage)
        advantage /= jnp.sqrt(mean(weight * advantage**2)) + 1e-8
        samples = Samples(
            observation=ticks.observation,
            legal=ticks.legal,
            action=ticks.action,
            log_prob=ticks.log_prob,
            advantage=advantage,
            targets=targets[..., :1] if self.opponents else targets,
            weight=weight,
        )
        return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), samples)

    def _learn(
        self, key: jax.Array, state: TrainState, samples: Samples, learning_rate: jax.Array
    ) -> tuple[Any, Any, dict[str, jax.Array]]:
        def loss(params: Any, minibatch: Samples) -> tuple[jax.Array, dict[str, jax.Array]]:
            observation = minibatch.observation.astype(jnp.float32)
            logits, values = self.network.run(params, observation, minibatch.legal)
            return ppo_loss(self.config, logits, values, minibatch)

        def descend(carry: tuple[Any, Any], rows: jax.Array) -> tuple[Any, dict[str, jax.Array]]:
            params, optimiser = carry
            minibatch = jax.tree.map(lambda array: array[rows], samples)
            gradients, losses = jax.grad(loss, has_aux=True)(params, minibatch)
            changes, optimiser = self._optimiser.update(lax.pmean(gradients, _AXIS), optimiser)
            params = optax.tree.add_scale(params, -learning_rate, changes)
            return (params, optimiser), losses

        ticks, size = self.config.rollout_length, len(samples.action)
        count = min(size, -(-size * len(self.devices) // self.config.minibatch_size))
        keys = jax.random.split(key, self.config.epochs)
        orders = jax.vmap(lambda key: shuffled_rows(key, ticks, size // ticks))(keys)
        rows = orders[:, : size - size % count].reshape(-1, size // count)
        (params, optimiser), losses = lax.scan(descend, (state.params, state.optimiser), rows)
        return params, optimiser, jax.tree.map(jnp.mean, losses)


def shuffled_rows(key: jax.Array, ticks: int, games: int) -> jax.Array:
    """Every row of a [ticks, games] table once, with neighbours from unrelated games.

    It shuffles the games and turns each tick by its own amount, which needs no long sort.
    """
    games_key, turn_key = jax.random.split(key)
    turns = jax.random.randint(turn_key, (ticks,), 0, games)
    columns = (jax.random.permutation(games_key, games)[:, None] + turns) % games
    return (jnp.arange(ticks) * games + columns).reshape(-1)


def _for_each_seat(names: tuple[str, ...], env: pg.Env) -> tuple[str, ...]:
    seats = env.num_players - 1
    if len(names) not in (0, 1, seats):
        raise ValueError(
            f"--opponents takes one agent or {seats} in a game of {env.num_players} players, "
            f"not {len(names)}"
        )
    return names * seats if len(names) == 1 else names
