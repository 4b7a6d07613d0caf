"""A report: CSV tables, figures, and one HTML page that holds them all and runs no script."""

import base64
import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from powergrid_jax._drawing.svg import escape
from powergrid_jax._io.entries import printable
from powergrid_jax._io.files import write_atomically

from .intervals import wilson

if TYPE_CHECKING:  # matplotlib is slow to import
    from .charts import Chart

Row = Mapping[str, Any]

_LONGEST_OPEN_TABLE = 26  # rows; a longer one is folded
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; max-width: 68rem; margin: 2rem auto;
  padding: 0 1rem; }
h1 { overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae0; }
p { max-width: 48rem; }
/* A figure is never shrunk, so that its text can be read. */
figure { margin: 1rem 0; overflow-x: auto; }
img { display: block; }
details { margin: 1rem 0; overflow-x: auto; }
summary { cursor: pointer; color: #56626f; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; }
th, td { padding: 0.2rem 0.6rem; text-align: right; border-bottom: 1px solid #e6e9ed; }
th { vertical-align: bottom; }
td { white-space: nowrap; }
.text { text-align: left; }
.warning { background: #fff3cd; border-left: 4px solid #d55e00; padding: 0.6rem 1rem; }
"""


class Share(float):
    """A number from 0 to 1, which the page shows as a percentage."""


class Exact(float):
    """A number that the page shows with three decimals."""


def win_rate(wins: np.ndarray, name: str = "win rate", seats: int = 1) -> dict[str, Any]:
    """The columns for these games' shares of a win: their mean for one seat, and its interval.

    Seats at one table are no independent trials, so `wins` are those of all `seats` together.
    """
    values = (wins.mean(), *wilson(float(wins.sum()), len(wins))) if len(wins) else [math.nan] * 3
    prefix = "" if name == "win rate" else f"{name} "
    columns = name, f"{prefix}low", f"{prefix}high"
    return {column: Share(value / seats) for column, value in zip(columns, values, strict=True)}


class Report:
    def __init__(self, title: str) -> None:
        self._title = title
        self._body = [f"<h1>{escape(title)}</h1>"]
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        self._body.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str, warning: bool = False) -> None:
        kind = ' class="warning"' if warning else ""
        self._body.append(f"<p{kind}>{escape(text)}</p>")

    def figure(self, name: str, chart: "Chart") -> None:
        self._files |= {f"figures/{name}.{kind}": file for kind, file in chart.files.items()}
        wide, narrow = (
            f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            for svg in (chart.files["svg"], chart.for_phone)
        )
        self._body.append(
            f'<figure><picture><source media="(max-width: 700px)" srcset="{narrow}">'
            f'<img alt="{escape(name.replace("-", " "))}" src="{wide}"></picture></figure>'
        )

    def table(self, name: str, rows: Sequence[Row], on_page: bool = True) -> None:
        path, columns = f"tables/{name}.csv", list(dict.fromkeys(k for row in rows for k in row))
        cells: list[list[Any]] = [[row.get(column) for column in columns] for row in rows]
        self._files[path] = as_csv(rows).encode()
        if not (on_page and rows):
            return
        kinds = [_alignment(rows, column) for column in columns]

        def line(tag: str, values: Sequence[Any]) -> str:
            pairs = zip(kinds, map(escape, map(shown, values)), strict=True)
            return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in pairs)}</tr>\n"

        self._body.append(
            f"<details{' open' if len(rows) <= _LONGEST_OPEN_TABLE else ''}>"
            f"<summary>{escape(path)}</summary><table>"
            f"{line('th', columns)}{''.join(line('td', row) for row in cells)}</table></details>"
        )

    def write(self, folder: Path) -> Path:
        """The page comes last, so that it marks complete work. Returns its path."""
        policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
        head = (
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            f"<title>{escape(self._title)}</title>\n<style>{_STYLE}</style>"
        )
        page = "\n".join([head, *self._body, "</html>\n"]).encode()
        for name, content in (self._files | {"report.html": page}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            write_atomically(folder / name, content, overwrite=True)
        return folder / "report.html"


def _alignment(rows: Sequence[Row], column: str) -> str:
    return ' class="text"' if any(isinstance(row.get(column), str) for row in rows) else ""


def as_csv(rows: Sequence[Row]) -> str:
    columns, file = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(file).writerows(map(_for_csv, line) for line in lines)
    return file.getvalue()


def as_text(rows: Sequence[Row]) -> str:
    """A table for the terminal."""
    columns = []
    for name in rows[0]:
        cells = [printable(name), *(shown(row[name]) for row in rows)]
        align = str.ljust if isinstance(rows[0][name], str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def shown(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if _is_missing(value) or not isinstance(value, float | np.floating):
        return "" if _is_missing(value) else printable(str(value))
    if isinstance(value, Share | Exact):
        return f"{value:.1%}" if isinstance(value, Share) else f"{value:.3f}"
    return f"{value:.2e}" if abs(float(value)) >= 1e9 else f"{value:,.1f}"


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def _for_csv(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run what looks like a formula
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    if _is_missing(value):
        return ""
    return f"{value:.8g}" if isinstance(value, float | np.floating) else value
