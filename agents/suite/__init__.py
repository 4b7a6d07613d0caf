"""A benchmark for papers: frozen tasks, published baselines, and intervals over seeds.

docs/suite.md describes it.
"""

from .exploitability import Exploitability, exploitability
from .report import plot, table
from .results import Result, baseline, load
from .running import run, score
from .scores import Score
from .tasks import TASKS, Task, task

__all__ = [
    "TASKS",
    "Exploitability",
    "Result",
    "Score",
    "Task",
    "baseline",
    "exploitability",
    "load",
    "plot",
    "run",
    "score",
    "table",
    "task",
]
