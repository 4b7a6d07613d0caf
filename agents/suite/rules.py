"""What a run on a task may do, and what it is marked for."""

from collections.abc import Mapping
from typing import Any

from powergrid_jax._io.entries import joined

from ..core.names import read_options
from ..core.network import is_users
from ..flags import table_flags
from ..games import spec_for
from ..loading import built_in
from ..rl.config import Config
from .tasks import Task

# Keywords of `train` that the suite sets, each with what to use in its place.
FIXED = {"total_steps": "`budget`", "num_seeds": "`seeds`", "count_all_moves": "`budget`"}
_OTHER_GAMES = ("env", "game", "also_players", "preset")
_NOT_RAW = ("reward", "alpha", "beta", "observation", "shaping", "margin", "imitate", "init_from")


def training_keywords(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's keywords for `train`, over the task's. One that breaks its rules is refused."""
    for name, value in given.items():
        if name in FIXED:
            raise ValueError(f"a task takes {FIXED[name]} in the place of `{name}`")
        if name in (*_OTHER_GAMES, *table_flags(task.game)):
            raise ValueError(f"{task.id} fixes the game, and takes no `{name}`")
        if task.is_raw and not _is_raw(name, value):
            raise ValueError(
                f"{task.id} allows only observe or observe_parts, the flat network or your own, "
                f"and the reward for winning; `{name}` goes beyond that"
            )
    own: dict[str, Any] = {"evaluations": 0} | ({"shaping": 0.0} if task.is_raw else {})
    if not given.keys() & {"observe", "observation", "init_from"}:  # each implies a network
        own["network"] = task.network
    return own | dict(given)


def _is_raw(name: str, value: Any) -> bool:
    if name == "network":
        return not isinstance(value, str) or value.lower() == "flat" or is_users(value)
    if name == "observe":
        return value == "observe_parts" or getattr(value, "__name__", "") == "observe_parts"
    return name not in _NOT_RAW or value in (0, "")


def marks(task: Task, config: Config) -> list[str]:
    """A phrase for each way in which the run had more than self-play from random weights."""
    spec, rivals = spec_for(task.env), set(task.rivals)
    if spec.champion() in map(spec.other_champion, rivals & spec.other_champions.keys()):
        rivals.add("champion")

    def named(agent: str) -> str:
        name, _, options = agent.partition(":")
        if name == "search":
            name = str(read_options(name, options, built_in(spec)[name].options)["policy"])
        return f"{agent} (a rival)" if name in rivals else agent

    helpers = {
        "started from": [config.init_from],
        "copied": [config.imitate],
        "trained with": config.opponents,
    }
    return [
        f"{how} {joined(map(named, dict.fromkeys(agents)))}"
        for how, agents in helpers.items()
        if any(agents)
    ]
