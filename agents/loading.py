"""Turns a name or a run's folder into an agent."""

import argparse
import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import powergrid_jax as pg
from powergrid_jax.core.files import as_path

from . import scripted
from .core.cli import whole_number
from .planning.planner import planner
from .powergrid.intentions import Agent as Agent
from .search.mcts import mcts
from .search.osla import osla

if TYPE_CHECKING:
    from .core.policy import Policy

Option = bool | int | float | str


class BuiltIn(NamedTuple):
    about: str
    make: Callable[..., Agent]  # takes the environment, then options with defaults

    @property
    def options(self) -> dict[str, Option]:
        parameters = list(inspect.signature(self.make).parameters.values())
        return {parameter.name: parameter.default for parameter in parameters[1:]}


def _champion(env: pg.Env, sample: bool = False) -> Agent:
    return read_policy("champion", env).agent(env, sample=sample)


def _search(env: pg.Env, policy: str = "champion", simulations: int = 32) -> Agent:
    from .search.guided import guided_search

    return guided_search(env, read_policy(policy, env), simulations)


BUILT_IN = {
    "random": BuiltIn("picks uniformly among the legal actions", lambda env: env.random_action),
    "osla": BuiltIn("the paper's one-step look-ahead on its leader heuristic", osla),
    "mcts": BuiltIn("the paper's tree search; sees what is hidden unless peek=false", mcts),
    "planner": BuiltIn("plans fuel, houses and power together, after the CSE 202 report", planner),
    "follower": BuiltIn("follows a beginner's if-then rules", scripted.follower),
    "noisy": BuiltIn("the follower, with a share epsilon of random moves", scripted.noisy),
    "evaluator": BuiltIn("scores each legal action by its own gain", scripted.evaluator),
    "blocker": BuiltIn("bids up plants, takes fuel and cities that others need", scripted.blocker),
    "combined": BuiltIn("weighs its own gain together with the harm to rivals", scripted.combined),
    "vote": BuiltIn("plays what most of those five scripts would play", scripted.vote),
    "expert": BuiltIn("the strongest script; weights names a file of tuned ones", scripted.expert),
    "champion": BuiltIn("a trained network, for paper and for classic on usa", _champion),
    "search": BuiltIn("tree search on top of a policy: a run, a file or champion", _search),
}
POLICY_OPTIONS: dict[str, Option] = {"sample": False}
POLICY_FILE = "policy.safetensors"
_CHAMPIONS = {("paper", "north-america"): "paper", ("classic", "usa"): "classic-usa"}


def load(agent: str | os.PathLike[str], env: pg.Env) -> Agent:
    """Returns `act(key, state)`, a pure function that gives the action of the player to move.

    `agent` is a name, a run's folder or a policy file, with any options after a colon, as in
    "runs/first:sample=true". A policy plays its most likely action unless told to sample.
    An unknown agent or option, or a policy that does not fit `env`, raises a ValueError.
    """
    name, options = _split(agent)
    if name in BUILT_IN:
        built_in = BUILT_IN[name]
        return built_in.make(env, **_read_options(name, options, built_in.options))
    sample = bool(_read_options(name, options, POLICY_OPTIONS)["sample"])
    return read_policy(name, env).agent(env, sample=sample)


def read_policy(name: str, env: pg.Env) -> "Policy":
    """That of a run or a file, or the champion for `env`."""
    # Imported late: flax takes a second or two, and the scripts do without it.
    from .core.policy import Policy

    if name != "champion":
        return Policy.read(_policy_file(name))
    game = env.settings["rules"], env.board_name
    if game not in _CHAMPIONS:
        known = ", and ".join(" on ".join(game) for game in _CHAMPIONS)
        raise ValueError(f"there is no champion for {' on '.join(game)}, only for {known}")
    return Policy.read(
        Path(__file__).parent / "powergrid" / "champions" / f"{_CHAMPIONS[game]}.safetensors"
    )


def policy_file(agent: str) -> Path | None:
    """The user's policy behind an agent, if there is one."""
    name, options = _split(agent)
    if name == "search":
        name = str(_read_options(name, options, BUILT_IN[name].options)["policy"])
    return None if name in BUILT_IN else _policy_file(name)


def peeks(agent: str) -> bool:
    """Whether it sees what is hidden from the players."""
    name, options = _split(agent)
    return (
        name in BUILT_IN
        and _read_options(name, options, BUILT_IN[name].options).get("peek") is True
    )


def with_file(agent: str, replace: Callable[[Path], Path]) -> str:
    """The same agent, with the user's file that it reads, if any, replaced by another."""
    name, text = _split(agent)
    if name not in BUILT_IN:
        return f"{replace(_policy_file(name, check=False))}:{text}".removesuffix(":")
    options = _read_options(name, text, BUILT_IN[name].options)
    if options.get("weights"):
        options["weights"] = str(replace(as_path(str(options["weights"]))))
    elif options.get("policy", "champion") != "champion":
        options["policy"] = str(replace(_policy_file(str(options["policy"]), check=False)))
    else:
        return agent
    return f"{name}:{','.join(f'{key}={value}' for key, value in options.items())}"


def _split(agent: str | os.PathLike[str]) -> tuple[str, str]:
    if not isinstance(agent, str | os.PathLike):
        raise ValueError(f"an agent is a name or a path, not {agent!r}")
    text = os.fspath(agent)
    if not isinstance(agent, str):
        return os.path.abspath(text), ""
    name, _, options = text.partition(":")
    if text in BUILT_IN and Path(text, POLICY_FILE).exists():
        raise ValueError(
            f"{text!r} is both a run here and a built-in agent; write ./{text} or {text}:"
        )
    if name in BUILT_IN:
        return name, options
    name, colon, options = text.rpartition(":")
    return (name, options) if colon and "=" in options and not os.path.exists(text) else (text, "")


def _policy_file(name: str, check: bool = True) -> Path:
    path = as_path(name)
    if check and name in BUILT_IN and not path.exists():
        raise ValueError(f"{name} is no trained policy; name a run's folder, a file or champion")
    if check and not (name and os.path.exists(path)):
        raise ValueError(
            f"unknown agent {name!r}; valid choices: {', '.join(BUILT_IN)}, "
            "a run's folder, or a policy file"
        )
    return path / POLICY_FILE if path.is_dir() else path


def _read_options(name: str, text: str, defaults: dict[str, Option]) -> dict[str, Option]:
    options = dict(defaults)
    # A path may hold commas and equals signs too, as in runs/lr=0.1,seed=1/policy.safetensors.
    commas = rf",(?=\s*(?:{'|'.join(defaults)})\s*=|[^,/\\]*=[^/\\]*$|$)"
    for written in filter(None, re.split(commas, text)):
        key, _, value = (part.strip() for part in written.partition("="))
        if key not in defaults:
            valid = ", ".join(defaults) or "none"
            raise ValueError(f"unknown option {key!r} for {name}; valid choices: {valid}")
        options[key] = _read_value(f"the option {key} of {name}", value, type(defaults[key]))
    return options


def _read_value(option: str, text: str, kind: type[Option]) -> Option:
    try:
        if kind is bool:
            return {"true": True, "false": False}[text.lower()]
        return whole_number(text) if kind is int else kind(text)
    except (KeyError, ValueError, argparse.ArgumentTypeError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise ValueError(f"{option} is {wanted}, not {text!r}") from None
