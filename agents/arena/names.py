"""What reports and saved games call the agents."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

from powergrid_jax._io.entries import printable

_MAX_NAME = 80  # of a player, in a saved game
_BEFORE_PATH = re.compile(r"\w+:[^/\\]*=")  # as in search:policy=PATH


def player_name(agent: str) -> str:
    """A path keeps only its last two parts, which tell runs apart and name no home folder."""
    start = found.end() if (found := _BEFORE_PATH.match(agent)) else 0
    name = agent[:start] + "/".join(Path(agent[start:]).parts[-2:]).lstrip("/")
    return printable((name or agent)[-_MAX_NAME:], "?")


def labels(agents: Sequence[str]) -> list[str]:
    """Short names. Equal ones are numbered."""
    names, seen = list(map(player_name, agents)), collections.Counter[str]()
    totals, numbered = collections.Counter(names), []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} #{seen[name]}" if totals[name] > 1 else name)
    return numbered
