"""A run's metrics: the rows as they are logged, and as a flat table."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def read_rows(path: Path) -> Iterator[Row]:
    """From metrics.jsonl, without a line that a crash has cut short."""
    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="replace") as file:
        for line in file:
            with contextlib.suppress(json.JSONDecodeError):
                yield json.loads(line)


def flat(row: Mapping[str, Any], prefix: str = "") -> Row:
    """Numbers alone, under names such as `win_rates/expert`. A value of None is left out."""
    columns: Row = {}
    for name, value in row.items():
        if isinstance(value, list):
            ends = ("low", "high") if name.endswith("interval") else map(str, range(len(value)))
            value = dict(zip(ends, value, strict=True))
        if isinstance(value, Mapping):
            columns |= flat(value, f"{prefix}{name}/")
        elif value is not None:
            columns[prefix + name] = value
    return columns
