"""Draws the map: regions, connections with their costs, and cities with their houses."""

import functools

from powergrid_jax.boards.board import Board
from powergrid_jax.render import pieces, svg
from powergrid_jax.render.layout import (
    COST_SIZE,
    HEIGHT,
    HOUSES_HEIGHT,
    LINE_HEIGHT,
    NAME_SIZE,
    REGION_SIZE,
    WIDTH,
    Label,
    lay_out,
)
from powergrid_jax.render.pieces import FAINT, INK, MUTED, WHITE
from powergrid_jax.render.scene import Scene

_OUT_OF_PLAY, _FADED_INK, _WIRE = "#e0e4e6", "#7d8791", "#66727f"
_PLOTS, _PLOT_WIDTH = 3, 19


def parts(scene: Scene) -> list[str]:
    """Equally many at every move of a game, and most stay the same from one move to the next."""
    board, drafting = scene.rules.board, scene.phase == "draft"
    shown = frozenset(range(len(board.regions))) if drafting else scene.regions
    prices = scene.build_prices if scene.task == "build" else {}
    under = background(board, scene.regions, drafting)
    return [under, *cities(board, shown, scene.houses, scene.step, prices)]


@functools.lru_cache(maxsize=32)
def background(board: Board, in_play: frozenset[int], drafting: bool) -> str:
    """All that lies under the cities. While drafting, the regions not yet picked are pale."""
    layout = lay_out(board)
    land, names = [], []
    for region, (outline, label) in enumerate(zip(layout.outlines, layout.regions, strict=True)):
        playing, name = region in in_play, board.regions[region]
        land.append(
            svg.element(
                "path",
                svg.tooltip(name if playing or drafting else f"{name}: not in play"),
                d=outline,
                fill=pieces.REGION_COLOURS[region] if playing or drafting else _OUT_OF_PLAY,
                fill_opacity=0.4 if drafting and not playing else None,
                stroke=MUTED if drafting and playing else WHITE,
                stroke_width=2,
                data_region=name,
            )
        )
        ink = MUTED if playing or drafting else _FADED_INK
        words = _lines(label, label.y, REGION_SIZE, ink, bold=True)
        names.append(svg.group(words, data_label="region"))

    wires, costs = [], []
    for (a, b, _), label in zip(board.connections, layout.costs, strict=True):
        live = drafting or {board.cities[a].region, board.cities[b].region} <= in_play
        start, end = layout.cities[a], layout.cities[b]
        line = f"M{start.x:.1f} {start.y:.1f} {end.x:.1f} {end.y:.1f}"
        colour, width = (_WIRE, 2) if live else ("#c3cad0", 1.2)
        wires.append(svg.element("path", d=line, stroke=colour, stroke_width=width))
        ink = WHITE if live else _FADED_INK
        number = svg.text(
            label.x, label.y, label.lines[0], COST_SIZE, anchor="middle", bold=live, fill=ink
        )
        pill = _box(label, rx=8, fill=_WIRE if live else "#eef1f3")
        costs.append(svg.group(pill, number, data_label="cost"))

    # A click on any of these is meant for the region below.
    above = svg.group(*wires, *costs, *names, pointer_events="none")
    drawn = svg.at(0, 0, *land, above, scale=layout.scale)
    return svg.rect(0, 0, WIDTH, HEIGHT, rx=10, fill=pieces.SEA) + drawn


@functools.lru_cache(maxsize=4096)
def _city(
    label: Label, name: str, in_play: bool, owners: tuple[int, ...], step: int, price: int | None
) -> str:
    row = label.y + (label.height - HOUSES_HEIGHT) / 2
    drawn = [
        svg.tooltip(name),
        _box(
            label,
            rx=6,
            fill=WHITE if in_play else "#eef1f3",
            stroke=_WIRE if in_play else "#c3cad0",
            data_outline="",
        ),
    ]
    middle = label.y - (HOUSES_HEIGHT / 2 - 3) * in_play
    drawn.append(_lines(label, middle, NAME_SIZE, INK if in_play else _FADED_INK))

    for plot in range(_PLOTS if in_play else 0):
        x = label.x + (plot - 1) * _PLOT_WIDTH
        if plot < len(owners):
            drawn.append(pieces.house(x, row, owners[plot]))
        elif price is not None:
            left, width = x - _PLOT_WIDTH / 2, (_PLOTS - plot) * _PLOT_WIDTH
            squeezed = width if svg.width(str(price), 12, bold=True) > width else None
            drawn.append(svg.rect(left, row - 8, width, 16, rx=4, fill=pieces.HIGHLIGHT))
            x = left + width / 2
            drawn.append(svg.text(x, row, price, 12, anchor="middle", bold=True, length=squeezed))
            break
        elif plot < step:
            drawn.append(pieces.empty_plot(x, row))
        else:
            drawn.append(svg.element("circle", cx=x, cy=row + 1, r=1.5, fill=FAINT))
    return "".join(drawn)


def cities(
    board: Board,
    in_play: frozenset[int],
    houses: tuple[tuple[int, ...], ...],
    step: int,
    prices: dict[int, int],
) -> list[str]:
    """A price takes the place of a city's free plots."""
    layout, drawn = lay_out(board), []
    scaled = f"scale({layout.scale:.3f})"
    for number, (city, label) in enumerate(zip(board.cities, layout.cities, strict=True)):
        face = _city(
            label, city.name, city.region in in_play, houses[number], step, prices.get(number)
        )
        drawn.append(
            svg.group(
                face,
                transform=scaled,
                data_label="city",
                data_city=number,
                data_in_region=board.regions[city.region],
                data_in_play="" if city.region in in_play else None,
            )
        )
    return drawn


def _lines(label: Label, middle: float, size: float, ink: str, bold: bool = False) -> str:
    first = middle - LINE_HEIGHT * (len(label.lines) - 1) / 2
    return "".join(
        svg.fitted(
            label.x,
            first + LINE_HEIGHT * i,
            line,
            WIDTH,
            size,
            anchor="middle",
            bold=bold,
            fill=ink,
        )
        for i, line in enumerate(label.lines)
    )


def _box(label: Label, **attributes: svg.Value) -> str:
    left, top = label.x - label.width / 2, label.y - label.height / 2
    return svg.rect(left, top, label.width, label.height, **attributes)
