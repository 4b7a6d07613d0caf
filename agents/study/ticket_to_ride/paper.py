"""What the paper prints."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

PRINTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

LEARNERS: tuple[str, ...] = tuple(PRINTED["learners"])  # the first six, by whom they learn against
HEURISTICS = LEARNERS[:6]
ENSEMBLE, SELF_PLAY = LEARNERS[6:]


class Range(NamedTuple):
    low: float
    high: float

    def text(self, form: str) -> str:
        if math.isnan(self.low):
            return ""
        low, high = format(self.low, form), format(self.high, form)
        if self.low == 0 or math.isinf(self.high):
            return f"at most {high}" if self.low == 0 else f"over {low}"
        return low if low == high else f"{low} to {high}"


def printed(figure: str, name: str) -> Range:
    """Not a number where the paper's text gives none."""
    return _range(PRINTED["figures"][figure], name)


def in_round_robin(learner: str, rival: str) -> Range:
    rows = PRINTED["figures"]["12"]
    if learner in rows or rival not in rows:
        return _range(rows.get(learner, rows["others"]), rival)
    low, high = _range(rows[rival], learner)
    return Range(1 - high, 1 - low)


def _range(values: Mapping[str, Any], name: str) -> Range:
    value = values.get(name, values.get("others", math.nan))
    return Range(*value) if isinstance(value, list) else Range(value, value)
