"""Cards and seats. No meaning rests on colour alone: a colour has a symbol, and a seat a number."""

import functools
from typing import NamedTuple

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import INK, SEAT_COLOURS, SEAT_INKS
from powergrid_jax._io.entries import fold
from powergrid_jax.ticket_to_ride.board import GREY, WILD


class Paint(NamedTuple):
    fill: str  # pale, so that the seats' colours stand out
    ink: str
    symbol: str = ""  # an SVG path, about 10 across, around the origin


_COLOURS = {
    "red": ("#f5a39a", "#9c1f16"),
    "orange": ("#fbc48a", "#9a4a00"),
    "blue": ("#a5c8f2", "#17509c"),
    "yellow": ("#fbec8b", "#756200"),
    "green": ("#aedca4", "#22652a"),
    "pink": ("#f7c0e2", "#a02a74"),
    "black": ("#555b63", "#f1f2f4"),
    "white": ("#ffffff", "#4a535d"),
    "purple": ("#cfb8f0", "#56309a"),
    "brown": ("#d3b392", "#5f3b17"),
    "cyan": ("#a6e6e6", "#0c6468"),
    "lime": ("#daf08f", "#4f6600"),
}
_SYMBOLS = (
    "M-4 0A4 4 0 0 1 4 0 4 4 0 0 1-4 0Z",
    "M0-4.5 4.8 4H-4.8Z",
    "M-3.6-3.6H3.6V3.6H-3.6Z",
    "M-1.4-4.6H1.4V-1.4H4.6V1.4H1.4V4.6H-1.4V1.4H-4.6V-1.4H-1.4Z",
    "M0-5 4.2 0 0 5-4.2 0Z",
    "M0 4.6C-8-1-3-6.5 0-2.4 3-6.5 8-1 0 4.6Z",
    "M-4.6-3.6H4.6V-1H-4.6ZM-4.6 1H4.6V3.6H-4.6Z",
    "M-4.4 0A4.4 4.4 0 0 1 4.4 0 4.4 4.4 0 0 1-4.4 0ZM-2.6 0A2.6 2.6 0 0 0 2.6 0 2.6 2.6 0 0 0-2.6 0Z",  # noqa: E501
    "M-4-4.4H4L-4 4.4H4Z",
    "M-4.8 2.4A4.8 4.8 0 0 1 4.8 2.4Z",
    "M-4.6-4H-1.6L0 0 1.6-4H4.6L1.4 4.4H-1.4Z",
    "M-1.4-4.8H1.4V4.8H-1.4Z",
)
_STAR = "M0-5.6 1.6-2 5.4-1.7 2.5.9 3.3 4.6 0 2.7-3.3 4.6-2.5.9-5.4-1.7-1.6-2Z"


@functools.lru_cache(maxsize=32)
def paints(colors: tuple[str, ...]) -> dict[str, Paint]:
    """Also for grey and wild. A colour of an unknown name gets one that the board does not use."""
    spare = iter(pair for name, pair in _COLOURS.items() if name not in map(fold, colors))
    found = {
        color: Paint(*(_COLOURS.get(fold(color)) or next(spare)), symbol)
        for color, symbol in zip(colors, _SYMBOLS, strict=False)
    }
    return found | {GREY: Paint("#d0d3d6", INK), WILD: Paint("#35286b", "#ffd84d", _STAR)}


def symbol(x: float, y: float, paint: Paint, scale: float = 1) -> str:
    shape = svg.element("path", d=paint.symbol, fill=paint.ink)
    return svg.at(x, y, shape, scale=scale) if paint.symbol else ""


def seat_number(x: float, y: float, seat: int) -> str:
    """In a disc of the seat's colour."""
    disc = svg.element("circle", cx=x, cy=y, r=9, fill=SEAT_COLOURS[seat])
    return disc + svg.text(x, y, seat, 14, anchor="middle", bold=True, fill=SEAT_INKS[seat])
