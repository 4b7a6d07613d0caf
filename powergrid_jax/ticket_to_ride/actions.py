"""The actions, in the order of the paper's equation 11."""

import itertools
from typing import NamedTuple

from powergrid_jax.ticket_to_ride.board import GREY, ROW, Board

DRAW_PILE, FIRST_FACE_UP, DRAW_TICKETS, FIRST_KEEP = 0, 1, 1 + ROW, 2 + ROW


class Meaning(NamedTuple):
    """What does not apply to an action's kind is None."""

    kind: str  # "draw_pile", "draw_face_up", "draw_tickets", "keep" or "claim"
    slot: int | None = None
    places: tuple[int, ...] | None = None  # in the offer
    route: int | None = None
    color: int | None = None  # an index into the board's colours; None if only wilds are paid
    cards: int | None = None  # of that colour
    wilds: int | None = None


def list_actions(board: Board, tickets_dealt: int) -> dict[str, Meaning]:
    actions = {"draw_pile": Meaning("draw_pile")}
    actions |= {f"draw_face_up_{slot}": Meaning("draw_face_up", slot=slot) for slot in range(ROW)}
    actions["draw_tickets"] = Meaning("draw_tickets")
    for size in range(1, tickets_dealt + 1):
        for places in itertools.combinations(range(tickets_dealt), size):
            actions["_".join(["keep", *map(str, places)])] = Meaning("keep", places=places)

    for route, (_, _, length, painted) in enumerate(board.routes):
        claim = Meaning("claim", route=route)
        for color, name in enumerate(board.colors):
            for wilds in range(length if painted in (name, GREY) else 0):
                payment = f"{name}{length - wilds}" + (f"wild{wilds}" if wilds else "")
                meaning = claim._replace(color=color, cards=length - wilds, wilds=wilds)
                actions[f"claim_{route}_{payment}"] = meaning
        actions[f"claim_{route}_wild{length}"] = claim._replace(cards=0, wilds=length)
    return actions
