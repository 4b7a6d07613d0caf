"""Everything on the table, in the packed form that the rules work on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from powergrid_jax._xla.packed import Bits, Bool, Int, PerSeat, Row
from powergrid_jax.power_grid.rules.houses import Houses
from powergrid_jax.power_grid.rules.plants import NO_PLANT

NOBODY = -1
PHASES = ("auction", "fuel", "build", "bureaucracy", "over", "draft")
TASKS = ("choose", "bid", "discard", "return", "buy", "build", "run", "none", "draft")


class Task:
    """What the mover has to decide. Plain ints, since an enum would not stay int32."""

    CHOOSE, BID, DISCARD, RETURN, BUY, BUILD, RUN, NONE, DRAFT = range(len(TASKS))
    PHASE = (0, 0, 0, 0, 1, 2, 3, 4, 5)  # an index into PHASES


class Ended(NamedTuple):
    """Which phase, if any, this move has ended."""

    auction: Bool
    fuel: Bool
    build: Bool
    bureaucracy: Bool


class Pile(NamedTuple):
    ring: Row  # the cards are `size` entries from `top`, wrapping round
    top: Int
    size: Int
    unseen: Bits  # cards that nobody has seen: still in the ring, or taken out in the set-up
    # Printed rules only. Plants put under the pile are shuffled before any is drawn, so a set
    # is enough. They come up in the order of ranks drawn at set-up, held one bit to a set.
    # Plants that the set-up put there are unseen too, and follow the ring's cards in its slots.
    under: Bits
    reshuffle: tuple[Bits, ...]


class Market(NamedTuple):
    plants: Bits
    pile: Pile
    discount: Int  # the discounted plant, or NO_PLANT
    lower_row: Int  # paper rules only: how many plants lie in the lower row
    step3_drawn: Bool  # printed rules only: Step 3 begins when this phase is over
    discount_unsold: Bool  # printed rules only: this round's discounted plant was scrapped


class Auction(NamedTuple):
    plant: Int  # NO_PLANT between sales
    bid: Int  # 0 before the first bid
    leader: Int  # the high bidder, or NOBODY
    bidders: Bits  # seats still in the sale


class TrustPieces(NamedTuple):
    """What the Trust owns, as `Table.memory["trust"]`."""

    plants: Row  # ascending, after any empty slots
    fuel: Row
    cities: Bits
    houses_left: Int
    ranks: tuple[Bits, ...]  # of the cities, one bit to a set, until its first houses are placed


class Table(NamedTuple):
    """P: seats. C: cities, padded to a multiple of 32."""

    round: Int
    step: Int
    task: Int
    mover: Int
    turn_order: Row  # seats, first player first
    waiting: Bits  # seats that have not finished this phase
    regions: Bits

    market: Market
    auction: Auction
    buyers: Bits  # seats that bought a plant this round
    fuel_market: Row  # units on sale
    houses: Houses
    routes: (
        jax.Array | np.ndarray
    )  # [P, C], the cheapest route from the seat's network; 0 without one

    money: PerSeat[Int]
    plants: PerSeat[Row]  # in the order of purchase, with one spare slot for a new plant
    fuel: PerSeat[Row]
    cities: PerSeat[Bits]
    num_cities: Row
    slots_run: Bits  # the mover's slots whose plants ran in this turn
    powered: Row  # cities powered in the present or the latest bureaucracy
    income: Row  # the latest that each seat was paid

    memory: dict[str, Any]  # what special rules have to remember
    truncated: Bool

    def remember(self, **memory: Any) -> "Table":
        return self._replace(memory=self.memory | memory)


class Move(NamedTuple):
    """A move that has just been played."""

    before: Table
    action: Int
    ended: Ended
    ends_game: Bool


class Site(NamedTuple):
    """The house, if any, that an action builds."""

    builds: Bool
    city: Int
    pays_route: Bool = True


def row_of_seats(seats: Sequence[Int]) -> Row:
    """As in `Table.turn_order`."""
    return Row.of(seats, width=4)


def row_of_plants(plants: Sequence[Int], slots: int) -> Row:
    """As in `Table.plants`: these plants, then empty slots."""
    return Row.of([*plants, *[NO_PLANT] * (slots - len(plants))], width=6)
