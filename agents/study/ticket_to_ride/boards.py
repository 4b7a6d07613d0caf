"""The paper's tables about its boards, worked out from ours."""

import collections
import math
from typing import Any

import numpy as np

from powergrid_jax import ticket_to_ride

from ...arena.report import Report, Row
from .paper import PRINTED


def add_to(report: Report) -> None:
    small = ticket_to_ride.make(observation="paper")
    report.heading("The small board (Tables 2 to 4)")
    report.text(
        "Our board was chosen to fit these tables, so agreeing with them is no independent check. "
        "The paper's text has 8 wild cards where its Table 2 has 6. Its number of states needs 6, "
        "and leaves out the tickets on offer."
    )
    report.table("table-2", table_2(small))
    report.table("table-3", table_3(small.board))
    pairs = enumerate(zip(small.board.route_points, PRINTED["route_points"], strict=True), start=1)
    report.table("table-4", [{"length": n, "points": a, "paper": b} for n, (a, b) in pairs])

    report.heading("The original board (Tables 5 and 6)")
    report.text(
        "The paper compares 13 editions, of which this library has one. The engine that the paper "
        "built on has an incomplete copy of the printed board."
    )
    engine, printed = (figures(ticket_to_ride.make(r, "usa").board) for r in ("engine", "printed"))
    rows = [
        {"figure": name, "engine": engine[name], "printed": printed[name], "paper": value}
        for name, value in PRINTED["usa"].items()
    ]
    report.table("tables-5-6", rows)


def figures(board: ticket_to_ride.Board) -> dict[str, Any]:
    pairs = {frozenset((route.first, route.second)) for route in board.routes}
    degrees = np.array(list(collections.Counter(city for pair in pairs for city in pair).values()))
    lengths = np.array([route.length for route in board.routes])
    coloured = np.array([route.color in board.colors for route in board.routes])
    return {
        "cities": len(board.cities),
        "pairs of cities with a route": len(pairs),
        "routes": len(board.routes),
        "double routes": len(board.twins),
        "colours": len(board.colors),
        "cards of a colour": board.cards_per_color,
        "wild cards": board.wild_cards,
        "tickets": len(board.tickets),
        "cars": board.cars,
        "mean degree": degrees.mean(),
        "lowest degree": degrees.min(),
        "cities of the lowest degree": (degrees == degrees.min()).sum(),
        "highest degree": degrees.max(),
        "cities of the highest degree": (degrees == degrees.max()).sum(),
        "shortest route": lengths.min(),
        "longest route": lengths.max(),
        "mean length": lengths.mean(),
        "coloured routes": coloured.sum(),
        "routes of a colour": coloured.sum() / len(board.colors),
        "spaces of a colour": lengths[coloured].sum() / len(board.colors),
        "grey routes": (~coloured).sum(),
    }


def table_2(env: ticket_to_ride.Env) -> list[Row]:
    """Also the sizes of equations 7 and 11. `env` has the paper's observation."""
    assert env.observation_choices
    states = float(math.prod(env.observation_choices[: -env.options.tickets_dealt]))
    ours = figures(env.board) | {"actions": env.num_actions, "states": states}
    printed = PRINTED["small"] | {name: PRINTED[name] for name in ("actions", "states")}
    return [{"figure": name, "ours": ours[name], "paper": value} for name, value in printed.items()]


def table_3(board: ticket_to_ride.Board) -> list[Row]:
    rows: list[Row] = []
    for ticket, (*_, points, length, count) in zip(board.tickets, PRINTED["tickets"], strict=True):
        lengths = _path_lengths(board, [ticket.first], ticket.second)
        rows.append(
            {"from": board.cities[ticket.first].name, "to": board.cities[ticket.second].name}
            | {"points": ticket.points, "paper's points": points}
            | {"shortest path": min(lengths), "paper's path": length}
            | {"as short": lengths.count(min(lengths)), "paper's alternatives": count}
        )
    return rows


def _path_lengths(board: ticket_to_ride.Board, path: list[int], goal: int) -> list[int]:
    """Of all ways on from `path` that visit no city twice."""
    if path[-1] == goal:
        return [0]
    return [
        route.length + rest
        for route in board.routes
        for here, there in ((route.first, route.second), (route.second, route.first))
        if here == path[-1] and there not in path
        for rest in _path_lengths(board, [*path, there], goal)
    ]
