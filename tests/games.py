"""Small games as users write them, which compile in a moment."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class State(NamedTuple):
    stones: Any
    key: Any  # a game may carry its chance with it
    current_player: Any
    legal_action_mask: Any
    rewards: Any
    terminated: Any

    @property
    def truncated(self):
        return False


class Nim:
    """Its fields change their types from `init` to `step`, as hand-written ones do."""

    num_actions, action_names = 3, ("one", "two", "three")

    def __init__(self, num_players=2):
        self.num_players = num_players

    def at(self, stones, player=0, key=None):
        key = jax.random.key(0) if key is None else key
        return State(stones, key, player, jnp.arange(1, 4) <= stones, self._nothing, False)

    @property
    def _nothing(self):
        return jnp.zeros(self.num_players, int)

    def init(self, key):
        return self.at(jax.random.randint(key, (), 5, 12), key=key)

    def step(self, state, action):
        stones, mover = state.stones - action - 1, state.current_player
        rewards = jnp.where(jnp.arange(self.num_players) == mover, 0.5, -0.5) * (stones == 0)
        after = self.at(stones, (mover + 1) % self.num_players, jax.random.split(state.key)[0])
        return after._replace(rewards=rewards, terminated=stones == 0)

    def observe(self, state, seat):
        return jax.nn.one_hot(state.stones, 12)


def perfect(key, state):
    return jnp.maximum(state.stones % 4, 1) - 1


class Tally(NamedTuple):
    moves: Any
    current_player: Any
    rewards: Any
    terminated: Any

    truncated = False

    @property
    def legal_action_mask(self):
        return jnp.ones(2, bool)


class Points:
    """Each seat moves `turns` times, and gets `pay[action]` at once. The last move pays nothing."""

    num_actions = 2

    def __init__(self, num_players=2, turns=3, pay=(1, 3)):
        self.num_players, self.turns, self.pay = num_players, turns, pay

    def init(self, key):
        return Tally(0, 0, jnp.zeros(self.num_players), False)

    def step(self, state, action):
        ends = state.moves == self.turns * self.num_players
        paid = jax.nn.one_hot(state.current_player, self.num_players) * jnp.array(self.pay)[action]
        return Tally(state.moves + 1, (state.moves + 1) % self.num_players, paid * ~ends, ends)

    def observe(self, state, seat):
        return jnp.ones(2)


class Waiting(Points):
    """Action 0 ends the game. Action 1 pays the mover, who keeps the turn."""

    def step(self, state, action):
        paid = jax.nn.one_hot(state.current_player, self.num_players) * action
        return Tally(state.moves + 1, state.current_player, paid, action == 0)


def always(action):
    return lambda key, state: action
