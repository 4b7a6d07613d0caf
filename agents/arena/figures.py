"""The look that all figures share, and their files."""

import contextlib
import io
import itertools
import os
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from powergrid_jax._io.entries import Entry, printable
from powergrid_jax._io.files import as_path, write_atomically

# Okabe and Ito's palette, which suits all kinds of colour vision.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
FORMATS = ("svg", "pdf", "png")
FONT_SIZE = 9  # points, which a page shows as 12 px
_MARKERS = "osD^vP"  # so that lines differ in print without colour too
_LONGEST_LABEL = 32
_ACROSS = 3  # panels
_STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "font.size": FONT_SIZE,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "the same ids every time",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class Band(NamedTuple):
    """A line, with a shaded range around it."""

    x: Sequence[float]
    middle: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    is_level: bool = False  # for comparison, so it is dashed


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(title: str, width: float, height: float) -> Figure:
    """In inches. Lines of the title beyond the first add to the height."""
    lines = textwrap.wrap(printable(title), int(9.5 * width))
    figure = Figure(figsize=(width, height + 0.2 * (len(lines) - 1)), layout="constrained")
    if lines:
        figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=11, fontweight="bold")
    return figure


def panels(title: str, count: int) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels, in rows."""
    across = min(count, _ACROSS)
    down = -(-count // across)
    figure = new_figure(title, 0.7 + 3.5 * across, 0.3 + 2.7 * down)
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def rendered(figure: Figure, kind: str) -> bytes:
    """A file in one of the `FORMATS`. Call it while `styled`."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=150, metadata=_UNDATED[kind])
    figure.set_layout_engine("none")  # the next format can keep this layout
    return file.getvalue()


def save(figure: Figure, path: str | os.PathLike[str], overwrite: bool) -> None:
    """In the format that the name ends with."""
    file = as_path(path)
    ending = Entry(file.suffix.lower(), str(file)).choice("ending", [f".{f}" for f in FORMATS])
    write_atomically(file, rendered(figure, ending[1:]), overwrite=overwrite)


def short(names: Sequence[Any], longest: int = _LONGEST_LABEL) -> list[str]:
    texts = (printable(str(name)) for name in names)
    return [text if len(text) <= longest else f"\u2026{text[1 - longest :]}" for text in texts]


def draw_bands(axes: Axes, bands: Mapping[str, Band], order: Sequence[str]) -> dict[str, Any]:
    """Learning curves. A name's look follows from its place in `order`. Returns their lines."""
    looks = dict(zip(order, zip(itertools.cycle(COLOURS), itertools.cycle(_MARKERS)), strict=False))
    lines = {}
    for name, (x, middle, low, high, is_level) in bands.items():
        colour, marker = looks[name]
        few: Any = {"marker": marker, "markersize": 4, "clip_on": False} if len(x) < 30 else {}
        (lines[name],) = axes.plot(x, middle, color=colour, **({"ls": "--"} if is_level else few))
        if len(x) == 1:
            axes.vlines(x, low, high, color=colour)
        else:
            axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)
    return lines


def add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """Below the panels, where it covers no line."""
    names = short(list(handles), 48)
    across = figure.get_figwidth() / (0.65 + 0.07 * max(map(len, names)))
    columns = max(1, min(len(names), int(across)))
    figure.legend(list(handles.values()), names, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(names) // columns))


def in_percent(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1, decimals=0))
