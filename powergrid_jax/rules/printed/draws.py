"""What an event asks of the plant market."""

import enum
from collections.abc import Callable
from typing import NamedTuple

from powergrid_jax.core.packed import Bool, Int
from powergrid_jax.rules.table import Market

MAX_TIMES = 15


class Before(enum.Enum):
    NOTHING = enum.auto()
    SCRAP_LOWEST = enum.auto()
    HIGHEST_UNDER_PILE = enum.auto()


class Draw(NamedTuple):
    """Do `before` and draw a card, so many `times`, while `wanted` holds for the market."""

    before: Before
    times: Int | Bool = 1
    wanted: Callable[[Market], Bool] = lambda _: True

    def only_if(self, condition: Bool) -> "Draw":
        return self._replace(times=self.times * condition)


REPLACE = Draw(Before.NOTHING)
CYCLE = Draw(Before.SCRAP_LOWEST)
