"""Plays the games of one table size for one update.

A tick is one pass of the network over all games, then a few moves that need no learner: those of
opponents, and forced ones. A finished game stays for one more tick, in which the network values
its last state, and then starts again. Each game has its own keys, so that it goes the same way on
any number of devices.
"""

from typing import Any, NamedTuple

import distrax
import jax
import jax.numpy as jnp
from jax import lax

import powergrid_jax as pg
from powergrid_jax.core.kernels import FEW_GAMES, one_kernel

from ..arena.match import WAIT
from ..networks.base import Network, Sight
from ..networks.sampling import sample
from ..powergrid import shaping
from .config import Config, Dials
from .imitation import NO_LESSON, Teacher
from .league import SELF
from .opponents import Opponents

_fold_in = jax.vmap(jax.random.fold_in, in_axes=(0, None))


class Games(NamedTuple):
    """B: games on this device."""

    batch: pg.Batch
    number: jax.Array  # int32[B]: among the games of this size on all devices
    member: jax.Array  # int32[B]: of the league, in the other seats
    decisions: jax.Array  # int32[B]: by the learner, in the present game


class Sides(NamedTuple):
    """What stays the same during a rollout."""

    params: Any
    past: Any
    chances: jax.Array  # float32[members]
    dials: Dials


class Tick(NamedTuple):
    """P: seats."""

    sight: Sight
    choice: jax.Array  # int32[B]
    lesson: jax.Array  # int32[B]: the teacher's choice, or NO_LESSON
    log_prob: jax.Array  # float32[B]
    doubt: jax.Array  # float32[B]: the entropy, or more if the teacher surprised the learner
    seat: jax.Array  # int32[B]: the observer
    alone: jax.Array  # bool[B]: the learner has only that seat
    decided: jax.Array  # bool[B]: the observer made `choice`; otherwise the game sat out
    finished: jax.Array  # bool[B]: this was the last state of its game
    potential: jax.Array  # float32[B, P]
    values: jax.Array  # float32[B, P]: with the potential; only the margin once terminated
    rewards: jax.Array  # float32[B, P]: paid until the next tick


class Counts(NamedTuple):
    moves: jax.Array
    steps: jax.Array  # moves by the learner
    illegal: jax.Array
    truncated: jax.Array
    rounds: jax.Array  # of the finished games
    games: jax.Array  # [members]: finished, truncated ones included
    wins: jax.Array  # [members]: by the learner's own seat


class Rollout:
    def __init__(
        self,
        config: Config,
        env: pg.Env,
        network: Network,
        opponents: Opponents,
        teacher: Teacher | None,
    ) -> None:
        self._config, self.env, self._network = config, env, network
        self.opponents, self._teacher = opponents, teacher

    def start(self, key: jax.Array, size: int, chances: jax.Array) -> Games:
        deal_key, length_key, move_key, member_key = jax.random.split(key, 4)
        batch = pg.BatchEnv(self.env, size).init(deal_key)
        if self._config.stagger:
            # Games last hundreds of moves, so without this an update would see only one stage.
            longest = 150 * self.env.num_players
            lengths = jax.random.randint(length_key, (size,), 0, longest)

            def move(number: jax.Array, states: pg.State) -> pg.State:
                keys = jax.random.split(jax.random.fold_in(move_key, number), size)
                actions = jax.vmap(self.env.random_action)(keys, states)
                return jax.vmap(self.env.step)(states, jnp.where(number < lengths, actions, WAIT))

            batch = batch.with_states(lax.fori_loop(0, longest, move, batch.states))
        numbers = jnp.arange(size, dtype=jnp.int32)
        members = _draw_members(jax.random.split(member_key, size), chances)
        return Games(batch, numbers, members, 0 * numbers)

    def collect(self, key: jax.Array, sides: Sides, games: Games) -> tuple[Games, Tick, Counts]:
        """The ticks lie along a first axis. Nothing moves in the last, which gives only values."""
        length = self._config.rollout_length
        keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, games.number)

        def tick(games: Games, number: jax.Array) -> tuple[Games, Any]:
            return self._tick(_fold_in(keys, number), sides, games, number < length)

        games, (ticks, counts) = lax.scan(tick, games, jnp.arange(length + 1))
        return games, ticks, jax.tree.map(lambda count: count.sum(axis=0), counts)

    def _tick(
        self, keys: jax.Array, sides: Sides, games: Games, plays: jax.Array
    ) -> tuple[Games, tuple[Tick, Counts]]:
        tick, action = self._look(keys, sides, games)
        few = self._few(keys) and self.opponents.all_random
        play = one_kernel(self._play) if few else self._play
        return play(keys, sides, games, plays, tick, action)

    def _play(
        self, keys: jax.Array, sides: Sides, games: Games, plays: jax.Array, tick: Tick, action: Any
    ) -> tuple[Games, tuple[Tick, Counts]]:
        last = games.batch.states
        tick = tick._replace(decided=tick.decided & plays, finished=tick.finished & plays)
        ended = self._results(last, games, tick.finished, len(sides.chances))

        newcomers = _draw_members(_fold_in(keys, 0), sides.chances)
        games = games._replace(
            batch=pg.BatchEnv(self.env, len(keys)).restart(games.batch, tick.finished),
            member=jnp.where(tick.finished, newcomers, games.member),
            decisions=jnp.where(tick.finished, 0, games.decisions + tick.decided),
        )
        action = jnp.where(tick.decided, action, WAIT)
        states, rewards, played = self._move_on(keys, sides, games, action, plays)
        counts = Counts(*(count.sum() for count in played), *ended)
        games = games._replace(batch=games.batch.with_states(states))
        return games, (tick._replace(rewards=rewards), counts)

    def _look(self, keys: jax.Array, sides: Sides, games: Games) -> tuple[Tick, jax.Array]:
        states, alone = games.batch.states, games.member != SELF
        seat = jnp.where(alone, self._own_seat(games), states.current_player)
        see = jax.vmap(lambda *game: self._network.see(self.env, *game))
        few = self._few(keys) and self._config.network == "flat"
        sight, actions = (one_kernel(see) if few else see)(states, seat)
        logits, from_observer = self._network.run(sides.params, sight)
        choice = jax.vmap(sample)(keys, logits)

        limit = self._config.max_episode_steps
        finished = states.terminated | states.truncated | (games.decisions >= limit) & (limit > 0)
        decided = self._needs_network(states, games) & ~finished
        lesson = jnp.full_like(choice, NO_LESSON)
        if self._teacher:
            taught = decided & (sides.dials.imitating > 0)
            lesson = self._teacher.lessons(keys, states, taught, actions, sight.allowed)

        policy = distrax.Categorical(logits)
        surprise = jnp.where(lesson == NO_LESSON, 0, -policy.log_prob(lesson.clip(0)))
        potential = sides.dials.shaping * shaping.potential(states)
        values = potential + rotate(from_observer[:, : self.env.num_players], -seat)
        at_end = sides.dials.margin * shaping.margin(states)
        tick = Tick(
            sight=sight,
            choice=choice,
            lesson=lesson,
            log_prob=policy.log_prob(choice),
            doubt=decided * jnp.maximum(policy.entropy(), surprise),
            seat=seat,
            alone=alone,
            decided=decided,
            finished=finished,
            potential=potential,
            values=jnp.where(states.terminated[:, None], at_end, values),
            rewards=jnp.zeros_like(values),
        )
        return tick, jnp.take_along_axis(actions, choice[:, None], axis=1)[:, 0]

    def _move_on(
        self, keys: jax.Array, sides: Sides, games: Games, decision: jax.Array, plays: jax.Array
    ) -> tuple[pg.State, jax.Array, tuple[jax.Array, ...]]:
        """Plays the decision, then what follows it. Also counts moves, steps and illegal moves."""

        def automatic(states: pg.State) -> jax.Array:
            over = states.terminated | states.truncated
            return plays & ~over & ~self._needs_network(states, games)

        def move(carry: tuple[Any, ...]) -> tuple[Any, ...]:
            number, states, rewards, counts = carry
            decides, by_itself = (decision != WAIT) & (number == 0), automatic(states)
            learner = self._learner_moves(states, games)
            places = (states.current_player - self._own_seat(games)) % self.env.num_players
            places = jnp.where(by_itself & ~learner, places, 0)
            if self._max_wait:  # a search costs as much for one game as for dozens: one a tick
                waits = (number > 0) & self.opponents.must_search(states, games.member, places)
                by_itself, places = by_itself & ~waits, places * ~waits
            move_keys = _fold_in(keys, 1 + number)
            actions = self.opponents.act(move_keys, states, sides.past, games.member, places)
            actions = jnp.where(decides, decision, jnp.where(by_itself, actions, WAIT))
            after, moves = jax.vmap(self.env.step)(states, actions), decides | by_itself
            new = moves, moves & learner, moves & after.illegal
            return number + 1, after, rewards + after.rewards, jax.tree.map(jnp.add, counts, new)

        rewards = jnp.zeros((len(keys), self.env.num_players))
        carry = jnp.int32(0), games.batch.states, rewards, (jnp.zeros_like(decision),) * 3
        if wait := self._max_wait:
            carry = lax.fori_loop(0, 1 + wait, lambda _, carry: move(carry), carry)
        else:
            carry = lax.while_loop(lambda c: (c[0] == 0) | automatic(c[1]).any(), move, carry)
        return carry[1:]

    def _results(
        self, states: pg.State, games: Games, finished: jax.Array, members: int
    ) -> tuple[jax.Array, ...]:
        winners = states.winners
        won = rotate(winners, self._own_seat(games))[:, 0] / winners.sum(axis=1).clip(min=1)
        against = finished[:, None] & (games.member[:, None] == jnp.arange(members))
        return (
            (finished & ~states.terminated).sum(),
            (finished * (states.round - states.truncated)).sum(),
            against.sum(axis=0),
            (against * won[:, None]).sum(axis=0),
        )

    @property
    def _max_wait(self) -> int:
        if self._config.max_wait >= 0:
            return self._config.max_wait
        return 2 if self._config.scheme == "self" else 2 * self.env.num_players

    def _few(self, keys: jax.Array) -> bool:
        return len(keys) * self._config.num_seeds <= FEW_GAMES

    def _own_seat(self, games: Games) -> jax.Array:
        return games.number % self.env.num_players

    def _learner_moves(self, states: pg.State, games: Games) -> jax.Array:
        return (states.current_player == self._own_seat(games)) | (games.member == SELF)

    def _needs_network(self, states: pg.State, games: Games) -> jax.Array:
        has_choice = (states.num_legal_actions > 1) | (not self._config.skip_forced)
        return self._learner_moves(states, games) & has_choice


def _draw_members(keys: jax.Array, chances: jax.Array) -> jax.Array:
    return jax.vmap(sample, in_axes=(0, None))(keys, jnp.log(chances))


def rotate(values: jax.Array, first: jax.Array) -> jax.Array:
    """Reorders the last axis, of seats, to start from `first`."""
    players = values.shape[-1]
    return jnp.take_along_axis(values, (first[..., None] + jnp.arange(players)) % players, axis=-1)
