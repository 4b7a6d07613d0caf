"""Learning curves: that of a run's folder, and any runs side by side."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from powergrid_jax._io.entries import Entry, printable, shown
from powergrid_jax._io.files import as_path

from ..arena import figures
from ..arena.names import labels
from .learner import RUNNERS_METRICS
from .table import Row, flat, read_rows

_TITLES = {
    "win_rate": "Win rate",
    "mean_rounds": "Rounds in a training game",
    "mean_return": "Return in a training game",
    "steps": "Learner steps",
    "moves": "Moves",
    "seconds": "Seconds of training",
}


def plot(
    runs: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    metrics: str | Sequence[str] = "win_rate",
    x: str = "steps",
    overwrite: bool = False,
) -> Figure:
    """Draws runs on one plot, each as the mean of its seeds, with a band from lowest to highest.

    Args:
        runs: one run, a list, or a dict by name. Each is a `Run` or a run's folder, or a list of
            those whose seeds belong together.
        out: a new .png, .svg or .pdf file. The matplotlib figure is returned in any case.
        metrics: the columns of `Run.table` to draw, each in a panel.
        x: the column along the x axis, such as "moves" or "seconds".
        overwrite: whether to replace `out` if it exists.
    """
    if not isinstance(runs, Mapping):
        listed = list(runs) if isinstance(runs, list | tuple) else [runs]
        names = [str(getattr(run, "out", run) or "run") for run in listed]
        runs = dict(zip(labels(names), listed, strict=True))
    rows = {str(name): _rows_of(own) for name, own in runs.items()}
    columns = list(dict.fromkeys(key for own in rows.values() for row in own for key in row))
    wanted = [metrics] if isinstance(metrics, str) else list(metrics)
    x, *wanted = (Entry(name).choice("metric", columns) for name in (x, *wanted))

    with figures.styled():
        figure, grid = figures.panels("", len(wanted))
        lines: dict[str, Any] = {}
        for axes, metric in zip(grid, wanted, strict=True):
            bands = {name: band for name, own in rows.items() if (band := _band(own, x, metric))}
            lines |= figures.draw_bands(axes, bands, list(rows))
            axes.set(xlabel=_TITLES.get(x, x), ylabel=printable(_TITLES.get(metric, metric)))
            if metric.startswith("win_rate"):
                figures.in_percent(axes.yaxis)
        if missing := rows.keys() - lines.keys():
            raise ValueError(f"{shown(min(missing))} has logged no {' or '.join(wanted)}")
        figures.add_legend(figure, lines)
        if out is not None:
            figures.save(figure, out, overwrite)
    return figure


def learning_curve(rows: Iterable[Row], title: str, par: float, returns: bool = False) -> bytes:
    """A PNG file, from the rows of metrics.jsonl. `par` is the win rate among equals.

    With `returns`, the learner's return takes the place of the length of a game. Each of the
    algorithm's metrics has a panel too, unless it is always 0.
    """
    rows = list(rows)
    own = dict.fromkeys(k for row in rows for k, v in row.items() if v and k not in RUNNERS_METRICS)
    is_evaluated = any("win_rates" in row for row in rows)
    by_rival = [_in_training(row) if not is_evaluated else row.get("win_rates", {}) for row in rows]
    rivals = list(dict.fromkeys(rival for rates in by_rival for rival in rates))
    seeds = len({row["seed"] for row in rows})
    others = ["mean_return" if returns else "mean_rounds", *own]

    with figures.styled():
        spread = f" (mean and range of {seeds} seeds)" * (seeds > 1)
        figure, (wins, *grid) = figures.panels(title + spread, 1 + len(others))
        rated = [row | {"rates": rates} for row, rates in zip(rows, by_rival, strict=True)]
        bands = {
            f"against {r}": _band(list(map(flat, rated)), "steps", f"rates/{r}") for r in rivals
        }
        lines = figures.draw_bands(
            wins, {k: band for k, band in bands.items() if band}, list(bands)
        )
        lines["an equal share"] = wins.axhline(par, color="grey", linestyle="--")
        wins.set(ylim=(0, 1.03), title="Win rate" + " in training games" * (not is_evaluated))
        figures.in_percent(wins.yaxis)
        for axes, metric in zip(grid, others, strict=True):
            band = _band(rows, "steps", metric)
            figures.draw_bands(axes, {metric: band} if band else {}, [metric])
            axes.set_title(printable(_TITLES.get(metric, metric)))
        for axes in (wins, *grid):
            axes.set_xlabel(_TITLES["steps"])
        figures.add_legend(figure, lines)
        return figures.rendered(figure, "png")


def _in_training(row: Row) -> dict[str, float]:
    return {rival: result["wins"] / result["games"] for rival, result in row["results"].items()}


def _rows_of(runs: Any) -> list[Row]:
    """Flat. The seeds of different runs are kept apart."""
    rows = []
    for number, run in enumerate(runs if isinstance(runs, list | tuple) else [runs]):
        if isinstance(run, str | os.PathLike):
            own = list(read_rows(as_path(run) / "metrics.jsonl"))
        else:
            own = getattr(run, "metrics", [])
        if not own:
            raise ValueError(f"{shown(run)} is neither a Run nor a run's folder with metrics")
        rows += [flat(row) | {"seed": (number, row["seed"])} for row in own]
    return rows


def _band(rows: Sequence[Row], x: str, metric: str) -> figures.Band | None:
    """The seeds reach slightly different steps, so all are read at those of the shortest."""
    by_seed = defaultdict(list)
    for row in rows:
        if row.get(metric) is not None and row.get(x) is not None:
            by_seed[row["seed"]].append((row[x], row[metric]))
    if not by_seed:
        return None
    curves: list[Any] = [np.array(points).T for points in by_seed.values()]
    places = min((curve[0] for curve in curves), key=lambda own: own[-1])
    values = np.array([np.interp(places, *curve) for curve in curves])
    return figures.Band(places, values.mean(axis=0), values.min(axis=0), values.max(axis=0))
