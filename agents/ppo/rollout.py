"""Plays the games of one table for one update.

A tick is one pass of the network over all games, then a few moves that need no learner: those of
opponents, and forced ones. A finished game stays for one more tick, in which the network values
its last state, and then starts again. Each game has its own keys, so that it goes the same way on
any number of devices.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax.core.batch import Batch, BatchEnv, scan_with_stock
from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.kernels import FEW_GAMES, one_kernel
from powergrid_jax.core.loops import on_gpu, repeat
from powergrid_jax.core.referee import WAIT, Status
from powergrid_jax.core.seating import NOBODY, act_where

from ..core.formats import NO_REFUSAL
from ..core.network import Observation, Params
from ..core.policy import Origin
from ..networks.agent import PolicyAgent
from ..networks.sampling import sample
from .config import Config, Hyperparameters
from .devices import learner
from .imitation import NO_CHOICE, teacher_choices
from .league import SELF, Scheme
from .loss import categorical
from .table import Table

_STAGGER_MOVES = 150  # for each player
_LONGEST_WAIT = 1000  # moves in a tick, when it waits for all games: some may never get there
_fold_in = jax.vmap(jax.random.fold_in, in_axes=(0, None))


class Games(NamedTuple):
    """B: games on this device."""

    batch: Batch
    number: jax.Array  # int32[B]: among the games of this table on all devices
    member: jax.Array  # int32[B]: of the league, in the other seats
    decisions: jax.Array  # int32[B]: by the learner, in the present game
    returns: jax.Array  # float32[B]: paid to the learner's own seat in the present game
    refused: jax.Array  # int32[B]: an illegal action, at which the game stands still, or NO_REFUSAL
    totals: jax.Array | None  # float32[B, P]: the game's own rewards so far, if they say who wins


class Players(NamedTuple):
    """Who plays, which stays the same during a rollout."""

    params: Params
    past: Params  # stacked by slot
    chances: jax.Array  # float32[members]: of taking the other seats in a new game


class Tick(NamedTuple):
    """P: seats."""

    observation: Observation
    choice: jax.Array  # int32[B]
    teacher_choice: jax.Array  # int32[B], or NO_CHOICE
    log_prob: jax.Array  # float32[B]
    priority: jax.Array  # float32[B]: the entropy, or the imitation loss if that is larger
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
    returns: jax.Array  # likewise
    games: jax.Array  # [members]: finished, truncated ones included
    wins: jax.Array  # [members]: by the learner's own seat


class _Tally(NamedTuple):
    """[B] each: what a tick adds to the counts. A result counts only if the game has finished."""

    moves: jax.Array
    steps: jax.Array
    illegal: jax.Array
    truncated: jax.Array
    rounds: jax.Array
    returns: jax.Array
    member: jax.Array
    won: jax.Array


class _Moves(NamedTuple):
    """Those of one tick, so far."""

    number: jax.Array
    states: AnyState
    rewards: jax.Array  # float32[B, P]
    totals: jax.Array | None  # as in Games
    moves: jax.Array  # int32[B]
    steps: jax.Array  # int32[B]
    refused: jax.Array  # int32[B]


class Rollout:
    def __init__(self, config: Config, table: Table, origin: Origin) -> None:
        self._config, self._table, self._origin = config, table, origin
        self._referee, self._network, self._scheme = table.referee, table.network, Scheme(config)
        self._num_players = table.referee.num_players

    @property
    def values_all_seats(self) -> bool:
        """Otherwise a tick has the observer's value, and the others' only where they are needed."""
        return self._config.rival_values and self._network.values_rivals

    def start(self, key: jax.Array, size: int, chances: jax.Array) -> Games:
        deal_key, length_key, move_key, member_key = jax.random.split(key, 4)
        referee = self._referee
        batch = BatchEnv(referee, size).init(deal_key)
        nothing = jnp.zeros((size, self._num_players), jnp.float32)
        totals = nothing if referee.wins_by_returns else None
        if self._config.stagger:
            # Games last hundreds of moves, so without this an update would see only one stage.
            longest = _STAGGER_MOVES * self._num_players
            lengths = jax.random.randint(length_key, (size,), 0, longest, jnp.int32)

            def move(number: jax.Array, so_far: tuple[AnyState, Any]) -> tuple[AnyState, Any]:
                states, totals = so_far
                keys = jax.random.split(jax.random.fold_in(move_key, number), size)
                actions = jax.vmap(referee.random_action)(keys, states)
                actions = jnp.where(number < lengths, actions, WAIT)
                states, rewards, _ = jax.vmap(referee.play)(states, actions)
                return states, _added(totals, rewards)

            states, totals = lax.fori_loop(0, longest, move, (batch.states, totals))
            batch = batch.with_states(states)
        numbers = jnp.arange(size, dtype=jnp.int32)
        return Games(
            batch=batch,
            number=numbers,
            member=_draw_members(jax.random.split(member_key, size), chances),
            decisions=jnp.zeros_like(numbers),
            returns=jnp.zeros(size, jnp.float32),
            refused=jnp.full_like(numbers, NO_REFUSAL),
            totals=totals,
        )

    def collect(
        self, key: jax.Array, players: Players, hyper: Hyperparameters, games: Games
    ) -> tuple[Games, Tick, Counts]:
        """The ticks lie along a first axis. Nothing moves in the last, which gives only values."""
        length = self._config.rollout_length
        game_keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, games.number)
        play = one_kernel(self._play) if self._plays_in_one_kernel(games) else self._play

        def tick(games: Games, number: jax.Array) -> tuple[Games, tuple[Tick, _Tally]]:
            keys, plays = _fold_in(game_keys, number), number < length
            seen, action = self._decide(keys, players.params, hyper, games, plays)
            return play(keys, players, games, plays, seen, action)

        numbers = jnp.arange(length + 1, dtype=jnp.int32)
        if on_gpu():
            batch = BatchEnv(self._referee, len(games.number))
            games, stacked = scan_with_stock(batch, tick, games, numbers, self._shortest_game)
        else:
            games, stacked = lax.scan(tick, games, numbers)
        return games, stacked[0], self._count(*stacked)

    def asked(self, games: Games, status: Status) -> jax.Array:
        """int32[B]: which of the table's opponents has to choose, or a later number, or NOBODY."""
        place = (status.mover - self._own_seat(games)) % self._num_players
        number = (place if self._config.scheme == "fixed" else games.member) - 1
        return jnp.where(~self._learner_moves(status, games) & (status.choices > 1), number, NOBODY)

    def _decide(
        self,
        keys: jax.Array,
        params: Params,
        hyper: Hyperparameters,
        games: Games,
        plays: jax.Array,
    ) -> tuple[Tick, jax.Array]:
        states, alone, table = games.batch.states, games.member != SELF, self._table
        status = self._status(states)
        seat = jnp.where(alone, self._own_seat(games), status.mover)
        observe = jax.vmap(self._network.observe)
        few = self._few(games) and self._network.fits_one_kernel
        observation, actions = (one_kernel(observe) if few else observe)(states, seat)
        logits, from_observer = learner(self._config, self._network).run(params, observation)
        choice = jax.vmap(sample)(keys, logits)

        limit = self._config.max_episode_steps
        finished = status.finished | (games.decisions >= limit) & (limit > 0)
        decided = self._needs_network(status, games) & ~finished & plays
        taught = decided & (hyper.imitating > 0)
        teacher_choice = teacher_choices(table, keys, states, taught, actions, observation.allowed)
        policy = categorical(logits)
        imitation = jnp.where(
            teacher_choice == NO_CHOICE, 0, -policy.log_prob(teacher_choice.clip(0))
        )

        if self.values_all_seats:
            values = rotate(from_observer[:, : self._num_players], -seat)
        else:
            cut_off = ~plays | (finished & ~status.terminated & ~alone).any()
            values = self._own_values(params, states, from_observer[:, 0], cut_off)
        potential = hyper.shaping * jax.vmap(table.kit.potential)(states)
        at_end = hyper.margin * jax.vmap(table.kit.margin)(states)
        tick = Tick(
            observation=observation,
            choice=choice,
            teacher_choice=teacher_choice,
            log_prob=policy.log_prob(choice),
            priority=decided * jnp.maximum(policy.entropy(), imitation),
            seat=seat,
            alone=alone,
            decided=decided,
            finished=finished & plays,
            potential=potential,
            values=jnp.where(status.terminated[:, None], at_end, potential + values),
            rewards=jnp.zeros_like(values),
        )
        return tick, jnp.take_along_axis(actions, choice[:, None], axis=1)[:, 0]

    def _own_values(
        self, params: Params, states: AnyState, observers: jax.Array, cut_off: jax.Array
    ) -> jax.Array:
        """float32[B, P]. Only where self-play is cut off does every seat need a pass of its own."""
        for_all = jnp.broadcast_to(observers[:, None], (len(observers), self._num_players))
        if self._config.scheme not in ("self", "league"):
            return for_all
        each = jax.vmap(functools.partial(self._network.own_values, params))
        return lax.cond(cut_off, lambda: each(states), lambda: for_all)

    def _play(
        self,
        keys: jax.Array,
        players: Players,
        games: Games,
        plays: jax.Array,
        tick: Tick,
        action: jax.Array,
    ) -> tuple[Games, tuple[Tick, _Tally]]:
        last, newcomers = games, _draw_members(_fold_in(keys, 0), players.chances)
        games = games._replace(
            batch=BatchEnv(self._referee, len(keys)).restart(games.batch, tick.finished),
            member=jnp.where(tick.finished, newcomers, games.member),
            decisions=jnp.where(tick.finished, 0, games.decisions + tick.decided),
            totals=jax.tree.map(
                lambda old: jnp.where(tick.finished[:, None], 0, old), games.totals
            ),
        )
        played = self._move_on(keys, players, games, jnp.where(tick.decided, action, WAIT), plays)
        paid = self._of_own_seat(played.rewards, games)
        games = games._replace(
            batch=games.batch.with_states(played.states),
            returns=jnp.where(tick.finished, 0, games.returns) + paid,
            refused=played.refused,
            totals=played.totals,
        )
        return games, (tick._replace(rewards=played.rewards), self._tally(last, played))

    def _move_on(
        self, keys: jax.Array, players: Players, games: Games, decision: jax.Array, plays: jax.Array
    ) -> _Moves:
        """Plays the decision, then what follows it."""
        opponents = self._table.opponents

        def automatic(so_far: _Moves, status: Status) -> jax.Array:
            goes_on = plays & ~status.finished & (so_far.refused == NO_REFUSAL)
            return goes_on & ~self._needs_network(status, games)

        def move(so_far: _Moves) -> _Moves:
            states, status = so_far.states, self._status(so_far.states)
            decides, by_itself = (
                (decision != WAIT) & (so_far.number == 0),
                automatic(so_far, status),
            )
            asked = self.asked(games, status)
            if self._max_wait:  # a search costs as much for one game as for dozens: one a tick
                by_itself &= ~((so_far.number > 0) & opponents.searches(asked))
            asked = jnp.where(by_itself, asked, NOBODY)
            replies = self._reply(_fold_in(keys, 1 + so_far.number), states, players.past, asked)
            actions = jnp.where(decides, decision, jnp.where(by_itself, replies, WAIT))
            moves = decides | by_itself
            after, rewards, illegal = jax.vmap(self._referee.play)(states, actions)
            totals = _added(so_far.totals, rewards)
            if reward := self._table.reward:
                paid = jax.vmap(reward)(without_key(states), actions, without_key(after))
                paid = paid.astype(jnp.float32)
                rewards = jnp.where(moves[:, None], paid, 0)
            return _Moves(
                number=so_far.number + 1,
                states=after,
                rewards=so_far.rewards + rewards,
                totals=totals,
                moves=so_far.moves + moves,
                steps=so_far.steps + (moves & self._learner_moves(status, games)),
                refused=jnp.where(moves & illegal, actions, so_far.refused),
            )

        def unfinished(so_far: _Moves) -> jax.Array:
            waits = automatic(so_far, self._status(so_far.states)).any()
            return (so_far.number == 0) | waits & (so_far.number < _LONGEST_WAIT)

        rewards = jnp.zeros((len(keys), self._num_players), jnp.float32)
        states, none = games.batch.states, jnp.zeros_like(decision)
        start = _Moves(jnp.int32(0), states, rewards, games.totals, none, none, games.refused)
        if wait := self._max_wait:
            return repeat(1 + wait, move, start, len(keys))
        return lax.while_loop(unfinished, move, start)

    def _reply(
        self, keys: jax.Array, states: AnyState, past: Params, asked: jax.Array
    ) -> jax.Array:
        """The actions of the opponents who are `asked`, and elsewhere a random legal one."""
        if self._config.scheme == "self":  # only forced moves are left, which need no draw
            return jax.vmap(self._referee.nth_legal_action, in_axes=(0, None))(states, jnp.int32(0))
        at_random = jax.vmap(self._referee.random_action)(keys, states)
        actions = self._table.opponents.act(keys, states, asked, at_random)

        def by_past_policy(slot: jax.Array, actions: jax.Array) -> jax.Array:
            params = jax.tree.map(lambda leaf: leaf[slot], past)
            agent = PolicyAgent(params, self._table.kit, self._network, self._origin, sample=True)
            return act_where(
                agent, keys, states, asked + 1 == self._scheme.first_past + slot, actions
            )

        if self._scheme.slots:
            actions = lax.fori_loop(0, self._scheme.slots, by_past_policy, actions)
        return actions

    def _tally(self, last: Games, played: _Moves) -> _Tally:
        states = last.batch.states
        return _Tally(
            moves=played.moves,
            steps=played.steps,
            illegal=played.refused != last.refused,
            truncated=~self._status(states).terminated,
            rounds=jax.vmap(self._table.kit.rounds)(states),
            returns=last.returns,
            member=last.member,
            won=self._of_own_seat(jax.vmap(self._referee.wins)(states, last.totals), last),
        )

    def _count(self, ticks: Tick, tally: _Tally) -> Counts:
        finished = ticks.finished
        members = jnp.arange(self._scheme.size)[:, None, None]
        against = finished[None] & (tally.member[None] == members)
        return Counts(
            moves=tally.moves.sum(),
            steps=tally.steps.sum(),
            illegal=tally.illegal.sum(),
            truncated=(finished & tally.truncated).sum(),
            rounds=(finished * tally.rounds).sum(),
            returns=(finished * tally.returns).sum(),
            games=against.sum(axis=(1, 2)),
            wins=(against * tally.won[None]).sum(axis=(1, 2)),
        )

    @property
    def _shortest_game(self) -> int:
        """In ticks, from one restart to the next."""
        if not self._max_wait or self._config.max_episode_steps:
            return 1
        return -(-self._referee.shortest_game // (1 + self._max_wait))

    @property
    def _max_wait(self) -> int:
        if self._config.max_wait >= 0:
            return self._config.max_wait
        return 2 if self._config.scheme == "self" else 2 * self._num_players

    def _few(self, games: Games) -> bool:
        return len(games.number) * self._config.num_seeds <= FEW_GAMES

    def _plays_in_one_kernel(self, games: Games) -> bool:
        """A user's code, or an agent, may hold a scatter or a sort."""
        all_random = all(agent.traits.random for agent in self._table.opponents.agents)
        own_code = self._config.custom or not self._referee.packed
        return self._few(games) and all_random and not self._scheme.slots and not own_code

    def _status(self, states: AnyState) -> Status:
        return jax.vmap(self._referee.status)(states)

    def _own_seat(self, games: Games) -> jax.Array:
        return games.number % self._num_players

    def _of_own_seat(self, by_seat: jax.Array, games: Games) -> jax.Array:
        return jnp.take_along_axis(by_seat, self._own_seat(games)[:, None], axis=1)[:, 0]

    def _learner_moves(self, status: Status, games: Games) -> jax.Array:
        return (status.mover == self._own_seat(games)) | (games.member == SELF)

    def _needs_network(self, status: Status, games: Games) -> jax.Array:
        has_choice = (status.choices > 1) | (not self._config.skip_forced)
        return self._learner_moves(status, games) & has_choice


def _added(totals: jax.Array | None, rewards: jax.Array) -> jax.Array | None:
    return None if totals is None else totals + rewards


def _draw_members(keys: jax.Array, chances: jax.Array) -> jax.Array:
    return jax.vmap(sample, in_axes=(0, None))(keys, jnp.log(chances))


def rotate(values: jax.Array, first: jax.Array) -> jax.Array:
    """Reorders the last axis, of seats, to start from `first`."""
    players = values.shape[-1]
    seats = jnp.broadcast_to(jnp.arange(players), values.shape)
    return jnp.take_along_axis(values, (first[..., None] + seats) % players, axis=-1)
