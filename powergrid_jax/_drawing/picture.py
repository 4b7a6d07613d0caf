"""A whole picture, the panels that it is made of, and the checks on what is asked of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import INK, PAPER
from powergrid_jax._io.entries import Entry, printable


class Panel(NamedTuple):
    name: str
    width: float
    height: float
    parts: list[str]  # markup. A page swaps only those that change


class Picture(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return f"<a picture of the table: {len(self):,} characters of SVG>"


def framed(contents: list[str], width: float, height: float, about: str) -> Picture:
    """It has no ids and no style sheet, so that several can share a page."""
    drawn = svg.element(
        "svg",
        svg.rect(0, 0, width, height, rx=12, fill=PAPER),
        *contents,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        style="max-width:100%;height:auto",
        font_family=svg.FONT,
        fill=INK,
        role="img",
        aria_label=about,
    )
    return Picture(drawn)


def heading(moment: str, headline: str, left: float, right: float) -> str:
    after = left + svg.width(moment, 19, bold=True) + 20
    first = svg.fitted(left, 25, moment, right, 19, bold=True)
    return first + svg.fitted(after, 25.5, headline, right - after, 17)


def check_one_game(flag: Any) -> None:
    """`flag` is a scalar of a state."""
    if isinstance(flag, jax.core.Tracer):
        raise ValueError("a traced state cannot be drawn; do that outside jit and vmap")
    if shape := np.shape(flag):
        raise ValueError(f"expected one game, not a batch of shape {shape}")


def seat_names(num_players: int, players: Sequence[str] | None) -> tuple[str, ...]:
    """Names that several seats share get the seat's number."""
    if players is None:
        return tuple(f"Seat {seat}" for seat in range(num_players))
    given = (item.value for item in Entry(players, "players").items(num_players, num_players))
    shown = [printable(" ".join(n.split()), "?") if isinstance(n, str) else n for n in given]
    names = Entry(shown, "players").texts(num_players)
    return tuple(f"{n} {seat}" if names.count(n) > 1 else n for seat, n in enumerate(names))
