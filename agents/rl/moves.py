"""The moves of one tick: the learner's decision, then the opponents' moves and the forced ones."""

import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.loops import repeat
from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import NOBODY, Memories, act_where, step_where
from powergrid_jax.core.wrapper import WAIT, Status

from ..core.formats import NO_REFUSAL
from .config import Config
from .games import TrainingGame
from .in_progress import Games, Players, Turns, fold_in_each
from .league import Scheme
from .networks import Network

_LONGEST_WAIT = 1000  # moves in a tick, when it waits for all games: some may never get there


class Moves(NamedTuple):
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


class Mover:
    def __init__(self, config: Config, game: TrainingGame, learner: Network, number: int) -> None:
        self._config, self._game, self._learner, self._number = config, game, learner, number
        self._wrapper, self._scheme = game.wrapper, Scheme(config)
        self._turns = Turns(config, game.wrapper)

    @property
    def max_wait(self) -> int:
        if self._config.max_wait >= 0:
            return self._config.max_wait
        return 1 if self._config.scheme == "self" else 2 * self._wrapper.num_players

    def play(
        self,
        keys: jax.Array,
        players: Players,
        games: Games,
        decision: jax.Array,
        is_playing: jax.Array,
    ) -> Moves:
        """Plays the decision, then what follows it."""
        opponents = self._game.opponents

        def automatic(so_far: Moves, status: Status) -> jax.Array:
            goes_on = is_playing & ~status.finished & (so_far.refused == NO_REFUSAL)
            return goes_on & ~self._turns.needs_network(status, games)

        def move(so_far: Moves) -> Moves:
            states, status = so_far.states, self._turns.status(so_far.states)
            decides, by_itself = (
                (decision != WAIT) & (so_far.number == 0),
                automatic(so_far, status),
            )
            asked = self._turns.asked(games, status)
            if self.max_wait:  # a search costs as much for one game as for dozens: one a tick
                by_itself &= ~((so_far.number > 0) & opponents.searches(asked))
            asked = jnp.where(by_itself, asked, NOBODY)
            replies, so_far = self._reply(
                fold_in_each(keys, 1 + so_far.number), so_far, players, asked
            )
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
                steps=so_far.steps + (moves & self._turns.learner_moves(status, games)),
                refused=jnp.where(moves & illegal, actions, so_far.refused),
            )

        def unfinished(so_far: Moves) -> jax.Array:
            waits = automatic(so_far, self._turns.status(so_far.states)).any()
            return (so_far.number == 0) | waits & (so_far.number < _LONGEST_WAIT)

        rewards = jnp.zeros((len(keys), self._wrapper.num_players), jnp.float32)
        states, none = games.batch.states, jnp.zeros_like(decision)
        kept = games.totals, games.memory, games.opponent_memories
        start = Moves(jnp.int32(0), states, rewards, *kept, none, none, games.refused)
        if wait := self.max_wait:
            return repeat(1 + wait, move, start, len(keys))
        return lax.while_loop(unfinished, move, start)

    def _reply(
        self, keys: jax.Array, so_far: Moves, players: Players, asked: jax.Array
    ) -> tuple[jax.Array, Moves]:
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

    def raise_failure(self) -> None:
        """After a rollout: raises what a host agent raised in it, if anything."""
        self._game.opponents.raise_failure()
        if self._game.teacher:
            self._game.teacher.raise_failure()

    def check_moves(self, games: Games) -> None:
        """For games on the host: raises an error if one stands still at an illegal move."""
        for number in np.flatnonzero(games.refused != NO_REFUSAL):
            one = jax.tree.map(operator.itemgetter(slice(number, number + 1)), games)
            (asked,) = self._turns.asked(one, self._turns.status(one.batch.states))
            name = dict(enumerate(self._game.opponents.names)).get(int(asked), "the learner")
            position = jax.tree.map(operator.itemgetter(0), one.batch.states)
            raise self._wrapper.illegal_move(name, one.refused[0], position)
