"""The kinds of figure that reports draw, each as a PNG file."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from powergrid_jax._io.entries import printable

# Okabe and Ito's palette, which suits all kinds of colour vision.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LONGEST_LABEL = 32


@contextlib.contextmanager
def _drawing(title: str, width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, png = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
        figure.suptitle(printable(title), x=0.01, ha="left", fontsize=11, fontweight="bold")
        yield figure, png
        figure.savefig(png, format="png", dpi=100)


def _short(names: Sequence[Any]) -> list[str]:
    cut = _LONGEST_LABEL - 1
    texts = (printable(str(name)) for name in names)
    return [text if len(text) <= _LONGEST_LABEL else f"\u2026{text[-cut:]}" for text in texts]


def _colours(figure: Figure, groups: Sequence[str], order: Sequence[str]) -> list[str]:
    """One for each of `groups`, with a legend."""
    key = {name: COLOURS[i % len(COLOURS)] for i, name in enumerate(order)}
    handles = [Patch(color=colour) for colour in key.values()]
    figure.legend(handles, _short(list(key)), loc="outside lower center", ncols=min(len(key), 8))
    return [key[group] for group in groups]


def heat_map(
    title: str,
    shares: np.ndarray,
    rows: Sequence[Any],
    columns: Sequence[Any],
    labels: Sequence[str],
    percent: bool = True,
) -> bytes:
    """`labels` say what the rows are, and the columns. Without `percent`, `shares` are amounts."""
    low, high = (0, 1) if percent else (np.nanmin(shares) - 1, np.nanmax(shares))
    rows, columns = _short(rows), _short(columns)
    margin, slanted = 0.075 * max(map(len, rows)), max(map(len, columns)) > 5
    size = max(5.5, 1.2 + margin + 0.55 * len(columns)), 1.3 + slanted * margin + 0.4 * len(rows)
    with _drawing(title, *size) as (figure, png):
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=low, vmax=high, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            if np.isfinite(share):
                ink = "white" if share > low + 0.6 * (high - low) else "black"
                text = f"{share:.0%}" if percent else f"{share:.1f}"
                axes.text(column, row, text, ha="center", va="center", color=ink)
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(range(len(columns)), columns, **slant)
        axes.set_yticks(range(len(rows)), rows)
        axes.set(ylabel=labels[0], xlabel=labels[1])
    return png.getvalue()


def intervals(
    title: str, panels: Mapping[str, Mapping[Any, Sequence[float]]], par: float | None = None
) -> bytes:
    """Each panel has a value, a low and a high for each name. With `par`, they are win rates."""
    names = list(next(iter(panels.values())))
    with _drawing(title, 4 + 2.2 * len(panels), 1.3 + 0.28 * len(names)) as (figure, png):
        row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, label, panel in zip(row, _short(list(panels)), panels.values(), strict=True):
            values, lows, highs = np.array(list(panel.values())).T
            axes.hlines(range(len(names)), lows, highs, color=COLOURS[0])
            axes.plot(values, range(len(names)), "o", color=COLOURS[0], markersize=4)
            axes.set_title(label)
            axes.grid(alpha=0.25)
            if par:
                axes.axvline(par, color="grey", linestyle="--", linewidth=1)
                axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        row[0].set_yticks(range(len(names)), _short(names))
        row[0].set_ylim(len(names) - 0.5, -0.5)
    return png.getvalue()


def curves(
    title: str,
    xs: np.ndarray,
    panels: Mapping[str, Mapping[str, np.ndarray]],
    ends: Mapping[str, Sequence[float]],
    labels: Sequence[str],
) -> bytes:
    """A line is the mean of its rows, which it shades from the lowest to the highest.

    `ends` are a low and a high to compare the last values with. `labels` are those of x and `ends`.
    """
    across = min(len(panels), 4)
    down = -(-len(panels) // across)
    with _drawing(title, max(6, 2.6 * across), 1.2 + 1.9 * down) as (figure, png):
        grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, (label, lines) in zip(grid, panels.items(), strict=False):
            for colour, (name, rows) in zip(COLOURS, lines.items(), strict=False):
                axes.plot(xs, rows.mean(axis=0), color=colour, label=name)
                axes.fill_between(xs, rows.min(axis=0), rows.max(axis=0), fc=colour, alpha=0.25)
            axes.plot([xs[-1]] * 2, ends[label], "k_-", markersize=10, label=labels[1])
            axes.set(title=_short([label])[0], xlabel=labels[0])
            axes.label_outer()
            axes.grid(alpha=0.25)
        for axes in grid[len(panels) :]:
            axes.set_visible(False)
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return png.getvalue()


def bars(
    title: str,
    panels: Mapping[str, np.ndarray],
    names: Sequence[Any],
    groups: Sequence[str] = (),
    order: Sequence[str] = (),
    marks: Mapping[str, np.ndarray] | None = None,
) -> bytes:
    """A panel under the other, with a bar for each name, coloured by its group.

    `marks` are values to compare with, by panel.
    """
    upright = len(names) > 10 and max(len(str(name)) for name in names) > 2
    size = min(11, 3.5 + 0.6 * len(names)), 1.1 + upright + 1.35 * len(panels)
    with _drawing(title, *size) as (figure, png):
        colours = _colours(figure, groups, order) if groups else COLOURS[0]
        column = figure.subplots(len(panels), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, (label, values) in zip(column, panels.items(), strict=True):
            axes.bar(range(len(names)), values, color=colours)
            if marks and label in marks:
                places = np.arange(len(names))
                axes.hlines(marks[label], places - 0.45, places + 0.45, color="black")
            axes.set(title=_short([label])[0], xlim=(-0.7, len(names) - 0.3), axisbelow=True)
            axes.grid(axis="y", alpha=0.25)
        column[-1].set_xticks(range(len(names)), _short(names), rotation=90 * upright)
    return png.getvalue()


def scatter(
    title: str,
    panels: Mapping[str, tuple[np.ndarray, np.ndarray]],
    names: Sequence[Any],
    groups: Sequence[str],
    order: Sequence[str],
    labels: Sequence[str],
) -> bytes:
    """Each point has its name beside it. `labels` are those of x and y. The line is x = y."""
    across = min(len(panels), 2)
    down = -(-len(panels) // across)
    with _drawing(title, max(7.5, 5.2 * across), 0.8 + 4.2 * down) as (figure, png):
        colours = _colours(figure, groups, order)
        for number, (label, (xs, ys)) in enumerate(panels.items(), start=1):
            axes, most = figure.add_subplot(down, across, number), 1.06 * max(*xs, *ys, 0.01)
            axes.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1)
            axes.scatter(xs, ys, s=12, color=colours, zorder=3)
            limits = -0.03 * most, most
            axes.set(xlim=limits, ylim=limits, xlabel=labels[0], ylabel=labels[1])
            axes.set_title(_short([label])[0])
        figure.draw_without_rendering()  # which settles the size of each panel
        for axes, points in zip(figure.axes, panels.values(), strict=True):
            _name_points(axes, np.column_stack(points), list(map(str, names)), colours)
    return png.getvalue()


def _name_points(axes: Axes, points: np.ndarray, names: list[str], colours: list[str]) -> None:
    """Each name gets a cell of a grid to itself, as near to its point as the others allow."""
    box, font = axes.bbox, _STYLE["font.size"] * axes.figure.dpi / 72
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
