"""All that changes in a game. P: seats. T: tickets. W: the words of a set of actions."""

from typing import NamedTuple

import jax

from powergrid_jax._xla.packed import Bits, Int, PerSeat, Row

PHASES = ("setup", "turn", "second_card", "tickets", "over")
SETUP, TURN, SECOND_CARD, TICKETS, OVER = range(len(PHASES))


class Chance(NamedTuple):
    """The source of the draws from one pile. A pile is only counts, and has no order."""

    seed: tuple[jax.Array, jax.Array]  # uint32
    drawn: Int  # so far
    record: jax.Array | None  # only from a set-up. uint8, by draw: 1 + what comes, or 0 for any


class Cards(NamedTuple):
    """The train cards that nobody holds."""

    pile: Row  # by kind of card
    discards: Row
    face_up: Row  # by slot
    chance: Chance


class Returned(NamedTuple):
    """The tickets under the pile."""

    ring: jax.Array  # uint8, as long as a power of 2
    first: Int
    count: Int  # type: ignore[assignment]


class Tickets(NamedTuple):
    """The tickets that nobody holds."""

    shuffled: Bits
    returned: Returned | None  # only with `return_tickets`
    offer: Row  # by place: 1 + the ticket, or 0
    sets: Int | None  # only with `endless_piles`: how many have come into the game
    chance: Chance


class Table(NamedTuple):
    mover: Int
    phase: Int
    turn: Int  # how many are finished
    last_turn: Int  # the game is over when so many are
    cards: Cards
    tickets: Tickets
    hands: PerSeat[Row]
    cars: PerSeat[Int]
    route_points: PerSeat[Int]
    held: jax.Array  # uint16[P, T]: copies of each ticket, open or done
    routes: PerSeat[Bits]
    networks: jax.Array  # uint8[P * points]: see `routes.first_networks`
    closed: PerSeat[jax.Array]  # int32[W]: the claims of the routes that the seat can never have
    lines: jax.Array | None  # only with `longest_bonus`. int32[P]: 0 until the end
