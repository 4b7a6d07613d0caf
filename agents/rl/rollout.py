"""Plays the games of one kind for one update.

A tick is one pass of the network over all games, then a few moves that need no learner: those of
opponents, and forced ones. A finished game stays for one more tick, in which the network values
its last state, and then starts again. Each game has its own keys, so that it goes the same way on
any number of devices.
"""

import functools
import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.kernels import FEW_GAMES, one_kernel
from powergrid_jax._xla.loops import on_gpu, repeat
from powergrid_jax._xla.packed import when
from powergrid_jax.core.batch import Batch, BatchEnv, scan_with_stock
from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import (
    NOBODY,
    Memories,
    act_where,
    for_all,
    memory_of,
    step_where,
    with_memory,
)
from powergrid_jax.core.wrapper import WAIT, Status

from ..core.formats import NO_REFUSAL
from ..core.network import Observation, Params
from ..networks.sampling import log_prob, sample
from .config import Config, Hyperparameters
from .games import TrainingGame
from .imitation import teacher_choices
from .league import SELF, Scheme
from .networks import GameNumber, Network
from .trajectory import Trajectory, rotate

# To stagger the games, each is truncated once, after up to so many decisions by each learning seat.
# Until then, its count of decisions is negative, and rises to _CUT.
_STAGGER_DECISIONS, _CUT = 120, -1
_LONGEST_WAIT = 1000  # moves in a tick, when it waits for all games: some may never get there
_fold_in = jax.vmap(jax.random.fold_in, in_axes=(0, None))


class Games(NamedTuple):
    """The B games in progress on one device."""

    batch: Batch
    number: jax.Array  # int32[B]: among the games of this kind on all devices
    member: jax.Array  # int32[B]: of the league, in the other seats
    decisions: jax.Array  # int32[B]: by the learner, in the present game
    returns: jax.Array  # float32[B]: paid to the learner's own seat in the present game
    refused: jax.Array  # int32[B]: an illegal action, at which the game stands still, or NO_REFUSAL
    totals: jax.Array | None  # float32[B, P]: the game's own rewards so far, if they say who wins
    memory: Any  # [B, P, ...]: of the learner and its past policies, if the network has one
    opponent_memories: Memories


class Players(NamedTuple):
    """Who plays, which stays the same during a rollout."""

    params: Params
    past: Params  # stacked by slot
    chances: jax.Array  # float32[members]: of taking the other seats in a new game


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
    staggered: jax.Array  # its end is no result
    truncated: jax.Array
    rounds: jax.Array
    returns: jax.Array
    member: jax.Array
    won: jax.Array


class _Moves(NamedTuple):
    """What the moves of one tick have done so far."""

    number: jax.Array
    states: AnyState
    rewards: jax.Array  # float32[B, P]
    totals: jax.Array | None  # this and the next two are as in Games
    memory: Any
    opponent_memories: Memories
    moves: jax.Array  # int32[B]
    steps: jax.Array  # int32[B]
    refused: jax.Array  # int32[B]


class Rollout:
    def __init__(self, config: Config, game: TrainingGame, learner: Network, number: int) -> None:
        """`number` is the place of this kind of game among those that `learner` plays."""
        self._config, self._game, self._learner, self._number = config, game, learner, number
        self._wrapper, self._network, self._scheme = game.wrapper, game.network, Scheme(config)
        self._num_players = game.wrapper.num_players

    @property
    def values_all_seats(self) -> bool:
        """Whether each tick has a value for every seat, and not only for its observer."""
        return self._config.rival_values and self._network.values_rivals

    def start(self, key: jax.Array, size: int, chances: jax.Array) -> Games:
        deal_key, cut_key, member_key = jax.random.split(key, 3)
        members = _draw_members(jax.random.split(member_key, size), chances)
        decisions = jnp.zeros(size, jnp.int32)
        if self._config.stagger:
            # Games outlast a rollout, so without this an update would see only one stage of them.
            latest = _STAGGER_DECISIONS * jnp.where(members == SELF, self._num_players, 1)
            latest = latest.clip(max=self._config.max_episode_steps or None)
            decisions = _CUT - jax.random.randint(cut_key, (size,), 0, latest, jnp.int32)
        nothing = jnp.zeros((size, self._num_players), jnp.float32)
        return Games(
            batch=BatchEnv(self._wrapper, size).init(deal_key),
            number=jnp.arange(size, dtype=jnp.int32),
            member=members,
            decisions=decisions,
            returns=jnp.zeros(size, jnp.float32),
            refused=jnp.full_like(decisions, NO_REFUSAL),
            totals=nothing if self._wrapper.wins_by_returns else None,
            **self._initial_memories(size),
        )

    def collect(
        self, key: jax.Array, players: Players, hyper: Hyperparameters, games: Games, length: int
    ) -> tuple[Games, Trajectory, Counts]:
        """Each tick gives a row. Nothing moves in the last, which gives only values."""
        game_keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, games.number)
        play = one_kernel(self._play) if self._plays_in_one_kernel(games) else self._play

        def tick(games: Games, number: jax.Array) -> tuple[Games, tuple[Trajectory, _Tally]]:
            keys, is_playing = _fold_in(game_keys, number), number < length
            row, action, memory = self._decide(keys, players.params, hyper, games, is_playing)
            return play(keys, players, games._replace(memory=memory), is_playing, row, action)

        numbers = jnp.arange(length + 1, dtype=jnp.int32)
        if on_gpu():
            batch = BatchEnv(self._wrapper, len(games.number))
            games, stacked = scan_with_stock(batch, tick, games, numbers, self._shortest_game)
        else:
            games, stacked = lax.scan(tick, games, numbers)
        return games, stacked[0], self._count(*stacked)

    def raise_failure(self) -> None:
        """After a rollout: raises what a host agent raised in it, if anything."""
        self._game.opponents.raise_failure()
        if self._game.teacher:
            self._game.teacher.raise_failure()

    def check_moves(self, games: Games) -> None:
        """For games on the host: raises an error if one stands still at an illegal move."""
        for number in np.flatnonzero(games.refused != NO_REFUSAL):
            one = jax.tree.map(operator.itemgetter(slice(number, number + 1)), games)
            (asked,) = self._asked(one, self._status(one.batch.states))
            name = dict(enumerate(self._game.opponents.names)).get(int(asked), "the learner")
            position = jax.tree.map(operator.itemgetter(0), one.batch.states)
            raise self._wrapper.illegal_move(name, one.refused[0], position)

    def _initial_memories(self, size: int) -> dict[str, Any]:
        return {
            "memory": for_all(self._network.initial_memory(), size, self._num_players),
            "opponent_memories": self._game.opponents.initial_memories(size, self._num_players),
        }

    def _asked(self, games: Games, status: Status) -> jax.Array:
        """int32[B]: which of the opponents has to choose, or a later number, or NOBODY."""
        place = (status.mover - self._own_seat(games)) % self._num_players
        number = (place if self._config.scheme == "fixed" else games.member) - 1
        return jnp.where(~self._learner_moves(status, games) & (status.choices > 1), number, NOBODY)

    def _decide(
        self,
        keys: jax.Array,
        params: Params,
        hyper: Hyperparameters,
        games: Games,
        is_playing: jax.Array,
    ) -> tuple[Trajectory, jax.Array, Any]:
        """A row without its rewards, the actions to play, and the memories after them."""
        states, self_play, game = games.batch.states, games.member == SELF, self._game
        status = self._status(states)
        seat = jnp.where(self_play, status.mover, self._own_seat(games))
        observation, actions = self._observe(games, seat)
        output = self._learner.apply(params, observation)
        choice = jax.vmap(sample)(keys, output.logits)

        limit = self._config.max_episode_steps
        finished = status.finished | (games.decisions >= limit) & (limit > 0)
        finished |= games.decisions == _CUT
        decided = self._needs_network(status, games) & ~finished & is_playing
        taught = decided & (hyper.imitating > 0)
        teacher_choice = teacher_choices(game, keys, states, taught, actions, observation.allowed)

        if self.values_all_seats:
            values = rotate(output.values[:, : self._num_players], -seat)
        else:
            cut_off = ~is_playing | (finished & ~status.terminated & self_play).any()
            values = self._own_values(params, games, output.values[:, 0], cut_off)
        potential = hyper.shaping * jax.vmap(game.spec.potential)(states)
        at_end = hyper.margin * jax.vmap(game.spec.margin)(states)
        recorded = self._record(states)
        row = Trajectory(
            observation=observation,
            seat=seat,
            decided=decided,
            action=choice,
            log_prob=jax.vmap(log_prob)(output.logits, choice),
            rewards=jnp.zeros_like(values),
            values=jnp.where(status.terminated[:, None], at_end, potential + values),
            potential=rotate(potential, seat)[:, : None if self.values_all_seats else 1],
            finished=finished,
            terminated=status.terminated,
            self_play=self_play,
            game=games.number,
            teacher_action=teacher_choice,
            recorded=jax.vmap(memory_of)(recorded, seat),
            recorded_by_seat=recorded,
        )
        moves_on = advances_memory(decided, observation)
        memory = jax.vmap(with_memory)(games.memory, seat, output.memory, moves_on)
        return row, jnp.take_along_axis(actions, choice[:, None], axis=1)[:, 0], memory

    def _observe(self, games: Games, seat: jax.Array) -> tuple[Observation, jax.Array]:
        observe = jax.vmap(self._network.observe)
        few = self._few(games) and self._network.fits_one_kernel
        observation, actions = (one_kernel(observe) if few else observe)(games.batch.states, seat)
        number = GameNumber(self._number) if self._network.architecture.users_parts else None
        memory = jax.vmap(memory_of)(games.memory, seat)
        return observation._replace(memory=memory, game=number), actions

    def _record(self, states: AnyState) -> Any:
        """[B, P, ...], or None if the user records nothing."""
        if self._game.record is None:
            return None
        by_seat = jax.vmap(self._game.record, in_axes=(None, 0))
        seats = jnp.arange(self._num_players, dtype=jnp.int32)
        return jax.vmap(by_seat, in_axes=(0, None))(without_key(states), seats)

    def _own_values(
        self, params: Params, games: Games, observers: jax.Array, cut_off: jax.Array
    ) -> jax.Array:
        """float32[B, P]. Only where self-play is cut off does every seat need a pass of its own."""
        alike = jnp.broadcast_to(observers[:, None], (len(observers), self._num_players))
        if self._config.scheme not in ("self", "league"):
            return alike
        each = jax.vmap(
            functools.partial(self._network.own_values, self._network.own_params(params))
        )
        return lax.cond(cut_off, lambda: each(games.batch.states, games.memory), lambda: alike)

    def _play(
        self,
        keys: jax.Array,
        players: Players,
        games: Games,
        is_playing: jax.Array,
        row: Trajectory,
        action: jax.Array,
    ) -> tuple[Games, tuple[Trajectory, _Tally]]:
        last, newcomers = games, _draw_members(_fold_in(keys, 0), players.chances)
        restarts, fresh = row.finished & is_playing, self._initial_memories(len(keys))
        old = {name: getattr(games, name) for name in fresh}
        games = games._replace(
            **jax.vmap(when)(restarts, fresh, old),
            batch=BatchEnv(self._wrapper, len(keys)).restart(games.batch, restarts),
            member=jnp.where(restarts, newcomers, games.member),
            decisions=jnp.where(
                restarts & (games.decisions >= _CUT), 0, games.decisions + row.decided
            ),
            totals=jax.tree.map(lambda old: jnp.where(restarts[:, None], 0, old), games.totals),
        )
        played = self._move_on(
            keys, players, games, jnp.where(row.decided, action, WAIT), is_playing
        )
        paid = self._of_own_seat(played.rewards, games)
        games = games._replace(
            batch=games.batch.with_states(played.states),
            returns=jnp.where(restarts, 0, games.returns) + paid,
            refused=played.refused,
            totals=played.totals,
            memory=played.memory,
            opponent_memories=played.opponent_memories,
        )
        return games, (row._replace(rewards=played.rewards), self._tally(last, played))

    def _move_on(
        self,
        keys: jax.Array,
        players: Players,
        games: Games,
        decision: jax.Array,
        is_playing: jax.Array,
    ) -> _Moves:
        """Plays the decision, then what follows it."""
        opponents = self._game.opponents

        def automatic(so_far: _Moves, status: Status) -> jax.Array:
            goes_on = is_playing & ~status.finished & (so_far.refused == NO_REFUSAL)
            return goes_on & ~self._needs_network(status, games)

        def move(so_far: _Moves) -> _Moves:
            states, status = so_far.states, self._status(so_far.states)
            decides, by_itself = (
                (decision != WAIT) & (so_far.number == 0),
                automatic(so_far, status),
            )
            asked = self._asked(games, status)
            if self._max_wait:  # a search costs as much for one game as for dozens: one a tick
                by_itself &= ~((so_far.number > 0) & opponents.searches(asked))
            asked = jnp.where(by_itself, asked, NOBODY)
            replies, so_far = self._reply(_fold_in(keys, 1 + so_far.number), so_far, players, asked)
            actions = jnp.where(decides, decision, jnp.where(by_itself, replies, WAIT))
            moves = decides | by_itself
            after, rewards, illegal = jax.vmap(self._wrapper.play)(states, actions)
            totals = None if so_far.totals is None else so_far.totals + rewards
            if reward := self._game.reward:
                paid = jax.vmap(reward)(without_key(states), actions, without_key(after))
                paid = paid.astype(jnp.float32)
                rewards = jnp.where(moves[:, None], paid, 0)
            return so_far._replace(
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
        kept = games.totals, games.memory, games.opponent_memories
        start = _Moves(jnp.int32(0), states, rewards, *kept, none, none, games.refused)
        if wait := self._max_wait:
            return repeat(1 + wait, move, start, len(keys))
        return lax.while_loop(unfinished, move, start)

    def _reply(
        self, keys: jax.Array, so_far: _Moves, players: Players, asked: jax.Array
    ) -> tuple[jax.Array, _Moves]:
        """The actions of the opponents who are `asked`, and elsewhere a random legal one.

        It also returns `so_far` with their new memories.
        """
        states, opponents = so_far.states, self._game.opponents
        if self._config.scheme == "self":  # only forced moves are left, which need no draw
            first_legal = jax.vmap(self._wrapper.nth_legal_action, in_axes=(0, None))
            return first_legal(states, jnp.int32(0)), so_far
        at_random = jax.vmap(self._wrapper.random_action)(keys, states)
        runs, memories = opponents.runs(asked), so_far.opponent_memories
        actions, memories = opponents.act(keys, states, runs, at_random, memories)

        def by_past_policy(slot: jax.Array, both: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
            params = jax.tree.map(lambda leaf: leaf[slot], players.past)
            agent = self._learner.agent(params, self._number, sample=True)
            batch = agent, keys, states, asked + 1 == self._scheme.first_past + slot
            return (
                step_where(*batch, *both)
                if agent.traits.remembers
                else (act_where(*batch, both[0]), None)
            )

        memory = so_far.memory
        if self._scheme.slots:
            actions, memory = lax.fori_loop(
                0, self._scheme.slots, by_past_policy, (actions, memory)
            )
        return actions, so_far._replace(memory=memory, opponent_memories=memories)

    def _tally(self, last: Games, played: _Moves) -> _Tally:
        states, status = last.batch.states, self._status(last.batch.states)
        return _Tally(
            moves=played.moves,
            steps=played.steps,
            illegal=played.refused != last.refused,
            staggered=(last.decisions == _CUT) & ~status.finished,
            truncated=~status.terminated,
            rounds=jax.vmap(self._game.spec.rounds)(states),
            returns=last.returns,
            member=last.member,
            won=self._of_own_seat(jax.vmap(self._wrapper.wins)(states, last.totals), last),
        )

    def _count(self, ticks: Trajectory, tally: _Tally) -> Counts:
        finished = ticks.finished.at[-1].set(False)  # the next rollout begins with that row
        finished &= ~tally.staggered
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
        """The fewest ticks from one restart to the next."""
        if not self._max_wait or self._config.max_episode_steps:
            return 1
        return -(-self._wrapper.shortest_game // (1 + self._max_wait))

    @property
    def _max_wait(self) -> int:
        if self._config.max_wait >= 0:
            return self._config.max_wait
        return 1 if self._config.scheme == "self" else 2 * self._num_players

    def _few(self, games: Games) -> bool:
        return len(games.number) * self._config.num_seeds <= FEW_GAMES

    def _plays_in_one_kernel(self, games: Games) -> bool:
        """One kernel can hold no scatter or sort, which a user's code or an agent may have."""
        all_random = all(agent.traits.random for agent in self._game.opponents.agents)
        own_code = self._game.reward or not self._wrapper.is_built_in or self._network.has_memory
        return self._few(games) and all_random and not self._scheme.slots and not own_code

    def _status(self, states: AnyState) -> Status:
        return jax.vmap(self._wrapper.status)(states)

    def _own_seat(self, games: Games) -> jax.Array:
        return games.number % self._num_players

    def _of_own_seat(self, by_seat: jax.Array, games: Games) -> jax.Array:
        return jnp.take_along_axis(by_seat, self._own_seat(games)[:, None], axis=1)[:, 0]

    def _learner_moves(self, status: Status, games: Games) -> jax.Array:
        return (status.mover == self._own_seat(games)) | (games.member == SELF)

    def _needs_network(self, status: Status, games: Games) -> jax.Array:
        has_choice = (status.choices > 1) | (not self._config.skip_forced)
        return self._learner_moves(status, games) & has_choice


def advances_memory(decided: jax.Array, observation: Observation) -> jax.Array:
    """A memory stands still at a forced move, as it does in play, even if the learner is asked."""
    return decided & (observation.allowed.sum(axis=-1) > 1)


def _draw_members(keys: jax.Array, chances: jax.Array) -> jax.Array:
    return jax.vmap(sample, in_axes=(0, None))(keys, jnp.log(chances))
