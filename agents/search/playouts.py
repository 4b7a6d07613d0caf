"""Plays a move, lets a policy play on in every seat, and says what that was worth to the mover."""

from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.loops import on_gpu, repeat
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.wrapper import WAIT, EnvWrapper

from ..core.spec import GameSpec
from .values import Values

if TYPE_CHECKING:  # flax takes a second or two, and the scripts do without it
    from ..networks.agent import PolicyAgent

TICKS_PER_TEST = 16  # on a GPU, where the host has to read whether the playouts go on
_FORCED_MOVES = 2  # that may follow a decision in its tick, without the network
_TO_THE_END = 1024  # the horizon, where the policy's values are of no use


class _Games(NamedTuple):
    """B: playouts. Their amounts are for the seat that made the first move."""

    states: AnyState
    tick: jax.Array  # int32[B]
    done: jax.Array  # bool[B]
    paid: jax.Array  # float32[B]: the discounted rewards so far
    discount: jax.Array  # float32[B]
    total: jax.Array  # float32[B]: of the estimates of the return
    estimates: jax.Array  # int32[B]: how many


class Playouts:
    """A tick is one pass of the network, which sees only the mover's view, and a move.

    The seat that made the first move plays the policy's likeliest moves. Its rivals are sampled at
    the `temperature`, since real ones do not play just what the policy would. Each keeps the same
    Gumbel noise for an action throughout. So it has habits, such as bidding high, and these are the
    same whichever first move is tried with that key.

    A playout is worth the return that the policy was trained for: the rewards on the way, plus its
    value with the shaping added back. That is exact once the game has terminated. Otherwise it is
    the mean over the seat's own decisions in the second half of the `horizon`, since that is where
    every kind of network has learned its values, and a mean has less noise than the last alone.
    """

    def __init__(
        self, spec: GameSpec, policy: "PolicyAgent", horizon: int, temperature: float
    ) -> None:
        self._temperature = temperature
        self._wrapper, self._policy, self._values = spec.wrapper, policy, Values(spec, policy)
        self.horizon = horizon if self._values.are_learned else max(horizon, _TO_THE_END)

    def returns(
        self, keys: jax.Array, states: AnyState, actions: jax.Array, wanted: jax.Array
    ) -> jax.Array:
        """float32[B], for a batch of states and the action to begin with in each."""
        seats = jax.vmap(self._wrapper.status)(states).mover
        zeros = jnp.zeros(len(actions), jnp.float32)
        noise = jax.vmap(self._noise)(keys, seats)

        def tick(games: _Games) -> _Games:
            return self._tick(games, seats, actions, noise)

        def some_ticks(games: _Games) -> _Games:
            return repeat(TICKS_PER_TEST, tick, games, len(actions))

        none = jnp.zeros_like(seats)
        start = _Games(states, none, ~wanted, zeros, zeros + 1, zeros, none)
        end = lax.while_loop(lambda g: ~g.done.all(), some_ticks if on_gpu() else tick, start)
        return end.total / end.estimates.clip(min=1)

    def _noise(self, key: jax.Array, seat: jax.Array) -> jax.Array:
        """float32[seats, actions]: what is added to the logits in one playout."""
        seats, actions = self._wrapper.num_players, self._wrapper.num_actions
        gumbel = jax.random.gumbel(key, (seats, actions), jnp.float32)
        return jnp.where((jnp.arange(seats) == seat)[:, None], 0, self._temperature * gumbel)

    def _tick(
        self, games: _Games, seats: jax.Array, first_actions: jax.Array, noise: jax.Array
    ) -> _Games:
        states, network = games.states, self._policy.network
        status = jax.vmap(self._wrapper.status)(states)
        ends = ~games.done & (status.finished | (games.tick == self.horizon))
        observers = jnp.where(ends, seats, status.mover)
        observation, choices = jax.vmap(network.observe)(states, observers)
        logits, values, *_ = network.run(self._policy.params, observation)
        logits += jax.vmap(lambda own, mover, actions: own[mover, actions])(
            noise, observers, choices
        )
        chosen = jnp.take_along_axis(choices, logits.argmax(axis=1)[:, None], axis=1)[:, 0]

        done = games.done | ends
        decides = ~done & (status.mover == seats)
        estimate = games.paid + games.discount * jax.vmap(self._value)(states, seats, values[:, 0])
        counts = decides & (2 * games.tick >= self.horizon) & self._values.are_learned
        alone = ends & (status.terminated | (games.estimates == 0))

        actions = jnp.where(done, WAIT, jnp.where(games.tick == 0, first_actions, chosen))
        states, paid = with_forced_moves(self._wrapper, states, actions)
        rewards = jnp.take_along_axis(paid, seats[:, None], axis=1)[:, 0]
        return _Games(
            states=states,
            tick=games.tick + 1,
            done=done,
            paid=games.paid + games.discount * rewards * self._values.counts_rewards,
            discount=games.discount * jnp.where(decides, self._values.gamma, 1.0),
            total=jnp.where(alone, estimate, games.total + jnp.where(counts, estimate, 0)),
            estimates=jnp.where(alone, 1, games.estimates + counts),
        )

    def _value(self, state: AnyState, seat: jax.Array, learned: jax.Array) -> jax.Array:
        """What is still to come. `learned` is the network's value, with `seat` as the observer."""
        return self._values.to_come(state, self._policy.full_values(state, learned))[seat]


def with_forced_moves(
    wrapper: EnvWrapper, states: AnyState, actions: jax.Array
) -> tuple[AnyState, jax.Array]:
    """Plays a batch of actions and the forced moves after them. Also gives what each seat got."""

    def move(state: AnyState, action: jax.Array, paid: jax.Array) -> Any:
        after, rewards, _ = wrapper.play(state, action)
        is_forced = (action != WAIT) & (wrapper.status(after).choices == 1)
        return after, jnp.where(is_forced, wrapper.nth_legal_action(after, 0), WAIT), paid + rewards

    start = states, actions, jnp.zeros((len(actions), wrapper.num_players), jnp.float32)
    states, _, paid = repeat(
        1 + _FORCED_MOVES, lambda so_far: jax.vmap(move)(*so_far), start, len(actions)
    )
    return states, paid
