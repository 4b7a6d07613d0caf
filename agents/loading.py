"""Turns a name, a run's folder or a user's function into an agent."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import jax

from powergrid_jax._io.entries import shown
from powergrid_jax._io.files import as_path
from powergrid_jax.core.agent import BaseAgent, FunctionAgent, Traits, name_of
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.core.seating import Seating, as_agent
from powergrid_jax.core.wrapper import EnvWrapper

from .core import names
from .core.imports import imported
from .core.names import Kind
from .core.policy import POLICY_FILE, Policy
from .core.spec import BuiltIn, GameSpec, Option
from .games import check_not_anothers_agent, check_same_game, spec_for
from .search.mcts import mcts
from .search.osla import osla
from .search.rollout import BUDGET, HORIZON, TEMPERATURE, rollout_search

AgentLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]

POLICY_OPTIONS: dict[str, Option] = {"sample": False, "network": "", "observe": ""}
FILE_OPTIONS = ("weights", "policy")  # of built-in agents


def _random(spec: GameSpec) -> BaseAgent:
    return FunctionAgent(spec.wrapper.random_action, Traits(random=True))


def _search(
    spec: GameSpec,
    policy: Any = "champion",
    budget: int = BUDGET,
    horizon: int = HORIZON,
    temperature: float = TEMPERATURE,
    simulations: Any = "",
    network: Any = "",
    observe: Any = "",
) -> BaseAgent:
    """The rollout search, or with `simulations` the tree search."""
    agent = policy_agent(read_policy(policy, spec), spec, network=network, observe=observe)
    if agent.traits.remembers:
        raise ValueError(
            "search cannot run on a policy with a memory: it would have to guess what the other "
            "seats remember"
        )
    if simulations == "":
        return rollout_search(spec, agent, budget, horizon, temperature)
    if (budget, horizon, temperature) != (BUDGET, HORIZON, TEMPERATURE):
        raise ValueError(
            "simulations selects the tree search, which takes no budget, horizon or temperature"
        )
    from .search.guided import guided_search  # late, since it needs Mctx

    options = names.read_options("search", f"simulations={simulations}", {"simulations": 0})
    return guided_search(spec, agent, int(options["simulations"]))


def _champion(name: str, spec: GameSpec, sample: bool = False) -> BaseAgent:
    return policy_agent(read_policy(name, spec), spec, sample=sample)


def champions(spec: GameSpec | type[GameSpec]) -> dict[str, str]:
    """The policies that ship with the game, by name."""
    return {"champion": "a trained network that ships with the game", **spec.other_champions}


def built_in(spec: GameSpec | type[GameSpec]) -> dict[str, BuiltIn]:
    """Those that are not the game's own take its GameSpec, in the place of the game."""
    return {
        "random": BuiltIn("picks uniformly among the legal actions", _random),
        "osla": BuiltIn("one-step look-ahead; in Power Grid, on the paper's heuristic", osla),
        "mcts": BuiltIn("the paper's tree search; with peek=true it sees what is hidden", mcts),
        **spec.agents,
        **{
            name: BuiltIn(about, functools.partial(_champion, name))
            for name, about in champions(spec).items()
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
    return load_with(spec_for(env), agent, **options)


def load_with(spec: GameSpec, agent: AgentLike, **given: Any) -> BaseAgent:
    if not isinstance(agent, str | os.PathLike):
        return _adopt(spec, agent, given)
    known = built_in(spec)
    kind, name, text = names.split(agent, known)
    if kind is Kind.FILE:
        options = _options(name, text, POLICY_OPTIONS, given)
        return policy_agent(read_policy(name, spec), spec, **options)
    if kind is Kind.MODULE:
        return _from_module(spec, name, text, given)
    options = _options(name, text, known[name].options, given)
    made = as_agent(
        known[name].make(spec.game if name in spec.agents else spec, **options), spec.wrapper
    )
    return made if made.traits.judges else _Named(name, options, spec, made)


def seat(
    spec: GameSpec, agents: Sequence[AgentLike], labels: Sequence[str] | None = None
) -> Seating:
    """An agent that is named or given twice is loaded once, and then run once for both."""
    identities = [agent if isinstance(agent, str | os.PathLike) else id(agent) for agent in agents]
    distinct = dict(zip(identities, agents, strict=True))
    loaded = {identity: load_with(spec, agent) for identity, agent in distinct.items()}
    seating = Seating([loaded[i] for i in identities], labels or list(map(label, agents)))
    seating.check(spec.wrapper)
    return seating


def label(agent: AgentLike) -> str:
    return os.fspath(agent) if isinstance(agent, str | os.PathLike) else name_of(agent)


def read_policy(source: Any, spec: GameSpec) -> Policy:
    """That of a run, a file or a trained agent, or the game's champion."""
    if isinstance(source, BaseAgent) and source.traits.judges:
        check_same_game("the policy", source.policy.metadata.game_name, spec)
        return source.policy
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"{label(source)} is no trained policy")
    if source == "champion":
        return Policy.read(spec.champion())._replace(source="the champion")
    if source in spec.other_champions:
        return Policy.read(spec.other_champion(str(source)))._replace(source=str(source))
    policy = Policy.read(find_policy(os.fspath(source), spec))
    check_same_game(policy.source, policy.metadata.game_name, spec)
    return policy


def policy_agent(policy: Policy, spec: GameSpec, **options: Any) -> Any:
    # Imported late: flax takes a second or two, and the scripts do without it.
    from .networks.agent import seat_policy

    return seat_policy(policy, spec, **options)


def find_policy(name: str, spec: GameSpec | type[GameSpec]) -> Path:
    path, known = as_path(name), built_in(spec)
    if name in known and not path.exists():
        raise ValueError(f"{name} is no trained policy; name a run's folder, a file or champion")
    if not (name and os.path.exists(path)):
        check_not_anothers_agent(name.partition(":")[0], spec)
        raise ValueError(
            f"unknown agent {name!r}; valid choices: {', '.join(known)}, "
            "a run's folder, a policy file, or module:name"
        )
    return path / POLICY_FILE if path.is_dir() else path


def _adopt(spec: GameSpec, agent: Any, options: Mapping[str, Any]) -> BaseAgent:
    """Agents that were loaded for another game move to this one."""
    if not callable(agent):
        raise ValueError(f"an agent is a name, a path or a function, not {shown(agent)}")
    if isinstance(agent, _Named):
        return agent.in_game(spec, options)
    seated = as_agent(agent, spec.wrapper)
    trained = seated.traits.judges
    for key in options:
        names.check_option(label(agent), key, POLICY_OPTIONS if trained else ())
    if trained and (options or not agent.network.wrapper.is_for(spec.game)):
        return policy_agent(seated.policy, spec, **{"sample": agent.sample, **options})
    return seated


def _from_module(spec: GameSpec, name: str, text: str, given: Mapping[str, Any]) -> BaseAgent:
    found = imported(name)
    if isinstance(found, BaseAgent) or getattr(found, "on_host", False):
        return _adopt(spec, found, _options(name, text, {}, given))
    needs = f"{name} must be a host agent, or take the game and return act(key, state)"
    try:
        inspect.signature(found).bind(spec.game)
    except TypeError:
        raise ValueError(needs) from None
    made = found(spec.game, **_options(name, text, BuiltIn("", found).options, given))
    if not callable(made):
        raise ValueError(f"{needs}, and it returned {shown(made)}")
    return _adopt(spec, made, {})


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

    def __init__(
        self, name: str, options: dict[str, Any], spec: GameSpec, agent: BaseAgent
    ) -> None:
        self.__name__, self._options, self._wrapper, self._agent = (
            name,
            options,
            spec.wrapper,
            agent,
        )
        # A file may change between two loads.
        self._is_one_off = any(
            options.get(key) not in (None, "", *champions(spec)) for key in FILE_OPTIONS
        )
        self._identity = (
            id(self) if self._is_one_off else (name, tuple(options.items()), spec.wrapper)
        )

    def __repr__(self) -> str:
        return f"<agent {self.__name__}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Named) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(load, **self._options), (f"{self.__name__}:", self._wrapper.game)

    @property
    def traits(self) -> Traits:
        return self._agent.traits

    @property
    def is_built_in(self) -> bool:
        return self._wrapper.is_built_in and not self._is_one_off

    def act(self, key: jax.Array, state: AnyState, to_move: Any) -> jax.Array:
        return self._agent.act(key, state, to_move)

    def for_game(self, wrapper: EnvWrapper) -> BaseAgent:
        self._wrapper.check_same_game(f"the agent {self.__name__}", wrapper)
        return self

    def bytes_needed(self, games: int) -> int:
        return self._agent.bytes_needed(games)

    def in_game(self, spec: GameSpec, changes: Mapping[str, Any]) -> BaseAgent:
        # A user's game may have changed since this agent traced it.
        if self._wrapper.is_built_in and self._wrapper.is_for(spec.game) and not changes:
            return self
        if self.__name__ in spec_for(self._wrapper.game).agents:
            self.for_game(spec.wrapper)  # which refuses another game, even if it has this name too
        return load_with(spec, f"{self.__name__}:", **self._options | dict(changes))
