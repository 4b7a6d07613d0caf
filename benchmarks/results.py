"""Reads a result file of `benchmarks.steps_per_second`."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.steps_per_second import CASES, ENGINE_OVER_STAND_IN
from powergrid_jax._io.files import read_text

MAX_FILE_BYTES = 1 << 20


class Rate(NamedTuple):
    games: int
    moves_per_second: float
    hardware: str


class Report(NamedTuple):
    title: str
    rates: dict[str, list[Rate]]  # by case, fewest games first
    engine: dict[str, float]  # empty if it was not estimated


def read(path: Path) -> Report:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        return _read(json.loads(text))
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path}: not a result file of the benchmark: {problem}") from None


def _read(file: Any) -> Report:
    rates = defaultdict(list)
    for row in file["results"]:
        if row["case"] in CASES and "moves_per_second" in row:
            cores = f"{row['cores']} core{'s' * (row['cores'] > 1)}"
            hardware = cores if row["device"] == "cpu" else str(row["device"])
            rate = Rate(int(_positive(row["games"])), _positive(row["moves_per_second"]), hardware)
            rates[row["case"]].append(rate)
    if not rates:
        raise ValueError("it holds no measurement of the game")
    engine = {
        mode: _positive(file["paper_engine"][mode])
        for mode in ENGINE_OVER_STAND_IN
        if file["paper_engine"]
    }
    title = "{rules} rules on {board}, {num_players} players".format(**file["game"])
    title += f"; {file['hardware']['cpu']}, JAX {file['versions']['jax']}"
    return Report(title, {case: sorted(rates[case]) for case in CASES if case in rates}, engine)


def _positive(number: Any) -> float:
    if not 1 <= number < 1e15:
        raise ValueError(f"expected a number from 1 to 1e15, not {number}")
    return float(number)
