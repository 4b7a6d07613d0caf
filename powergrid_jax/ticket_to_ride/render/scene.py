"""One game in plain Python values, as everybody or one seat sees it."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from powergrid_jax._drawing.picture import check_one_game, seat_names
from powergrid_jax._io.entries import Entry
from powergrid_jax.ticket_to_ride import positions
from powergrid_jax.ticket_to_ride.board import Board
from powergrid_jax.ticket_to_ride.rules import FEWEST_FOR_TWINS, Rules
from powergrid_jax.ticket_to_ride.state import State


class Player(NamedTuple):
    """What the observer cannot see is None."""

    seat: int
    name: str
    cars: int
    routes: tuple[int, ...]
    route_points: int
    num_cards: int
    num_tickets: int
    hand: tuple[int, ...] | None  # by kind of card
    open_tickets: tuple[int, ...] | None
    done_tickets: tuple[int, ...] | None
    score: int | None
    # These are 0 until the game is over.
    place: int
    longest_line: int
    bonus: int


@dataclasses.dataclass(frozen=True)
class Scene:
    rules: Rules
    turn: int
    phase: str
    mover: int | None  # None once the game is over
    is_last_round: bool
    face_up: tuple[str | None, ...]
    pile_size: int
    discards_size: int
    ticket_pile_size: int
    offer: tuple[int, ...] | None
    players: tuple[Player, ...]

    @property
    def board(self) -> Board:
        return self.rules.board

    @property
    def round(self) -> int:
        """From 1. In a round, each seat has a turn."""
        return max(self.turn - (self.mover is None), 0) // len(self.players) + 1

    @property
    def owners(self) -> dict[int, int]:
        """By route."""
        return {route: player.seat for player in self.players for route in player.routes}

    @property
    def closed(self) -> set[int]:
        """The halves of double routes that nobody can claim any more."""
        if len(self.players) >= FEWEST_FOR_TWINS:
            return set()
        owned = self.owners.keys()
        return {route for pair in self.board.twins if owned & pair for route in pair} - owned

    @property
    def standings(self) -> list[Player]:
        return sorted((p for p in self.players if p.place), key=lambda player: player.place)


def look(state: State, seat: Any = None, players: Sequence[str] | None = None) -> Scene:
    check_one_game(state.illegal)
    rules = state._rules
    if seat is not None:
        seat = Entry(seat, "seat").integer(0, rules.num_players - 1)
    names, seen = seat_names(rules.num_players, players), positions.position(state, True, seat)
    is_over = seen["phase"] == "over"
    results = {row["seat"]: row for row in positions.standings(state)} if is_over else {}

    def player(seat: int) -> Player:
        hand, result = seen["hands"][seat], results.get(seat, {})
        return Player(
            seat=seat,
            name=names[seat],
            cars=seen["cars"][seat],
            routes=tuple(seen["routes"][seat]),
            route_points=seen["route_points"][seat],
            num_cards=seen["hand_sizes"][seat],
            num_tickets=seen["ticket_counts"][seat],
            hand=None if hand is None else tuple(hand.values()),
            open_tickets=_if_seen(seen["open_tickets"][seat]),
            done_tickets=_if_seen(seen["done_tickets"][seat]),
            score=seen["scores"][seat],
            place=result.get("place", 0),
            longest_line=result.get("longest_line", 0),
            bonus=result.get("bonus", 0),
        )

    return Scene(
        rules=rules,
        turn=seen["turn"],
        phase=seen["phase"],
        mover=None if is_over else seen["mover"],
        is_last_round=seen["turns_left"] is not None and not is_over,
        face_up=tuple(seen["face_up"]),
        pile_size=seen["pile_size"],
        discards_size=sum(seen["discards"].values()),
        ticket_pile_size=seen["ticket_pile_size"],
        offer=_if_seen(seen["offer"]),
        players=tuple(map(player, rules.seats)),
    )


def _if_seen(tickets: list[int] | None) -> tuple[int, ...] | None:
    return None if tickets is None else tuple(tickets)
