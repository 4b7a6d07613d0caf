"""One of the games that a run learns, with all who take part in it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import shown
from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.chance import key_from_seed, without_key
from powergrid_jax.core.game import AnyState, check_array
from powergrid_jax.core.seating import Seating
from powergrid_jax.core.wrapper import EnvWrapper

from ..core.network import Network
from ..core.spec import GameSpec

Reward: TypeAlias = Callable[[AnyState, jax.Array, AnyState], jax.Array]
Record: TypeAlias = Callable[[AnyState, jax.Array], Any]

T = TypeVar("T")


class TrainingGame(NamedTuple):
    spec: GameSpec
    wrapper: EnvWrapper  # which deals by the user's `start`, if there is one
    network: Network
    opponents: Seating  # a fixed line-up goes clockwise from the learner; others go by member
    teacher: BaseAgent | None = None
    reward: Reward | None = None  # in the place of the game's own
    record: Record | None = None
    share: int = 1  # of the games that are played at once

    def check(self) -> None:
        """Names a mistake in the user's reward or record, and compiles nothing."""

        def try_them() -> None:
            state, action = self.wrapper.init(key_from_seed(0)), jnp.int32(0)
            if self.reward:
                after = self.wrapper.step(state, action)
                rewards = self.reward(without_key(state), action, without_key(after))
                what = "what `reward` returns, an amount for each seat,"
                check_array(what, rewards, (self.wrapper.num_players,), "number")
            if self.record:
                recorded = self.record(without_key(state), jnp.int32(0))
                leaves = jax.tree.leaves(recorded)
                if not leaves or any(isinstance(leaf, str | bytes) for leaf in leaves):
                    raise ValueError(f"`record` must return arrays, not {shown(recorded)}")

        if not (self.record is None or callable(self.record)):
            raise ValueError(f"`record` must be a function (state, seat), not {shown(self.record)}")
        if self.reward or self.record:
            jax.eval_shape(try_them)


def one_for_each_seat(opponents: Sequence[T], spec: GameSpec) -> list[T]:
    """A fixed line-up, from one opponent for all other seats or one for each."""
    seats = spec.wrapper.num_players - 1
    if len(opponents) not in (1, seats):
        raise ValueError(
            f"`opponents` takes one agent or {seats} in a game of {seats + 1} players, "
            f"not {len(opponents)}"
        )
    return list(opponents) * (seats // len(opponents))
