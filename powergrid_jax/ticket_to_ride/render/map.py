"""Draws the map: routes with their spaces and owners, and cities with their names."""

import functools

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import FAINT, INK, MUTED, SEA, SEAT_COLOURS, SEAT_INKS, WHITE
from powergrid_jax._drawing.picture import Panel
from powergrid_jax.ticket_to_ride.board import Board
from powergrid_jax.ticket_to_ride.render import pieces, words
from powergrid_jax.ticket_to_ride.render.layout import (
    LANE,
    LINE_HEIGHT,
    TEXT_SIZE,
    Space,
    Track,
    lay_out,
)
from powergrid_jax.ticket_to_ride.render.scene import Scene

_LAND = "#f6eed9"


def panel(scene: Scene, scale: float) -> Panel:
    """Equally many parts at every move of a game: one for each route, between two fixed ones."""
    board, owners, closed = scene.board, scene.owners, scene.closed
    routes = (_route(board, n, owners.get(n), n in closed) for n in range(len(board.routes)))
    parts = [svg.at(0, 0, part, scale=scale) for part in (_land(board), *routes, _cities(board))]
    return Panel("map", lay_out(board).width * scale, lay_out(board).height * scale, parts)


def ground(board: Board) -> str:
    """The colour at the map's edges."""
    return SEA if lay_out(board).coast else _LAND


@functools.lru_cache(maxsize=32)
def _land(board: Board) -> str:
    layout = lay_out(board)
    drawn = svg.rect(0, 0, layout.width, layout.height, rx=8, fill=ground(board))
    if layout.coast:
        drawn += svg.element("path", d=layout.coast, fill=_LAND, stroke=WHITE, stroke_width=2)
    return drawn


@functools.lru_cache(maxsize=4096)
def _route(board: Board, number: int, owner: int | None, is_closed: bool) -> str:
    track, about = lay_out(board).tracks[number], f"Route {number}: {words.route(board, number)}"
    if owner is not None:
        about, drawn = f"{about}, owned by seat {owner}", _owned(track, owner)
    elif is_closed:
        about, drawn = f"{about}, closed", _line(track, FAINT, 2, stroke_dasharray="2 5")
    else:
        drawn = _free(track, pieces.paints(board.colors)[board.routes[number].color])
    return svg.group(svg.tooltip(about), drawn, data_route=number)


def _free(track: Track, paint: pieces.Paint) -> str:
    boxes = (_space(space, LANE - 2, fill=paint.fill) for space in track.spaces)
    symbols = (pieces.symbol(space.x, space.y, paint, 0.85) for space in track.spaces)
    return _line(track, FAINT, 1.5) + svg.group(*boxes, stroke=MUTED) + "".join(symbols)


def _owned(track: Track, seat: int) -> str:
    """A line from city to city, and on each space a car with the seat's number."""
    colour, ink = SEAT_COLOURS[seat], SEAT_INKS[seat]
    cars = (_space(space, LANE - 1, fill=colour) for space in track.spaces)
    numbers = (svg.text(space.x, space.y, seat, TEXT_SIZE) for space in track.spaces)
    return (
        _line(track, "none", LANE + 12, data_outline="")
        + _line(track, INK, 8)
        + _line(track, colour, 5)
        + svg.group(*cars, stroke=INK, stroke_width=1.5)
        + svg.group(*numbers, fill=ink, font_weight="bold", text_anchor="middle")
    )


def _line(track: Track, colour: str, width: float, **more: svg.Value) -> str:
    return svg.element(
        "path",
        d=track.path,
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_linejoin="round",
        **more,
    )


def _space(space: Space, width: float, fill: str) -> str:
    turned = f"translate({space.x:.1f} {space.y:.1f})rotate({space.degrees:.0f})"
    length = space.length - 3
    return svg.rect(-length / 2, -width / 2, length, width, rx=2, fill=fill, transform=turned)


@functools.lru_cache(maxsize=32)
def _cities(board: Board) -> str:
    layout, dots, names = lay_out(board), [], []
    for city, (x, y), label in zip(board.cities, layout.cities, layout.names, strict=True):
        dots.append(svg.element("circle", svg.tooltip(city.name), cx=x, cy=y, r=layout.dot))
        first = label.y - LINE_HEIGHT * (len(label.lines) - 1) / 2
        names += [
            svg.fitted(label.x, first + LINE_HEIGHT * i, line, layout.width, TEXT_SIZE)
            for i, line in enumerate(label.lines)
        ]
    halo = {"stroke": WHITE, "stroke_width": "3.5", "stroke_linejoin": "round"}
    return svg.group(*dots, fill=WHITE, stroke=INK, stroke_width=2.5) + svg.group(
        *names, text_anchor="middle", paint_order="stroke", pointer_events="none", **halo
    )
