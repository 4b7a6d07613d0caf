"""The opponents that the page offers, from the weakest up."""

from collections.abc import Sequence
from typing import NamedTuple


class Level(NamedTuple):
    label: str  # also the name of its seats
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


def level_of(names: Sequence[str]) -> str:
    """From the names of the other seats."""
    agents = set(map(agent_named, names))
    return next((name for name, level in LEVELS.items() if {f"{level.agent}:"} == agents), NAMED)


def agent_named(name: str) -> str:
    """What to load for a seat's name. The colon says that no run of that name is meant."""
    return next((f"{own.agent}:" for own in LEVELS.values() if name in own), name)
