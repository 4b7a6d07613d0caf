"""Results side by side: as a table, and as learning curves."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from powergrid_jax._io.entries import Entry, printable, shown
from powergrid_jax._io.files import write_atomically

from ..arena.names import labels
from ..arena.report import Share, as_csv, as_text
from ..arena.report import shown as cell
from . import tasks
from .results import Result, baselines, load
from .scores import with_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..arena.figures import Band

Results: TypeAlias = Mapping[str, Any] | Sequence[Any]  # each a Result, or the path of one
Named = list[tuple[str, Result]]

_TABLES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}
_FURTHEST = 3  # times the longest curve; a point beyond that would squeeze the curves


def table(results: Results, form: str = "text") -> str:
    """The score of each result, its interval, and its win rate against each rival.

    Args:
        results: a dict by name, or a list. Each is a `Result`, or the path of its file.
        form: "text", "markdown", "latex" or "csv".
    """
    form, by_task = Entry(form).choice("form", list(_TABLES.values())), _by_task(results)
    if form == "csv":
        return as_csv([_numbers(name, own) for named in by_task.values() for name, own in named])
    write = {"text": _text, "markdown": _markdown, "latex": _latex}[form]
    tables = {task: [_row(name, own) for name, own in named] for task, named in by_task.items()}
    return "\n\n".join(write(task, rows) for task, rows in tables.items())


def plot(
    results: Results, out: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> "Figure":
    """Draws the interquartile mean as it grows with the moves, and its 95% interval as a band.

    Args:
        results: as for `table`. Each task gets a panel.
        out: a new .pdf, .svg or .png file. The matplotlib figure is returned in any case.
        overwrite: whether to replace `out` if it exists.
    """
    from ..arena import figures  # late, since matplotlib is slow to import

    by_task = {
        task: {_marked(name, own): own for name, own in named}
        for task, named in _by_task(results).items()
    }
    order, lines = [name for own in by_task.values() for name in own], dict[str, Any]()
    with figures.styled():
        figure, grid = figures.panels("", len(by_task))
        for axes, (task, named) in zip(grid, by_task.items(), strict=True):
            longest = max((r.budget for r in named.values() if len(r.scored_at) > 1), default=0)
            bands = {name: _band(own, longest) for name, own in named.items()}
            lines |= figures.draw_bands(axes, bands, list(dict.fromkeys(order)))
            axes.set(title=task, xlabel="Moves", ylabel="Score (mean win rate)")
            figures.in_percent(axes.yaxis)
        figures.add_legend(figure, lines)
        if out is not None:
            figures.save(figure, out, overwrite)
    return figure


def beside_baselines(results: Sequence[Result]) -> list[Result]:
    """With the published results of their tasks, or with none those of all tasks."""
    ids = dict.fromkeys(result.task for result in results) or tasks.TASKS
    published = [own for task in ids for own in baselines(task).values() if own not in results]
    taken = {own.name for own in published}
    renamed = [
        r.model_copy(update={"name": f"{r.name} (yours)"}) if r.name in taken else r
        for r in results
    ]
    return [*renamed, *published]


def write(results: Results, file: Path, overwrite: bool) -> None:
    """The table or the curves, as the file's ending says."""
    if form := _TABLES.get(file.suffix.lower()):
        write_atomically(file, f"{table(results, form).rstrip()}\n".encode(), overwrite=overwrite)
    else:
        Entry(file.suffix.lower(), str(file)).choice("ending", [".pdf", ".svg", ".png", *_TABLES])
        plot(results, file, overwrite=overwrite)


def _by_task(results: Results) -> dict[str, Named]:
    if not isinstance(results, Mapping | list | tuple) or not results:
        raise ValueError(f"expected a dict or a list of results, not {shown(results)}")
    by_task: dict[str, Named] = {}
    given = results.items() if isinstance(results, Mapping) else ((None, own) for own in results)
    for name, own in given:
        if not isinstance(own, Result | str | os.PathLike):
            raise ValueError(f"expected a result of the suite or its file, not {shown(own)}")
        result = own if isinstance(own, Result) else load(own)
        by_task.setdefault(result.task, []).append((str(name or result.name), result))
    return {
        task: list(zip(labels([name for name, _ in named]), [r for _, r in named], strict=True))
        for task, named in by_task.items()
    }


def _marked(name: str, result: Result) -> str:
    """A curve must not hide what the table's notes say."""
    return f"{name} ({result.marks[0]})" if result.marks else name


def _band(result: Result, longest: int) -> "Band":
    """A single score that has no place beside the `longest` curve is drawn as a level."""
    from ..arena.figures import Band

    moves, score, low, high = result.curve.values()
    if len(moves) == 1 and longest and not 0 < moves[0] <= _FURTHEST * longest:
        return Band([0, longest], score * 2, low * 2, high * 2, is_level=True)
    return Band(moves, score, low, high)


def _core_minutes(result: Result) -> float | None:
    """For one seed."""
    return sum(seed.core_seconds for seed in result.finished) / len(result.finished) / 60 or None


def _row(name: str, result: Result) -> dict[str, Any]:
    return {
        "method": name,
        "score (95% interval)": with_interval(result.mean, result.interval),
        **{rival: Share(rate) for rival, rate in result.by_rival.items()},
        "seeds": len(result.finished),
        "moves": f"{result.budget / 1e6:,.4g}M" if result.budget else "",
        "core-minutes": _core_minutes(result),
        "notes": "; ".join(result.notes),
    }


def _numbers(name: str, result: Result) -> dict[str, Any]:
    low, high = result.interval
    return {
        **{"task": result.task, "method": name, "score": result.mean, "low": low, "high": high},
        **{"seeds": len(result.finished), "moves": result.budget or None},
        **{"core-minutes": _core_minutes(result), "hardware": result.hardware},
        **{"command": result.command, "notes": "; ".join(result.notes)},
        **{f"against {rival}": rate for rival, rate in result.by_rival.items()},
    }


def _cells(rows: list[dict[str, Any]]) -> list[list[str]]:
    """The heading first. A column that is empty is left out."""
    columns = [name for name in rows[0] if any(cell(row[name]) for row in rows)]
    return [columns, *([cell(row[name]) for name in columns] for row in rows)]


def _text(task: str, rows: list[dict[str, Any]]) -> str:
    columns = _cells(rows)[0]
    return f"{task}\n{as_text([{name: row[name] for name in columns} for row in rows])}"


def _markdown(task: str, rows: list[dict[str, Any]]) -> str:
    heading, *body = (
        [re.sub(r"([\\|*_`<>\[\]&])", r"\\\1", c) for c in line] for line in _cells(rows)
    )
    lines = [heading, ["---"] * len(heading), *body]
    return f"**{task}**\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _latex(task: str, rows: list[dict[str, Any]]) -> str:
    """For the package booktabs."""
    words = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}

    def line(cells: Sequence[str]) -> str:
        escaped = (
            re.sub(r"[\\~^%&#$_{}]", lambda c: words.get(c[0], f"\\{c[0]}"), c) for c in cells
        )
        return " & ".join(map(printable, escaped)) + r" \\"

    heading, *body = _cells(rows)
    start = rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}"
    lines = [f"% {task}", start, r"\toprule", line(heading), r"\midrule", *map(line, body)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
