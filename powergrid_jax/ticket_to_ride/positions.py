"""A state in plain Python values."""

from typing import Any

import jax
import numpy as np

from powergrid_jax.ticket_to_ride.state import State
from powergrid_jax.ticket_to_ride.table import PHASES

_ARRAYS = (
    *("current_player", "turn", "turns_left", "phase", "face_up", "pile", "discards", "hands"),
    *("cars", "owners", "open_tickets", "done_tickets", "ticket_pile", "offer", "scores"),
    *("route_points", "longest_lines", "places"),
)
_HIDDEN_BY_SEAT = ("hands", "open_tickets", "done_tickets", "scores")


@jax.jit
def _arrays(state: State) -> dict[str, jax.Array]:
    return {name: getattr(state, name) for name in _ARRAYS}


def _read(state: State) -> dict[str, Any]:
    return {name: np.asarray(array).tolist() for name, array in _arrays(state).items()}


def position(state: State, full: bool, seat: int | None) -> dict[str, Any]:
    rules, read = state._rules, _read(state)
    names, owners = rules.board.cards, read["owners"]

    def by_name(counts: list[int]) -> dict[str, int]:
        return dict(zip(names, counts, strict=True))

    found = {
        "turn": read["turn"],
        "phase": PHASES[read["phase"]],
        "face_up": [(*names, None)[card] for card in read["face_up"]],
        "pile": by_name(read["pile"]),
        "discards": by_name(read["discards"]),
        "hands": [by_name(hand) for hand in read["hands"]],
        "cars": read["cars"],
        "routes": [[r for r, owner in enumerate(owners) if owner == s] for s in rules.seats],
        "open_tickets": [_ids(counts) for counts in read["open_tickets"]],
        "done_tickets": [_ids(counts) for counts in read["done_tickets"]],
        "ticket_pile": _ids(read["ticket_pile"]),
        "offer": [ticket for ticket in read["offer"] if ticket >= 0],
        "scores": read["scores"],
    }
    if not full and seat is None:
        return found

    is_over, options = found["phase"] == "over", rules.options
    held = np.add(read["open_tickets"], read["done_tickets"])
    found |= {
        "mover": read["current_player"],
        "hand_sizes": [sum(hand) for hand in read["hands"]],
        "ticket_counts": held.sum(axis=1).tolist(),
        "pile_size": sum(read["pile"]),
        "ticket_pile_size": sum(read["ticket_pile"]),
        "route_points": read["route_points"],
        "turns_left": read["turns_left"] if min(read["cars"]) <= options.end_cars else None,
        "longest_lines": read["longest_lines"] if is_over and options.longest_bonus else None,
    }
    if seat is None or is_over:
        return found
    for key in _HIDDEN_BY_SEAT:
        found[key] = [value if s == seat else None for s, value in enumerate(found[key])]
    offer = None if found["offer"] and seat != found["mover"] else found["offer"]
    return found | {"pile": None, "ticket_pile": None, "offer": offer}


def standings(state: State) -> list[dict[str, int]]:
    rules, read = state._rules, _read(state)
    lines = read["longest_lines"]
    rows = [
        {
            "seat": seat,
            "place": read["places"][seat] + 1,
            "score": read["scores"][seat],
            "done_tickets": sum(read["done_tickets"][seat]),
            "longest_line": lines[seat],
            "bonus": rules.options.longest_bonus if lines[seat] == max(lines) > 0 else 0,
        }
        for seat in rules.seats
    ]
    return sorted(rows, key=lambda row: row["place"])


def _ids(counts: list[int]) -> list[int]:
    return [ticket for ticket, count in enumerate(counts) for _ in range(count)]
