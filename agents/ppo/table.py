"""One of the games that a run learns, with all who take part in it."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.chance import key_from_seed, without_key
from powergrid_jax.core.game import AnyState, check_array
from powergrid_jax.core.referee import Referee
from powergrid_jax.core.seating import Seating

from ..core.kit import Kit
from ..core.network import Network

Reward: TypeAlias = Callable[[AnyState, jax.Array, AnyState], jax.Array]


class Table(NamedTuple):
    kit: Kit
    referee: Referee  # which deals by the user's `start`, if there is one
    network: Network
    opponents: Seating  # a fixed line-up goes clockwise from the learner; others go by member
    teacher: BaseAgent | None = None
    reward: Reward | None = None  # in the place of the game's own
    share: int = 1  # of the games that are played at once

    def check_reward(self) -> None:
        """Compiles nothing."""

        def pay(reward: Reward) -> None:
            state, action = self.referee.init(key_from_seed(0)), jnp.int32(0)
            after = self.referee.step(state, action)
            rewards = reward(without_key(state), action, without_key(after))
            what = "what `reward` returns, an amount for each seat,"
            check_array(what, rewards, (self.referee.num_players,), "number")

        if reward := self.reward:
            jax.eval_shape(lambda: pay(reward))
