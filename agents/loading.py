"""Turns a name, a run's folder or a user's function into an agent."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import jax

from powergrid_jax.core.agent import BaseAgent, FunctionAgent, Traits, name_of
from powergrid_jax.core.entries import shown
from powergrid_jax.core.files import as_path
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.core.referee import Referee
from powergrid_jax.core.seating import Seating, as_agent

from .core import names
from .core.imports import imported
from .core.kit import BuiltIn, Kit, Option
from .core.names import Kind
from .core.policy import POLICY_FILE, Policy
from .games import check_not_anothers_agent, check_same_game, kit_for
from .search.mcts import mcts
from .search.osla import osla
from .search.rollout import BUDGET, HORIZON, rollout_search

AgentLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]

POLICY_OPTIONS: dict[str, Option] = {"sample": False, "network": "", "observe": ""}
FILE_OPTIONS = ("weights", "policy")  # of built-in agents


def _random(kit: Kit) -> BaseAgent:
    return FunctionAgent(kit.referee.random_action, Traits(random=True))


def _search(
    kit: Kit,
    policy: Any = "champion",
    budget: int = BUDGET,
    horizon: int = HORIZON,
    simulations: Any = "",
    network: Any = "",
    observe: Any = "",
) -> BaseAgent:
    """The rollout search, or with `simulations` the tree search."""
    agent = policy_agent(read_policy(policy, kit), kit, network=network, observe=observe)
    if agent.traits.remembers:
        raise ValueError(
            "search cannot run on a policy with a memory: it would have to guess what the other "
            "seats remember"
        )
    if simulations == "":
        return rollout_search(kit, agent, budget, horizon)
    if (budget, horizon) != (BUDGET, HORIZON):
        raise ValueError("simulations selects the tree search, which takes no budget or horizon")
    from .search.guided import guided_search  # late, since it needs Mctx

    options = names.read_options("search", f"simulations={simulations}", {"simulations": 0})
    return guided_search(kit, agent, int(options["simulations"]))


def _champion(name: str, kit: Kit, sample: bool = False) -> BaseAgent:
    return policy_agent(read_policy(name, kit), kit, sample=sample)


def champions(kit: Kit | type[Kit]) -> dict[str, str]:
    """The policies that ship with the game, by name."""
    return {"champion": "a trained network that ships with the game", **kit.other_champions}


def built_in(kit: Kit | type[Kit]) -> dict[str, BuiltIn]:
    """Those that are not the game's own take the kit, in the place of the game."""
    return {
        "random": BuiltIn("picks uniformly among the legal actions", _random),
        "osla": BuiltIn("one-step look-ahead; in Power Grid, on the paper's heuristic", osla),
        "mcts": BuiltIn("the paper's tree search; with peek=true it sees what is hidden", mcts),
        **kit.agents,
        **{
            name: BuiltIn(about, functools.partial(_champion, name))
            for name, about in champions(kit).items()
        },
        "search": BuiltIn("plays a policy's best moves out; with simulations, a tree", _search),
    }


def load(agent: AgentLike, env: Game, **options: Any) -> BaseAgent:
    """Returns `act(key, state)`, a function that gives the action of the player to move.

    `agent` is a built-in name, a run's folder, a policy file, `module:name` or an agent itself.
    Options follow a colon, as in "runs/first:sample=true", or are keywords, as in
    `network=MyNet()`. A policy plays its most likely action unless told to sample.
    An unknown agent or option, or a policy that does not fit `env`, raises a ValueError.
    """
    return load_with(kit_for(env), agent, **options)


def load_with(kit: Kit, agent: AgentLike, **given: Any) -> BaseAgent:
    if not isinstance(agent, str | os.PathLike):
        return _adopt(kit, agent, given)
    known = built_in(kit)
    kind, name, text = names.split(agent, known)
    if kind is Kind.FILE:
        options = _options(name, text, POLICY_OPTIONS, given)
        return policy_agent(read_policy(name, kit), kit, **options)
    if kind is Kind.MODULE:
        return _from_module(kit, name, text, given)
    options = _options(name, text, known[name].options, given)
    made = as_agent(
        known[name].make(kit.game if name in kit.agents else kit, **options), kit.referee
    )
    return made if made.traits.judges else _Named(name, options, kit, made)


def seat(kit: Kit, agents: Sequence[AgentLike], labels: Sequence[str] | None = None) -> Seating:
    """An agent that is named or given twice is loaded once, and then run once for both."""
    identities = [agent if isinstance(agent, str | os.PathLike) else id(agent) for agent in agents]
    distinct = dict(zip(identities, agents, strict=True))
    loaded = {identity: load_with(kit, agent) for identity, agent in distinct.items()}
    seating = Seating([loaded[i] for i in identities], labels or list(map(label, agents)))
    seating.check(kit.referee)
    return seating


def label(agent: AgentLike) -> str:
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else name_of(agent)


def read_policy(source: Any, kit: Kit) -> Policy:
    """That of a run, a file or a trained agent, or the game's champion."""
    if isinstance(source, BaseAgent) and source.traits.judges:
        check_same_game("the policy", source.policy.origin.game_name, kit)
        return source.policy
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"{label(source)} is no trained policy")
    if source == "champion":
        return Policy.read(kit.champion())._replace(source="the champion")
    if source in kit.other_champions:
        return Policy.read(kit.other_champion(str(source)))._replace(source=str(source))
    policy = Policy.read(find_policy(os.fspath(source), kit))
    check_same_game(policy.source, policy.origin.game_name, kit)
    return policy


def policy_agent(policy: Policy, kit: Kit, **options: Any) -> Any:
    # Imported late: flax takes a second or two, and the scripts do without it.
    from .networks.agent import seat_policy

    return seat_policy(policy, kit, **options)


def find_policy(name: str, kit: Kit | type[Kit]) -> Path:
    path, known = as_path(name), built_in(kit)
    if name in known and not path.exists():
        raise ValueError(f"{name} is no trained policy; name a run's folder, a file or champion")
    if not (name and os.path.exists(path)):
        check_not_anothers_agent(name.partition(":")[0], kit)
        raise ValueError(
            f"unknown agent {name!r}; valid choices: {', '.join(known)}, "
            "a run's folder, a policy file, or module:name"
        )
    return path / POLICY_FILE if path.is_dir() else path


def _adopt(kit: Kit, agent: Any, options: Mapping[str, Any]) -> BaseAgent:
    """Agents that were loaded for another game move to this one."""
    if not callable(agent):
        raise ValueError(f"an agent is a name, a path or a function, not {shown(agent)}")
    if isinstance(agent, _Named):
        return agent.in_game(kit, options)
    seated = as_agent(agent, kit.referee)
    trained = seated.traits.judges
    for key in options:
        names.check_option(label(agent), key, POLICY_OPTIONS if trained else ())
    if trained and (options or not agent.network.referee.is_for(kit.game)):
        return policy_agent(seated.policy, kit, **{"sample": agent.sample, **options})
    return seated


def _from_module(kit: Kit, name: str, text: str, given: Mapping[str, Any]) -> BaseAgent:
    found = imported(name)
    if isinstance(found, BaseAgent) or getattr(found, "on_host", False):
        return _adopt(kit, found, _options(name, text, {}, given))
    needs = f"{name} must be a host agent, or take the game and return act(key, state)"
    try:
        inspect.signature(found).bind(kit.game)
    except TypeError:
        raise ValueError(needs) from None
    made = found(kit.game, **_options(name, text, BuiltIn("", found).options, given))
    if not callable(made):
        raise ValueError(f"{needs}, and it returned {shown(made)}")
    return _adopt(kit, made, {})


def _options(
    name: str, text: str, defaults: Mapping[str, Option], given: Mapping[str, Any]
) -> dict[str, Any]:
    options: dict[str, Any] = names.read_options(name, text, defaults)
    for key, value in given.items():
        names.check_option(name, key, defaults)
        # An option that is a text may also be the thing that it names.
        is_text = isinstance(defaults[key], str)
        options[key] = (
            value if is_text else names.read_options(name, f"{key}={value}", defaults)[key]
        )
    return options


@jax.tree_util.register_static
class _Named(BaseAgent):
    """A built-in agent. Equal ones share what was compiled, and a pickle holds only the name."""

    def __init__(self, name: str, options: dict[str, Any], kit: Kit, agent: BaseAgent) -> None:
        self.__name__, self._options, self._referee, self._agent = name, options, kit.referee, agent
        # A file may change between two loads.
        self._is_one_off = any(
            options.get(key) not in (None, "", *champions(kit)) for key in FILE_OPTIONS
        )
        self._identity = (
            id(self) if self._is_one_off else (name, tuple(options.items()), kit.referee)
        )

    def __repr__(self) -> str:
        return f"<agent {self.__name__}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Named) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(load, **self._options), (f"{self.__name__}:", self._referee.game)

    @property
    def traits(self) -> Traits:
        return self._agent.traits

    @property
    def is_built_in(self) -> bool:
        return self._referee.is_built_in and not self._is_one_off

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        return self._agent.act(key, state, to_move)

    def for_game(self, referee: Referee) -> BaseAgent:
        self._referee.check_same_game(f"the agent {self.__name__}", referee)
        return self

    def bytes_needed(self, games: int) -> int:
        return self._agent.bytes_needed(games)

    def in_game(self, kit: Kit, changes: Mapping[str, Any]) -> BaseAgent:
        # A user's game may have changed since this agent traced it.
        if self._referee.is_built_in and self._referee.is_for(kit.game) and not changes:
            return self
        if self.__name__ in kit_for(self._referee.game).agents:
            self.for_game(kit.referee)  # which refuses another game, even if it has this name too
        return load_with(kit, f"{self.__name__}:", **self._options | dict(changes))
