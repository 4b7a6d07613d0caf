"""Draws the map: regions, connections with their costs, and cities with their houses."""

import functools
from typing import NamedTuple

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import FAINT, HIGHLIGHT, INK, MUTED, SEA, WHITE
from powergrid_jax.power_grid.boards.board import Board
from powergrid_jax.power_grid.render import pieces
from powergrid_jax.power_grid.render.layout import (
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
from powergrid_jax.power_grid.render.scene import Scene
from powergrid_jax.power_grid.rules.houses import Spaces

_OUT_OF_PLAY, _FADED_INK, _WIRE = "#e0e4e6", "#7d8791", "#66727f"
_PLOT_WIDTH = 19


class Plots(NamedTuple):
    total: int
    open: int  # in this Step
    costs: tuple[int, ...]  # empty if they are the usual ones


def parts(scene: Scene) -> list[str]:
    """Equally many at every move of a game, and most stay the same from one move to the next."""
    board, drafting = scene.rules.board, scene.phase == "draft"
    shown = frozenset(range(len(board.regions))) if drafting else scene.regions
    others = {city: offer.price for city, offer in scene.city_offers.items()}
    prices = others | scene.build_prices if scene.task == "build" else {}
    under = background(board, scene.regions, drafting)
    return [under, *cities(scene, shown, prices)]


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
    return svg.rect(0, 0, WIDTH, HEIGHT, rx=10, fill=SEA) + drawn


@functools.lru_cache(maxsize=4096)
def _city(
    label: Label,
    name: str,
    mark: str | None,
    in_play: bool,
    owners: tuple[int, ...],
    plots: Plots,
    price: int | None,
) -> str:
    row = label.y + (label.height - HOUSES_HEIGHT) / 2
    drawn = [
        svg.tooltip(f"{name}: {mark}" if mark else name),
        _box(
            label,
            rx=6,
            fill=WHITE if in_play else "#eef1f3",
            stroke=_WIRE if in_play else "#c3cad0",
            data_outline="",
        ),
    ]
    if mark:
        corner = label.x + label.width / 2, label.y - label.height / 2 - 2
        drawn.append(pieces.star(*corner, faded=not in_play))
    middle = label.y - (HOUSES_HEIGHT / 2 - 3) * in_play
    drawn.append(_lines(label, middle, NAME_SIZE, INK if in_play else _FADED_INK))

    for plot in range(plots.total if in_play else 0):
        x = label.x + (plot - (plots.total - 1) / 2) * _PLOT_WIDTH
        if plot < len(owners):
            drawn.append(pieces.house(x, row, owners[plot]))
        elif price is not None:
            left, width = x - _PLOT_WIDTH / 2, (plots.total - plot) * _PLOT_WIDTH
            squeezed = width if svg.width(str(price), 12, bold=True) > width else None
            drawn.append(svg.rect(left, row - 8, width, 16, rx=4, fill=HIGHLIGHT))
            x = left + width / 2
            drawn.append(svg.text(x, row, price, 12, anchor="middle", bold=True, length=squeezed))
            break
        elif plots.costs:
            is_open = plot < plots.open
            ink = INK if is_open else FAINT
            drawn.append(
                svg.text(x, row, plots.costs[plot], 11, anchor="middle", bold=is_open, fill=ink)
            )
        elif plot < plots.open:
            drawn.append(pieces.empty_plot(x, row))
        else:
            drawn.append(svg.element("circle", cx=x, cy=row + 1, r=1.5, fill=FAINT))
    return "".join(drawn)


def cities(scene: Scene, in_play: frozenset[int], prices: dict[int, int]) -> list[str]:
    """A price takes the place of a city's free plots."""
    rules, board = scene.rules, scene.rules.board
    layout, drawn = lay_out(board), []
    scaled = f"scale({layout.scale:.3f})"
    for number, (city, label) in enumerate(zip(board.cities, layout.cities, strict=True)):
        costs, houses_by_step = own = rules.spaces[number]
        is_usual = own == Spaces(rules.figures.house_costs)
        face = _city(
            label,
            city.name,
            scene.display.city_marks.get(number),
            city.region in in_play,
            scene.houses[number],
            Plots(len(costs), houses_by_step[scene.step - 1], () if is_usual else costs),
            prices.get(number),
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
