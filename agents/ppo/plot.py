"""The learning curve."""

import io
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

_COLOUR = "#0072B2"


def learning_curve(rows: Iterable[dict[str, Any]], title: str, against: str, par: float) -> bytes:
    """A PNG file, from the rows of metrics.jsonl. `par` is the win rate among equals."""
    panels = {
        "win_rate": f"Win rate against {against}",
        "mean_rounds": "Rounds in a training game",
        "entropy": "Entropy of the policy",
        "value_loss": "Value loss",
    }
    curves: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for row in rows:
        for name in panels:
            if row.get(name) is not None:
                curves[name].append((row["steps"], row[name]))

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.subplots(2, 2, sharex=True)
    for axes, (name, label) in zip(grid.flat, panels.items(), strict=True):
        if points := curves[name]:
            marker = "o" if len(points) < 30 else None
            axes.plot(*zip(*points, strict=True), color=_COLOUR, marker=marker, markersize=4)
        axes.set_title(label, loc="left", fontsize=11, parse_math=False)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    for axes in grid[1]:
        axes.set(xlabel="Learner steps", xlim=(0, None))

    wins = grid[0, 0]
    wins.axhline(par, color="grey", linestyle="--", label="an equal share")
    wins.set_ylim(0, 1.03)
    wins.yaxis.set_major_formatter(PercentFormatter(1))
    wins.legend(frameon=False, loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
