"""Plays the games for one update.

A tick is one pass of the network over all games, then a few moves that need no network: those of
opponents, and forced ones. A finished game stays for one more tick, in which the network values
its last state, and then starts again.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import distrax
import jax
import jax.numpy as jnp
from jax import lax

import powergrid_jax as pg
from agents.arena.match import WAIT, act_in_turn
from agents.loading import Agent
from agents.network import Network, sample_action
from agents.ppo.config import Config
from agents.ppo.shaping import potential


class Games(NamedTuple):
    """B: games on this device."""

    batch: pg.Batch
    learner: jax.Array  # int32[B]: the learner's seat, when it has opponents
    decisions: jax.Array  # int32[B]: by the learner, in the present game


class Tick(NamedTuple):
    """A: actions. P: seats."""

    observation: jax.Array  # float16[B, features]: most of a rollout's memory
    legal: jax.Array  # bool[B, A]
    action: jax.Array  # int32[B]
    log_prob: jax.Array  # float32[B]
    seat: jax.Array  # int32[B]: the observer
    decided: jax.Array  # bool[B]: the observer chose `action`; otherwise the game sat out
    finished: jax.Array  # bool[B]: this was the last state of its game
    potential: jax.Array  # float32[B, P]
    values: jax.Array  # float32[B, P]: with the potential; 0 once terminated
    rewards: jax.Array  # float32[B, P]: paid until the next tick


class Counts(NamedTuple):
    moves: jax.Array
    steps: jax.Array  # moves by the learner
    illegal: jax.Array
    games: jax.Array  # finished, truncated ones included
    truncated: jax.Array
    rounds: jax.Array  # of the finished games


class Rollout:
    def __init__(
        self, config: Config, games: pg.BatchEnv, network: Network, opponents: Sequence[Agent]
    ) -> None:
        self._config, self._games, self._env = config, games, games.env
        self._network, self._opponents = network, opponents

    def start(self, key: jax.Array, learner: jax.Array) -> Games:
        deal_key, length_key, move_key = jax.random.split(key, 3)
        batch, size = self._games.init(deal_key), self._games.num_envs
        if self._config.stagger:
            # Games last hundreds of moves, so without this an update would see only one stage.
            longest = 150 * self._env.num_players
            lengths = jax.random.randint(length_key, (size,), 0, longest)

            def move(number: jax.Array, states: pg.State) -> pg.State:
                keys = jax.random.split(jax.random.fold_in(move_key, number), size)
                actions = jax.vmap(self._env.random_action)(keys, states)
                return jax.vmap(self._env.step)(states, jnp.where(number < lengths, actions, WAIT))

            batch = batch.with_states(lax.fori_loop(0, longest, move, batch.states))
        return Games(batch, learner, jnp.zeros_like(learner))

    def collect(
        self, key: jax.Array, params: Any, games: Games
    ) -> tuple[Games, Tick, jax.Array, Counts]:
        """Returns the games, the ticks along a first axis, the values after them, and counts."""
        keys = jax.random.split(key, self._config.rollout_length)
        games, stacked = lax.scan(lambda games, key: self._tick(key, params, games), games, keys)
        ticks, counts = stacked
        last_values = self._look(key, params, games).values
        return games, ticks, last_values, jax.tree.map(jnp.sum, counts)

    def _look(self, key: jax.Array, params: Any, games: Games) -> Tick:
        states, players = games.batch.states, self._env.num_players
        seat = games.learner if self._opponents else states.current_player
        observation, legal = jax.vmap(self._env.observe)(states, seat), states.legal_action_mask
        logits, from_observer = self._network.run(params, observation, legal)
        action = sample_action(key, logits)

        shaping = self._config.shaping * potential(states)
        values = shaping + rotate(from_observer[:, :players], -seat)
        finished = self._finished(states, games)
        return Tick(
            observation=observation.astype(jnp.float16),
            legal=legal,
            action=action,
            log_prob=distrax.Categorical(logits).log_prob(action),
            seat=seat,
            decided=self._needs_network(states, games) & ~finished,
            finished=finished,
            potential=shaping,
            values=jnp.where(states.terminated[:, None], 0.0, values),
            rewards=jnp.zeros_like(values),
        )

    def _tick(self, key: jax.Array, params: Any, games: Games) -> tuple[Games, tuple[Tick, Counts]]:
        look_key, move_key = jax.random.split(key)
        tick, last = self._look(look_key, params, games), games.batch.states
        batch = self._games.restart(games.batch, tick.finished)
        games = games._replace(
            decisions=jnp.where(tick.finished, 0, games.decisions + tick.decided)
        )
        states, rewards, played = self._move_on(move_key, batch.states, games, tick)
        ended = (
            tick.finished,
            tick.finished & ~last.terminated,
            tick.finished * (last.round - last.truncated),
        )
        counts = Counts(*(count.sum() for count in (*played, *ended)))
        return games._replace(batch=batch.with_states(states)), (
            tick._replace(rewards=rewards),
            counts,
        )

    def _move_on(
        self, key: jax.Array, states: pg.State, games: Games, tick: Tick
    ) -> tuple[pg.State, jax.Array, tuple[jax.Array, ...]]:
        """Plays the decision, then what follows it. Also counts moves, steps and illegal moves."""

        def automatic(states: pg.State) -> jax.Array:
            return ~(self._needs_network(states, games) | states.terminated | states.truncated)

        def move(carry: tuple[Any, ...]) -> tuple[Any, ...]:
            number, states, rewards, counts = carry
            decides = tick.decided & (number == 0)
            moves = decides | automatic(states)
            actions = self._automatic_actions(jax.random.fold_in(key, number), states, games)
            actions = jnp.where(decides, tick.action, jnp.where(moves, actions, WAIT))
            after = jax.vmap(self._env.step)(states, actions)
            new = moves, moves & self._learner_moves(states, games), moves & after.illegal
            return number + 1, after, rewards + after.rewards, jax.tree.map(jnp.add, counts, new)

        carry = jnp.int32(0), states, tick.rewards, (jnp.zeros_like(games.decisions),) * 3
        if wait := self._max_wait:
            carry = lax.fori_loop(0, 1 + wait, lambda _, carry: move(carry), carry)
        else:
            carry = lax.while_loop(lambda c: (c[0] == 0) | automatic(c[1]).any(), move, carry)
        return carry[1:]

    @property
    def _max_wait(self) -> int:
        if self._config.max_wait >= 0:
            return self._config.max_wait
        return 3 * self._env.num_players if self._opponents else 3

    def _automatic_actions(self, key: jax.Array, states: pg.State, games: Games) -> jax.Array:
        # A random action is the forced one, where the learner is to move.
        lineup = [self._env.random_action, *self._opponents]
        places = (states.current_player - games.learner) % self._env.num_players
        keys = jax.random.split(key, self._games.num_envs)
        return jax.vmap(lambda *game: act_in_turn(lineup, *game))(keys, states, places)

    def _learner_moves(self, states: pg.State, games: Games) -> jax.Array:
        return (states.current_player == games.learner) | (not self._opponents)

    def _needs_network(self, states: pg.State, games: Games) -> jax.Array:
        has_choice = (states.num_legal_actions > 1) | (not self._config.skip_forced)
        return self._learner_moves(states, games) & has_choice

    def _finished(self, states: pg.State, games: Games) -> jax.Array:
        limit = self._config.max_episode_steps
        return states.terminated | states.truncated | (games.decisions >= limit) & (limit > 0)


def rotate(values: jax.Array, first: jax.Array) -> jax.Array:
    """Reorders the last axis, of seats, to start from `first`."""
    players = values.shape[-1]
    return jnp.take_along_axis(values, (first[..., None] + jnp.arange(players)) % players, axis=-1)
