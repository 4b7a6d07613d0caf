"""Tunes the expert's weights with an evolution strategy.

Every seat of every game draws its own weights around the current ones, so a game tests as many
candidates as it has experts. The weights then move towards those that did better than average.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax.core.chance import key_from_seed

from ..games.power_grid.action_encoding import ActionTable
from ..games.power_grid.derived_features import DerivedFeatures
from . import characters, strategy
from .expert_params import PARAMS
from .weights import LARGEST, family

_MOVES_PER_CALL = 32  # finished games are replaced between calls
_MIXED_SHARE = 8  # one table in so many seats simple scripts too
_EXPERT, _SCRIPTS = -1, 4  # the first four of `characters.ballots`
_SHARE_OF_MARGIN = 0.4
_FULL_GENERATION = 3500  # candidates; fewer give a noisier direction, and so a shorter step


class Outcome(NamedTuple):
    """G: games. P: seats."""

    finished: jax.Array  # bool[G]
    wins: jax.Array  # float32[G, P]
    fitness: jax.Array  # float32[G, P]
    rounds: jax.Array  # int32[G]


class Report(NamedTuple):
    """Of one generation."""

    rounds: float  # the mean length of a game
    wins: float  # the candidates' share of the games with simple scripts; NaN if none finished


class Search:
    """Keeps `games` games going. `weights` is the best estimate so far."""

    def __init__(self, env: pg.Env, weights: np.ndarray, games: int, seed: int) -> None:
        self.weights = weights.astype(np.float32)
        self._env, self._table, self._games = env, ActionTable(env), games
        self._random, self._key = np.random.default_rng(seed), key_from_seed(seed)
        self._scales = np.array([param.scale for param in PARAMS.values()], np.float32)
        self._mixed = -(-games // _MIXED_SHARE)
        self._deal, self._play = jax.jit(self._replace), jax.jit(self._play_some)

        seats = (games, env.num_players)
        self._noise = np.zeros((*seats, *weights.shape), np.float32)
        self._candidates = np.zeros_like(self._noise)
        self._players = np.full(seats, _EXPERT, np.int32)
        shapes = jax.eval_shape(lambda: jax.vmap(env.init)(jax.random.split(self._key, games)))
        self._states = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self._start(np.ones(games, bool))

    def generation(self, step_size: float) -> Report:
        """Plays until `games` more games have finished, and then moves the weights."""
        batches = []
        count = 0
        while count < self._games:
            self._key, key = jax.random.split(self._key)
            self._states, outcome = self._play(key, self._states, self._candidates, self._players)
            finished, *results = jax.device_get(outcome)
            mixed = np.arange(self._games) < self._mixed
            columns = (self._noise, self._players == _EXPERT, mixed, *results)
            batches.append([column[finished] for column in columns])
            count += finished.sum()
            self._start(finished)

        noise, experts, mixed, wins, fitness, rounds = map(
            np.concatenate, zip(*batches, strict=True)
        )
        self._move(noise[experts], _advantages(fitness, experts)[experts], step_size)
        won = (wins * experts)[mixed].sum(axis=1)
        return Report(float(rounds.mean()), float(won.mean()) if len(won) else np.nan)

    def _move(self, noise: np.ndarray, advantages: np.ndarray, step_size: float) -> None:
        count = max(len(advantages), _FULL_GENERATION)
        direction = np.tensordot(advantages, noise, 1) / count
        moved = self.weights + step_size * self._scales * direction
        self.weights = moved.clip(-LARGEST, LARGEST).astype(np.float32)

        # Weights that suffer from noise get less of it, and the others more.
        tolerance = np.tensordot(advantages, noise**2 - 1, 1).mean(axis=0) / count
        self._scales *= np.exp(tolerance - tolerance.mean())

    def _start(self, games: np.ndarray) -> None:
        """Deals these games afresh, and draws their players."""
        count, seats, stages, params = int(games.sum()), *self._noise.shape[1:]
        # Half the noise is common to the stages, as a weight that is off is often off in all.
        draws = self._random.standard_normal((count, seats, stages + 1, params), np.float32)
        self._noise[games] = (draws[:, :, :1] + draws[:, :, 1:]) / np.sqrt(2)
        self._candidates[games] = self.weights + self._scales * self._noise[games]

        players = self._random.integers(_SCRIPTS, size=(count, seats))
        experts = self._random.integers(seats, size=(count, 1)) == np.arange(seats)
        unmixed = np.flatnonzero(games)[:, None] >= self._mixed
        self._players[games] = np.where(experts | unmixed, _EXPERT, players)
        self._key, key = jax.random.split(self._key)
        self._states = self._deal(key, self._states, games)

    def _replace(self, key: jax.Array, states: pg.State, games: jax.Array) -> pg.State:
        def replace(key: jax.Array, state: pg.State, fresh: jax.Array) -> pg.State:
            return jax.tree.map(lambda a, b: jnp.where(fresh, a, b), self._env.init(key), state)

        return jax.vmap(replace)(jax.random.split(key, self._games), states, games)

    def _play_some(
        self, key: jax.Array, states: pg.State, candidates: jax.Array, players: jax.Array
    ) -> tuple[pg.State, Outcome]:
        env, table, mixed = self._env, self._table, self._mixed

        def as_expert(key: jax.Array, state: pg.State, weights: jax.Array) -> jax.Array:
            mine = fence(weights[state.current_player])
            return strategy.act(key, DerivedFeatures(env, state), table, mine)

        def as_seated(
            key: jax.Array, state: pg.State, players: jax.Array, expert: jax.Array
        ) -> jax.Array:
            player = players[state.current_player]
            scripts = characters.ballots(key, DerivedFeatures(env, state), table)
            return jnp.where(player == _EXPERT, expert, scripts[player])

        def move(states: pg.State, key: jax.Array) -> tuple[pg.State, None]:
            keys = jax.random.split(key, self._games)
            actions = jax.vmap(as_expert)(keys, states, candidates)
            some = jax.tree.map(lambda leaf: leaf[:mixed], (keys, states, players, actions))
            actions = actions.at[:mixed].set(jax.vmap(as_seated)(*some))
            return jax.vmap(env.step)(states, actions), None

        states, _ = lax.scan(move, states, jax.random.split(key, _MOVES_PER_CALL))
        return states, jax.vmap(self._outcome)(states)

    def _outcome(self, state: pg.State) -> Outcome:
        """The fitness adds the margin to the win, which tells a near miss from a rout."""
        powered = jnp.minimum(state.fuelled_capacity, state.num_cities)
        if family(self._env) == "paper":
            powered = state.powered
        score = powered + jnp.minimum(state.money, 90) / 100
        others = ~np.eye(self._env.num_players, dtype=bool)
        margin = score - jnp.where(others, score, 0).max(axis=1)
        wins = state.winners / jnp.maximum(state.winners.sum(), 1)
        fitness = wins + _SHARE_OF_MARGIN * (0.5 + jnp.tanh(margin / 3) - wins)
        return Outcome(state.terminated | state.truncated, wins, fitness, state.round)


def _advantages(fitness: np.ndarray, experts: np.ndarray) -> np.ndarray:
    """[G, P]: each fitness, less the mean at tables with as many experts."""
    advantages, seated = fitness.copy(), experts.sum(axis=1)
    for count in np.unique(seated):
        alike = seated == count
        advantages[alike] -= fitness[alike][experts[alike]].mean()
    return advantages
