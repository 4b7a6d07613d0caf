"""What an event asks of the plant market."""

import enum
from collections.abc import Callable, Sequence
from typing import NamedTuple

from powergrid_jax._xla.packed import Bool, Row, as_int, tied_to
from powergrid_jax.power_grid.rules.table import Market

MAX_TIMES = 15


class Before(enum.Enum):
    NOTHING = enum.auto()
    SCRAP_LOWEST = enum.auto()
    HIGHEST_UNDER_PILE = enum.auto()
    MISSED_STEP2 = enum.auto()  # all that the change to Step 2 does before its draw


class Draw(NamedTuple):
    """If `due`, do `before` and draw a card, so many `times`, while `wanted` holds."""

    before: Before
    times: int = 1
    wanted: Callable[[Market], Bool] = lambda _: True
    due: Bool = True

    def only_if(self, condition: Bool) -> "Draw":
        return self._replace(due=self.due & condition)


REPLACE = Draw(Before.NOTHING)
CYCLE = Draw(Before.SCRAP_LOWEST)


class Queue(NamedTuple):
    """What the loop over a move's draws carries along."""

    market: Market
    times: Row  # what is left of each draw
    again: Bool  # the card just drawn was scrapped, and another is due

    @staticmethod
    def of(market: Market, draws: Sequence[Draw]) -> "Queue":
        times = Row.of([as_int(draw.times * draw.due) for draw in draws], MAX_TIMES.bit_length())
        queue = tied_to(times[0], Queue(market, times, False))
        # The loop only reads the pile's order, which would otherwise be copied on every move.
        pile = queue.market.pile._replace(ring=market.pile.ring, reshuffle=market.pile.reshuffle)
        return queue._replace(market=queue.market._replace(pile=pile))
