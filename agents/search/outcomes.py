"""Plays moves out to the end of the game, and counts how often the mover wins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.loops import on_gpu, repeat
from powergrid_jax._xla.programs import program
from powergrid_jax.core.chance import key_from_words, stacked
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import MAX_MOVES, NAN_IN_NETWORK, WAIT

from ..core.compiling import compiler_options
from ..core.network import are_numbers
from ..networks.sampling import sample
from .playouts import TICKS_PER_TEST, with_forced_moves

if TYPE_CHECKING:  # flax takes a second or two, and the scripts do without it
    from ..networks.agent import PolicyAgent

WORLDS, JOBS = 32, 8  # playouts in a job, and jobs that are played at once


class Job(NamedTuple):
    """One move, in `WORLDS` worlds. A world is a draw of what is hidden, and of all later luck."""

    state: AnyState
    action: int
    bid: int  # its amount, or 0 for any other move
    key: Any  # uint32[2]: jobs with the same one have the same worlds


class _Games(NamedTuple):
    """B: playouts."""

    states: AnyState
    tick: jax.Array  # int32[B]
    returns: jax.Array  # float32[B, seats]
    is_sound: jax.Array  # bool[B]: the network has given only numbers


class Outcomes:
    """The policy plays every seat, and samples its moves, so nobody can foresee a rival's."""

    def __init__(self, policy: "PolicyAgent") -> None:
        self._play = program(_play_out, policy, **compiler_options())
        self.decisions = 0  # that it has paid for so far

    def wins(self, jobs: Sequence[Job]) -> np.ndarray:
        """float[jobs, WORLDS]: the mover's share of the win in each world."""
        found = []
        for first in range(0, len(jobs), JOBS):
            some = list(jobs[first : first + JOBS])
            filled = stacked((some * JOBS)[:JOBS])
            wins, ticks, is_sound = jax.device_get(self._play(filled))
            if not is_sound:
                raise ValueError(f"the policy cannot give advice: {NAN_IN_NETWORK}")
            self.decisions += int(ticks) * JOBS * WORLDS
            found.append(wins[: len(some)])
        return np.concatenate(found).astype(float)


def _play_out(policy: "PolicyAgent", jobs: Job) -> tuple[jax.Array, jax.Array, jax.Array]:
    network, wrapper = policy.network, policy.network.wrapper

    def begin(job: Job, world: jax.Array) -> tuple[AnyState, jax.Array]:
        key = jax.random.fold_in(key_from_words(job.key), world)
        hidden_key, move_key = jax.random.split(key)
        drawn = wrapper.resample_hidden(hidden_key, job.state)
        return policy.spec.before_bid(drawn, job.bid), move_key

    jobs = jax.tree.map(lambda leaf: leaf.repeat(WORLDS, axis=0), jobs)
    states, keys = jax.vmap(begin)(jobs, jnp.tile(jnp.arange(WORLDS), JOBS))
    seats, size = jax.vmap(wrapper.status)(states).mover, JOBS * WORLDS

    def is_done(games: _Games) -> jax.Array:
        return jax.vmap(wrapper.status)(games.states).finished | (games.tick == MAX_MOVES)

    def tick(games: _Games) -> _Games:
        movers, done = jax.vmap(wrapper.status)(games.states).mover, is_done(games)
        observation, choices = jax.vmap(network.observe)(games.states, movers)
        logits = network.run(policy.params, observation).logits
        drawn = jax.vmap(sample)(jax.vmap(jax.random.fold_in)(keys, games.tick), logits)
        actions = jnp.take_along_axis(choices, drawn[:, None], axis=1)[:, 0]
        actions = jnp.where(done, WAIT, jnp.where(games.tick == 0, jobs.action, actions))
        states, rewards = with_forced_moves(wrapper, games.states, actions.astype(jnp.int32))
        is_sound = games.is_sound & (done | are_numbers(logits))
        return _Games(states, games.tick + ~done, games.returns + rewards, is_sound)

    def some_ticks(games: _Games) -> _Games:
        return repeat(TICKS_PER_TEST, tick, games, size)

    nothing = jnp.zeros((size, wrapper.num_players), jnp.float32)
    start = _Games(states, jnp.zeros(size, jnp.int32), nothing, jnp.ones(size, bool))
    end = lax.while_loop(lambda g: ~is_done(g).all(), some_ticks if on_gpu() else tick, start)
    wins = jnp.take_along_axis(jax.vmap(wrapper.wins)(end.states, end.returns), seats[:, None], 1)
    return wins.reshape(JOBS, WORLDS), end.tick.max(), end.is_sound.all()
