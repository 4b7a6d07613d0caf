"""The opponents that the page offers, from the weakest up."""

from collections.abc import Sequence
from typing import NamedTuple


class Level(NamedTuple):
    label: str
    agent: str  # in each of the other seats


LEVELS = {
    "beginner": Level("Beginner", "noisy"),
    "amateur": Level("Amateur", "evaluator"),
    "expert": Level("Expert", "expert"),
    "champion": Level("Champion", "champion"),
    "search": Level("Champion with search", "search"),
}
DEFAULT_LEVEL = "amateur"
NAMED = "named"  # stands for a line-up of the person's own


def level_of(opponents: Sequence[str]) -> str:
    return next((name for name, level in LEVELS.items() if {level.agent} == {*opponents}), NAMED)
