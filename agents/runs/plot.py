"""The learning curve."""

import io
import itertools
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from powergrid_jax._io.entries import printable

from ..arena.charts import COLOURS
from .learner import RUNNERS_METRICS

_PANELS = {
    "win_rate": "Win rate",
    "mean_rounds": "Rounds in a training game",
    "mean_return": "Return of the learner in a training game",
}
_ACROSS = 3  # panels

Curves = dict[int, list[tuple[int, float]]]  # by seed: steps and value


def learning_curve(
    rows: Iterable[dict[str, Any]], title: str, par: float, returns: bool = False
) -> bytes:
    """A PNG file, from the rows of metrics.jsonl. `par` is the win rate among equals.

    With `returns`, the learner's return takes the place of the length of a game. Each of the
    algorithm's metrics has a panel too, unless it is always 0.
    """
    titles = dict(_PANELS)
    del titles["mean_rounds" if returns else "mean_return"]
    panels: dict[str, dict[str, Curves]] = {name: {} for name in (*titles, "results")}
    seeds = set()
    for row in rows:
        seeds.add(row["seed"])
        for name, value in row.items():
            if value and name not in (*RUNNERS_METRICS, *titles):
                titles[name], panels[name] = printable(name), {}
        for name, lines in panels.items():
            for label, value in _values(row, name).items():
                if value is not None:
                    curves = lines.setdefault(label, defaultdict(list))
                    curves[row["seed"]].append((row["steps"], value))
    if not panels["win_rate"]:  # nothing has been evaluated
        panels["win_rate"], titles["win_rate"] = panels["results"], "Win rate in training games"

    down = -(-len(titles) // _ACROSS)
    figure = Figure(figsize=(12, 0.5 + 3 * down), layout="constrained")
    spread = f"\nMean and range of {len(seeds)} seeds" if len(seeds) > 1 else ""
    figure.suptitle(textwrap.fill(printable(title), 100) + spread, parse_math=False)
    grid = [figure.add_subplot(down, _ACROSS, place + 1) for place in range(len(titles))]
    for axes, (name, label) in zip(grid, titles.items(), strict=True):
        axes.sharex(grid[0])
        for colour, (rival, curves) in zip(itertools.cycle(COLOURS), panels[name].items()):
            _draw(axes, curves, colour, f"against {printable(rival)}")
        axes.set_title(label, loc="left", fontsize=11, parse_math=False)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    for axes in grid[-_ACROSS:]:
        axes.set(xlabel="Learner steps", xlim=(0, None))

    wins = grid[0]
    wins.axhline(par, color="grey", linestyle="--", label="an equal share")
    wins.set_ylim(0, 1.03)
    wins.yaxis.set_major_formatter(PercentFormatter(1))
    for text in wins.legend(frameon=False, fontsize=9).get_texts():
        text.set_parse_math(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def _values(row: dict[str, Any], name: str) -> dict[str, float | None]:
    """The values to plot, by the label of their line."""
    if name == "results":
        return {rival: result["wins"] / result["games"] for rival, result in row[name].items()}
    return row.get("win_rates", {}) if name == "win_rate" else {"": row.get(name)}


def _draw(axes: Axes, curves: Curves, colour: str, label: str) -> None:
    """The seeds reach slightly different steps, so all are read at those of the first."""
    points = [np.array(curve).T for curve in curves.values()]
    steps = points[0][0]
    values = np.array([np.interp(steps, *curve) for curve in points])
    marker = "o" if len(steps) < 30 else None
    axes.plot(steps, values.mean(axis=0), color=colour, marker=marker, markersize=4, label=label)
    axes.fill_between(steps, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.2, lw=0)
