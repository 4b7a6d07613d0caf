"""Moves a batch of games on, and reads from the device once for each block of moves.

The host queues small programs: one for each agent, and one that plays what they chose. So an agent
is compiled once, whatever its line-ups, and policies with the same network share one program.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.programs import program
from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import NOBODY, Seating
from powergrid_jax.core.wrapper import WAIT

from ..core.compiling import compiler_options
from ..core.spec import GameSpec, StatsCollector

MOVES_PER_READ = 32  # more would be played in vain after the last game, and before each search


class Seen(NamedTuple):
    """int32[G] each: all that the host needs to know of a move."""

    action: Any  # or WAIT
    illegal: Any
    mover: Any  # this and the rest are of the state after it
    choices: Any
    finished: Any
    rounds: Any
    at_random: Any  # an action for the next move, which also serves where that is forced


class Course(NamedTuple):
    """What the arena keeps of each game beside its state."""

    keys: jax.Array  # [G]
    returns: Any  # float32[G, P]
    moves_left: Any  # int32[G]: until the game is truncated

    @staticmethod
    def begin(keys: jax.Array, players: int, max_moves: int) -> "Course":
        returns = np.zeros((len(keys), players), np.float32)
        return Course(keys, returns, np.full(len(keys), max_moves, np.int32))


class Programs:
    """Those of one match. They run a user's game and agents as those are when it begins."""

    def __init__(self) -> None:
        self._made: dict[Any, Callable[..., Any]] = {}

    def run(
        self, function: Callable[..., Any], subject: GameSpec | BaseAgent, *arguments: Any
    ) -> Any:
        """`function(subject, *arguments)`, compiled."""
        if (name := (function, id(subject))) not in self._made:
            self._made[name] = program(function, subject, **compiler_options())
        return self._made[name](*arguments)


class Games:
    """The games of `seating`, int[G, P]. `states` and `course` may have more, which stand still.

    The host chooses who runs for the first move of a block, and only then can a search run. For the
    other moves the device chooses. A game's key changes only when it moves, so waiting alters none.
    """

    def __init__(
        self,
        spec: GameSpec,
        agents: Seating,
        seating: np.ndarray,
        states: AnyState,
        course: Course,
        stats_collector: StatsCollector | None,
        programs: Programs,
    ) -> None:
        self.states, self.course, self._programs, keys = states, course, programs, course.keys
        self._spec, self._agents, self._seating, self._stats_collector = (
            spec,
            agents,
            seating,
            stats_collector,
        )
        self._memories = agents.initial_memories(len(keys), spec.wrapper.num_players)
        # On a CPU a read costs nothing, and tells which agents need not run. A host agent has to
        # read each of its states anyway.
        self._queues = on_gpu() and not agents.on_host(seating).any()
        if self._queues:
            seats = padded(seating, len(keys), NOBODY)
            quick = [
                (n, own) for n, own in agents.runs(seats) if not agents.agents[n].traits.searches
            ]
            self._quick = [number for number, _ in quick]
            self._seats = jax.device_put((agents.searches(seats), [own for _, own in quick]))
        self._log: list[Any] = []
        self._play(np.zeros(len(keys), np.int32), np.zeros(len(keys), bool))
        (self.last,) = self._read()

    def play_block(self) -> list[Seen]:
        """A game with an illegal move stands still for the rest of the block."""
        seen = self._play(*self._choose_on_host())
        for _ in range(MOVES_PER_READ - 1 if self._queues else 0):
            seen = self._play(*self._choose_on_device(seen))
        *_, self.last = block = self._read()
        return block

    @property
    def movers(self) -> np.ndarray:
        """int[G]: the number of the agent that is to move."""
        return self._seating[np.arange(len(self._seating)), self.last.mover]

    def _choose_on_host(self) -> tuple[Any, Any]:
        size, asked = len(self.course.keys), np.where(self.last.choices > 1, self.movers, NOBODY)
        moves = self._agents.moves_now(asked, self.last.finished == 0)
        asked = padded(np.where(moves, asked, NOBODY), size, NOBODY)
        at_random = padded(self.last.at_random, size, 0)
        return self._act(self._agents.runs(asked), at_random), padded(moves, size, False)

    def _choose_on_device(self, seen: jax.Array) -> tuple[Any, Any]:
        chosen, moves, wanted = compiled(ask)(seen, *self._seats)
        return self._act(zip(self._quick, wanted, strict=True), chosen), moves

    def _act(self, runs: Iterable[tuple[int, Any]], at_random: Any) -> Any:
        def run(function: Callable[..., Any], agent: BaseAgent, *batch: Any) -> Any:
            if agent.traits.on_host:
                return function(agent, *batch)
            return self._programs.run(function, agent, *batch)

        batch = self.course.keys, self.states, runs, at_random, self._memories
        actions, self._memories = self._agents.act(*batch, run)
        return actions

    def _play(self, chosen: Any, moves: Any) -> jax.Array:
        before = self.states
        moved = self._programs.run(move, self._spec, before, self.course, chosen, moves)
        self.states, self.course, seen = moved
        self._log.append(
            (seen, self._stats_collector and self._stats_collector.watch(before, self.states))
        )
        return seen

    def _read(self) -> list[Seen]:
        log, self._log = self._log, []
        if len(log) == 1:
            log = jax.tree.map(np.asarray, log)
        else:
            seen, watched = jax.device_get(compiled(_stack)(log))
            log = [(rows, self._stats_collector and watched[n]) for n, rows in enumerate(seen)]
        block = [Seen(*rows[:, : len(self._seating)]) for rows, _ in log]
        if self._stats_collector:
            for seen, (_, watched) in zip(block, log, strict=True):
                self._stats_collector.note(np.where(seen.illegal, WAIT, seen.action), watched)
        return block


def padded(values: np.ndarray, size: int, filler: int) -> np.ndarray:
    """Along the first axis. Numbers become int32."""
    whole = np.full((size, *values.shape[1:]), filler, bool if values.dtype == bool else np.int32)
    whole[: len(values)] = values
    return whole


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of plain arrays."""
    return jax.jit(function, compiler_options=compiler_options())


def move(
    spec: GameSpec, states: AnyState, course: Course, chosen: jax.Array, moves: jax.Array
) -> tuple[Any, ...]:
    def in_one_game(state: AnyState, course: Course, action: jax.Array, moves: jax.Array) -> Any:
        action = jnp.where(moves, action, WAIT)
        after, rewards, illegal = spec.wrapper.play(state, action)
        key = jnp.where(moves, jax.random.fold_in(course.keys, 1 << 30), course.keys)
        course = Course(key, course.returns + rewards, course.moves_left - moves)
        mover, choices, _, finished = spec.wrapper.status(after)
        finished |= course.moves_left == 0
        rounds, at_random = spec.rounds(after), spec.wrapper.random_action(key, after)
        seen = Seen(action, moves & illegal, mover, choices, finished, rounds, at_random)
        return after, course, seen

    after, course, seen = jax.vmap(in_one_game)(states, course, chosen, moves)
    return after, course, jnp.stack(seen, dtype=jnp.int32)


def ask(rows: jax.Array, searching: jax.Array, seats: list[jax.Array]) -> tuple[Any, ...]:
    """The actions so far, which games move, and where each agent has to choose.

    `searching`, and each of `seats`, is bool[G, P]. What stops a game holds to the block's end.
    """
    seen = Seen(*rows)
    choosing = (seen.mover[:, None] == jnp.arange(searching.shape[1])) & (seen.choices > 1)[:, None]
    moved = (seen.action != WAIT) & (seen.illegal == 0)
    moves = moved & (seen.finished == 0) & ~(choosing & searching).any(axis=1)
    return seen.at_random, moves, [moves & (choosing & own).any(axis=1) for own in seats]


def _stack(log: list[Any]) -> Any:
    return jax.tree.map(lambda *moves: jnp.stack(moves), *log)
