"""The kinds of chart that reports draw. Each has a second layout, for a phone."""

import functools
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .figures import (
    COLOURS,
    FONT_SIZE,
    FORMATS,
    add_legend,
    in_percent,
    new_figure,
    rendered,
    short,
    styled,
)

P = ParamSpec("P")

_PHONE = 3.7  # inches, which fill a page that is 390 px wide
_PHONES_LABEL = 18  # characters


class Chart(NamedTuple):
    files: dict[str, bytes]  # by format
    for_phone: bytes  # an SVG file


def _chart(draw: Callable[Concatenate[bool, P], Figure]) -> Callable[P, Chart]:
    """`draw` is told first whether the figure has to be narrow."""

    @functools.wraps(draw)
    def both(*arguments: P.args, **keywords: P.kwargs) -> Chart:
        with styled():
            wide, narrow = (draw(narrow, *arguments, **keywords) for narrow in (False, True))
            return Chart({kind: rendered(wide, kind) for kind in FORMATS}, rendered(narrow, "svg"))

    return both


def _colours(figure: Figure, groups: Sequence[str], order: Sequence[str]) -> list[str]:
    """One for each of `groups`, with a legend."""
    key = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(order)}
    add_legend(figure, {name: Patch(color=colour) for name, colour in key.items()})
    return [key[group] for group in groups]


@_chart
def heat_map(
    narrow: bool,
    title: str,
    shares: np.ndarray,
    rows: Sequence[Any],
    columns: Sequence[Any],
    labels: Sequence[str],
    percent: bool = True,
) -> Figure:
    """`labels` say what the rows are, and the columns. Without `percent`, `shares` are amounts."""
    low, high = (0, 1) if percent else (np.nanmin(shares) - 1, np.nanmax(shares))
    rows, columns = (short(own, _PHONES_LABEL) if narrow else short(own) for own in (rows, columns))
    margin, slanted = 0.075 * max(map(len, rows)), max(map(len, columns)) > 5
    width = max(5.5, 1.2 + margin + 0.55 * len(columns))
    if narrow:  # with many columns it is still too wide, and the page scrolls it
        width = max(_PHONE, 0.4 + margin + 0.37 * len(columns))
    figure = new_figure(title, width, 1.3 + slanted * margin + 0.4 * len(rows))
    axes = figure.subplots()
    axes.pcolormesh(
        range(len(columns)), range(len(rows)), shares, cmap="Blues", vmin=low, vmax=high
    )
    for (row, column), share in np.ndenumerate(shares):
        if np.isfinite(share):
            ink = "white" if share > low + 0.6 * (high - low) else "black"
            text = f"{share:.0%}" if percent else f"{share:.1f}"
            axes.text(column, row, text, ha="center", va="center", color=ink)
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(columns)), columns, **slant)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(ylabel=labels[0], xlabel=labels[1], ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlim(-0.5, len(columns) - 0.5)
    return figure


@_chart
def intervals(
    narrow: bool,
    title: str,
    panels: Mapping[str, Mapping[Any, Sequence[float]]],
    labels: Sequence[str],
    par: float | None = None,
) -> Figure:
    """Each panel has a value, a low and a high for each name. With `par`, they are win rates.

    `labels` say what the names are, and the values.
    """
    names, across = list(next(iter(panels.values()))), 1 if narrow else min(len(panels), 3)
    size = _PHONE if narrow else 4 + 2.2 * across, 0.9 + 0.26 * len(names)
    figure, grid = _grid(title, len(panels), across, *size)
    for axes, label, panel in zip(grid, short(list(panels)), panels.values(), strict=True):
        values, lows, highs = np.array(list(panel.values())).T
        axes.hlines(range(len(names)), lows, highs, color=COLOURS[0])
        axes.plot(values, range(len(names)), "o", color=COLOURS[0], markersize=4)
        axes.set(title=label, xlabel=labels[1], ylim=(len(names) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.grid(alpha=0.25)
        if par:
            axes.axvline(par, color="grey", linestyle="--", linewidth=1)
            in_percent(axes.xaxis)
    grid[0].set_yticks(range(len(names)), short(names, _PHONES_LABEL) if narrow else short(names))
    for axes in grid[::across]:
        axes.set_ylabel(labels[0])
    return figure


@_chart
def curves(
    narrow: bool,
    title: str,
    xs: np.ndarray,
    panels: Mapping[str, Mapping[str, np.ndarray]],
    ends: Mapping[str, Sequence[float]],
    labels: Sequence[str],
) -> Figure:
    """A line is the mean of its rows, which it shades from the lowest to the highest.

    `ends` are a low and a high to compare the last values with. `labels` are of x, y and `ends`.
    """
    across = min(len(panels), 1 if narrow else 4)
    figure, grid = _grid(title, len(panels), across, _PHONE if narrow else max(6, 2.6 * across), 2)
    for axes, (label, lines) in zip(grid, panels.items(), strict=True):
        for colour, (name, rows) in zip(COLOURS, lines.items(), strict=False):
            axes.plot(xs, rows.mean(axis=0), color=colour, label=name)
            axes.fill_between(xs, rows.min(axis=0), rows.max(axis=0), fc=colour, alpha=0.25)
        axes.plot([xs[-1]] * 2, ends[label], "k_-", markersize=10, label=labels[2])
        axes.set(title=short([label])[0], xlabel=labels[0])
        axes.grid(alpha=0.25)
    for axes in grid[::across]:
        axes.set_ylabel(labels[1])
    handles, names = grid[0].get_legend_handles_labels()
    add_legend(figure, dict(zip(names, handles, strict=True)))
    return figure


@_chart
def bars(
    narrow: bool,
    title: str,
    labels: Sequence[str],
    panels: Mapping[str, np.ndarray],
    names: Sequence[Any],
    groups: Sequence[str] = (),
    order: Sequence[str] = (),
    marks: Mapping[str, np.ndarray] | None = None,
) -> Figure:
    """A panel under the other, with a bar for each name, coloured by its group.

    `labels` say what the names are, and the values. `marks` are values to compare with, by panel.
    """
    places, longest = np.arange(len(names)), max(len(str(name)) for name in names)
    upright = len(names) > 10 and longest > 2
    if narrow:  # the bars lie down, so that all their names can be read
        figure, grid = _grid(title, len(panels), 1, _PHONE, 0.8 + 0.17 * len(names))
    else:
        width = min(11, 3.5 + 0.6 * len(names))
        figure, grid = _grid(title, len(panels), 1, width, 1.9 + 0.06 * longest * upright)
    colours = _colours(figure, groups, order) if groups else COLOURS[0]
    for axes, (label, values) in zip(grid, panels.items(), strict=True):
        (axes.barh if narrow else axes.bar)(places, values, color=colours)
        if marks and label in marks:
            lines = axes.vlines if narrow else axes.hlines
            lines(marks[label], places - 0.45, places + 0.45, color="black")
        of_names, of_values = (axes.yaxis, axes.xaxis) if narrow else (axes.xaxis, axes.yaxis)
        of_names.set_ticks(
            places, short(names, _PHONES_LABEL), rotation=90 * (upright and not narrow)
        )
        of_names.set_label_text(labels[0])
        of_values.set_label_text(textwrap.fill(labels[1], 32 if narrow else 18))
        of_values.grid(alpha=0.25)
        limits = (
            {"ylim": (len(names) - 0.3, -0.7)} if narrow else {"xlim": (-0.7, len(names) - 0.3)}
        )
        axes.set(title=short([label])[0], axisbelow=True, **limits)
    return figure


@_chart
def scatter(
    narrow: bool,
    title: str,
    panels: Mapping[str, tuple[np.ndarray, np.ndarray]],
    names: Sequence[Any],
    groups: Sequence[str],
    order: Sequence[str],
    labels: Sequence[str],
) -> Figure:
    """Each point has its name beside it. `labels` are those of x and y. The line is x = y."""
    across = min(len(panels), 1 if narrow else 2)
    down = -(-len(panels) // across)
    figure = new_figure(title, _PHONE if narrow else max(7.5, 5.2 * across), 0.5 + 4.2 * down)
    colours = _colours(figure, groups, order)
    for number, (label, (xs, ys)) in enumerate(panels.items(), start=1):
        axes, most = figure.add_subplot(down, across, number), 1.06 * max(*xs, *ys, 0.01)
        axes.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1)
        axes.scatter(xs, ys, s=12, color=colours, zorder=3)
        limits = -0.03 * most, most
        axes.set(xlim=limits, ylim=limits, xlabel=labels[0], ylabel=labels[1])
        axes.set_title(short([label])[0])
    figure.draw_without_rendering()  # which settles the size of each panel
    for axes, points in zip(figure.axes, panels.values(), strict=True):
        _name_points(axes, np.column_stack(points), list(map(str, names)), colours)
    return figure


def _grid(
    title: str, count: int, across: int, width: float, height: float
) -> tuple[Figure, list[Axes]]:
    """Panels of one scale, each of this height. All show the numbers of their x axis."""
    down = -(-count // across)
    figure = new_figure(title, width, 0.4 + height * down)
    grid = list(figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel())
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.tick_params(labelbottom=True)
    return figure, grid[:count]


def _name_points(axes: Axes, points: np.ndarray, names: list[str], colours: list[str]) -> None:
    """Each name gets a cell of a grid to itself, as near to its point as the others allow."""
    box, font = axes.bbox, FONT_SIZE * axes.figure.dpi / 72
    cell = font * np.array([0.7 * max(map(len, names)) + 0.4, 1.2])
    steps = map(np.arange, box.min + cell / 2, box.max - cell / 2, cell)
    cells = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    pixels = axes.transData.transform(points)
    covers_a_point = (abs(cells[:, None] - pixels) < cell / 2 + 2).all(axis=-1).any(axis=-1)
    costs = cdist(pixels, cells, "sqeuclidean") + np.where(covers_a_point, box.width**2, 0)
    places = axes.transData.inverted().transform(cells)
    for point, place in zip(*linear_sum_assignment(costs), strict=True):
        axes.annotate(
            names[point],
            points[point],
            places[place],
            color=colours[point],
            ha="center",
            va="center",
            fontweight="bold",
            arrowprops={"arrowstyle": "-", "color": colours[point], "lw": 0.5, "shrinkA": 0},
            bbox={"pad": 0, "visible": False},  # so that the line reaches the name
        )
