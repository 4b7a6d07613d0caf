"""A folder keeps copies of its agents' files, so that work resumes whatever becomes of those."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from powergrid_jax._io.files import as_path, write_atomically

from .core import names
from .core.names import NAMES_VERSION, Kind
from .core.network import is_users
from .core.policy import POLICY_FILE
from .core.spec import GameSpec, Option
from .loading import FILE_OPTIONS, POLICY_OPTIONS, built_in, champions, find_policy

AnySpec = GameSpec | type[GameSpec]

_FIRST_SIMULATIONS = 32  # of the tree search, which `search` was in version 1 of the names
_LAST_TO_PEEK = 3  # the last version in which `mcts` saw what is hidden by default
_LAST_WITH_GREEDY_RIVALS = 5  # in the playouts of `search`


def keep_agents(spec: AnySpec, folder: Path, agents: Sequence[str]) -> None:
    def copy(agent: str, original: Path) -> Path:
        write_atomically(_copy(folder, agents, agent), original.read_bytes(), overwrite=True)
        return original

    for agent in dict.fromkeys(agents):
        _with_file(spec, agent, functools.partial(copy, agent))


def kept_agent(
    spec: AnySpec, folder: Path, agents: Sequence[str], agent: str, version: int = NAMES_VERSION
) -> str:
    """Built-in agents stay the players that they were in that `version` of the names."""
    kept = _with_file(spec, agent, lambda _: _copy(folder, agents, agent))
    kind, name, options = _read(spec, kept)
    if kind is Kind.BUILT_IN and name == "mcts" and version <= _LAST_TO_PEEK:
        as_it_was = built_in(spec)[name].options | {"peek": True}
        return _written(name, names.read_options(name, agent.partition(":")[2], as_it_was))
    if version == NAMES_VERSION or kind is not Kind.BUILT_IN or name not in ("champion", "search"):
        return kept
    champion = spec.former_champions.get(version, "champion")
    if name == "champion":
        return _written(champion, options)
    if options["policy"] == "champion":
        options["policy"] = champion
    if version == 1:
        options["simulations"] = options["simulations"] or _FIRST_SIMULATIONS
    if version <= _LAST_WITH_GREEDY_RIVALS and not options["simulations"]:
        options["temperature"] = 0.0
    return _written(name, options)


def policy_file(spec: AnySpec, agent: str) -> Path | None:
    """The user's policy behind an agent, if there is one."""
    kind, name, options = _read(spec, agent)
    if kind is Kind.FILE:
        return find_policy(name, spec)
    policy = str(options.get("policy", "champion"))
    return None if policy in champions(spec) else find_policy(policy, spec)


def check_no_code(spec: AnySpec, agents: Iterable[str], how: str) -> None:
    """For names from a file, which must never import anything. `how` says how to give them."""
    for agent in agents:
        kind, _, options = _read(spec, agent)
        parts = (str(options.get(part, "")) for part in ("network", "observe"))
        if kind is Kind.MODULE or any(map(is_users, parts)) or _stands_for_function(agent):
            raise ValueError(f"{agent} is your own code, and opening a file imports none; {how}")


def function_name(name: str) -> str:
    """What stands in a folder's settings for an agent that was given as a function."""
    return f"<{name}>"


def _stands_for_function(agent: str) -> bool:
    return agent == function_name(agent[1:-1])


def _read(spec: AnySpec, agent: str) -> tuple[Kind, str, dict[str, Option]]:
    known = built_in(spec)
    kind, name, text = names.split(agent, known)
    if kind is Kind.MODULE or _stands_for_function(agent):
        return Kind.MODULE, name, {}
    defaults = known[name].options if kind is Kind.BUILT_IN else POLICY_OPTIONS
    return kind, name, names.read_options(name, text, defaults)


def _with_file(spec: AnySpec, agent: str, replace: Callable[[Path], Path]) -> str:
    """The same agent, with the user's file that it reads, if any, replaced by another."""

    def replaced(name: str) -> str:
        path = as_path(name)
        return str(replace(path / POLICY_FILE if path.is_dir() else path))

    kind, name, options = _read(spec, agent)
    if kind is Kind.FILE:
        return replaced(name) + agent.removeprefix(name)
    files = [key for key in FILE_OPTIONS if options.get(key, "") not in ("", *champions(spec))]
    if not files:
        return agent
    options |= {key: replaced(str(options[key])) for key in files}
    return _written(name, options)


def _written(name: str, options: Mapping[str, Option]) -> str:
    return f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}"


def _copy(folder: Path, agents: Sequence[str], agent: str) -> Path:
    return folder.absolute() / f"opponent-{agents.index(agent)}"
