"""Players of Power Grid and other games, a trainer for them, and what measures them.

The package has two names, `agents` and `powergrid_jax.agents`, and is loaded under the second.
docs/reference.md lists its public names.
"""

import importlib
from typing import TYPE_CHECKING, Any

from powergrid_jax.core.agent import Agent
from powergrid_jax.core.aliases import alias
from powergrid_jax.core.host import host_agent

if TYPE_CHECKING:
    from .advising import advise
    from .arena.comparison import Comparison
    from .arena.round_robin import Ranking
    from .arena.summary import MatchResult
    from .championship.event import Championship, wbc
    from .core.progress import Interrupted
    from .loading import load
    from .matches import compare, match, round_robin
    from .recording import record
    from .runs.loop import Run
    from .runs.plot import plot
    from .search.advice import Advice
    from .training import train

__all__ = [
    "Advice",
    "Agent",
    "Championship",
    "Comparison",
    "Interrupted",
    "MatchResult",
    "Ranking",
    "Run",
    "advise",
    "compare",
    "host_agent",
    "load",
    "match",
    "plot",
    "record",
    "round_robin",
    "train",
    "wbc",
]

# Imported at first use: the trainer's libraries take seconds, and the scripts do without them.
_HOMES = {
    "Advice": ".search.advice",
    "Championship": ".championship.event",
    "Comparison": ".arena.comparison",
    "Interrupted": ".core.progress",
    "MatchResult": ".arena.summary",
    "Ranking": ".arena.round_robin",
    "Run": ".runs.loop",
    "advise": ".advising",
    "compare": ".matches",
    "load": ".loading",
    "match": ".matches",
    "plot": ".runs.plot",
    "record": ".recording",
    "round_robin": ".matches",
    "train": ".training",
    "wbc": ".championship.event",
    # Public folders, which `import agents` alone reaches.
    "planning": None,
    "rl": None,
    "scripted": None,
    "suite": None,
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = _HOMES[name]
    module = importlib.import_module(home or f".{name}", __name__)
    return getattr(module, name) if home else module


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if __name__ == "agents":
    alias(__name__, "powergrid_jax.agents")
