"""Plays the games of one kind for one update.

A tick is one pass of the network over all games, then a few moves that need no learner: those of
opponents, and forced ones. A finished game stays for one more tick, in which the network values
its last state, and then starts again. Each game has its own keys, so that it goes the same way on
any number of devices.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.kernels import FEW_GAMES, one_kernel
from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.packed import when
from powergrid_jax.core.batch import BatchEnv, scan_with_stock
from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import for_all, memory_of, with_memory
from powergrid_jax.core.wrapper import WAIT

from ..core.formats import NO_REFUSAL
from ..core.network import Observation, Params
from ..networks.sampling import log_prob, sample
from .config import Config, Hyperparameters
from .counts import Counts, Tally, count, tally
from .games import TrainingGame
from .imitation import teacher_choices
from .in_progress import CUT, Games, Players, Turns, fold_in_each
from .league import SELF, Scheme
from .moves import Mover
from .networks import GameNumber, Network
from .trajectory import Trajectory, rotate

_STAGGER_DECISIONS = 120  # the latest cut of a staggered game, for each learning seat


class Rollout:
    def __init__(self, config: Config, game: TrainingGame, learner: Network, number: int) -> None:
        """`number` is the place of this kind of game among those that `learner` plays."""
        self._config, self._game, self._learner, self._number = config, game, learner, number
        self._wrapper, self._network, self._scheme = game.wrapper, game.network, Scheme(config)
        self._num_players, self._turns = game.wrapper.num_players, Turns(config, game.wrapper)
        self.mover = Mover(config, game, learner, number)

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
            decisions = CUT - jax.random.randint(cut_key, (size,), 0, latest, jnp.int32)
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

        def tick(games: Games, number: jax.Array) -> tuple[Games, tuple[Trajectory, Tally]]:
            keys, is_playing = fold_in_each(game_keys, number), number < length
            row, action, memory = self._decide(keys, players.params, hyper, games, is_playing)
            return play(keys, players, games._replace(memory=memory), is_playing, row, action)

        numbers = jnp.arange(length + 1, dtype=jnp.int32)
        if on_gpu():
            batch = BatchEnv(self._wrapper, len(games.number))
            games, stacked = scan_with_stock(batch, tick, games, numbers, self._shortest_game)
        else:
            games, stacked = lax.scan(tick, games, numbers)
        trajectory, tallies = stacked
        return games, trajectory, count(tallies, trajectory.finished, self._scheme.size)

    def _initial_memories(self, size: int) -> dict[str, Any]:
        return {
            "memory": for_all(self._network.initial_memory(), size, self._num_players),
            "opponent_memories": self._game.opponents.initial_memories(size, self._num_players),
        }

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
        status = self._turns.status(states)
        seat = jnp.where(self_play, status.mover, self._turns.own_seat(games))
        observation, actions = self._observe(games, seat)
        output = self._learner.apply(params, observation)
        choice = jax.vmap(sample)(keys, output.logits)

        limit = self._config.max_episode_steps
        finished = status.finished | (games.decisions >= limit) & (limit > 0)
        finished |= games.decisions == CUT
        decided = self._turns.needs_network(status, games) & ~finished & is_playing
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
    ) -> tuple[Games, tuple[Trajectory, Tally]]:
        last, newcomers = games, _draw_members(fold_in_each(keys, 0), players.chances)
        restarts, fresh = row.finished & is_playing, self._initial_memories(len(keys))
        old = {name: getattr(games, name) for name in fresh}
        games = games._replace(
            **jax.vmap(when)(restarts, fresh, old),
            batch=BatchEnv(self._wrapper, len(keys)).restart(games.batch, restarts),
            member=jnp.where(restarts, newcomers, games.member),
            decisions=jnp.where(
                restarts & (games.decisions >= CUT), 0, games.decisions + row.decided
            ),
            totals=jax.tree.map(lambda old: jnp.where(restarts[:, None], 0, old), games.totals),
        )
        played = self.mover.play(
            keys, players, games, jnp.where(row.decided, action, WAIT), is_playing
        )
        paid = self._turns.of_own_seat(played.rewards, games)
        games = games._replace(
            batch=games.batch.with_states(played.states),
            returns=jnp.where(restarts, 0, games.returns) + paid,
            refused=played.refused,
            totals=played.totals,
            memory=played.memory,
            opponent_memories=played.opponent_memories,
        )
        row = row._replace(rewards=played.rewards)
        return games, (row, tally(self._game, self._turns, last, played))

    @property
    def _shortest_game(self) -> int:
        """The fewest ticks from one restart to the next."""
        if not self.mover.max_wait or self._config.max_episode_steps:
            return 1
        return -(-self._wrapper.shortest_game // (1 + self.mover.max_wait))

    def _few(self, games: Games) -> bool:
        return len(games.number) * self._config.num_seeds <= FEW_GAMES

    def _plays_in_one_kernel(self, games: Games) -> bool:
        """One kernel can hold no scatter or sort, which a user's code or an agent may have."""
        all_random = all(agent.traits.random for agent in self._game.opponents.agents)
        own_code = self._game.reward or not self._wrapper.is_built_in or self._network.has_memory
        return self._few(games) and all_random and not self._scheme.slots and not own_code


def advances_memory(decided: jax.Array, observation: Observation) -> jax.Array:
    """A memory stands still at a forced move, as it does in play, even if the learner is asked."""
    return decided & (observation.allowed.sum(axis=-1) > 1)


def _draw_members(keys: jax.Array, chances: jax.Array) -> jax.Array:
    return jax.vmap(sample, in_axes=(0, None))(keys, jnp.log(chances))
