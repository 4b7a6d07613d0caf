"""Turns a name or a run's folder into an agent."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax

import powergrid_jax as pg

Agent = Callable[[jax.Array, pg.State], jax.Array]
Option = bool


class BuiltIn(NamedTuple):
    about: str
    make: Callable[..., Agent]  # takes the environment, then the options by name
    options: dict[str, Option]  # with their defaults


BUILT_IN = {
    "random": BuiltIn("picks uniformly among the legal actions", lambda env: env.random_action, {}),
}
_POLICY_OPTIONS: dict[str, Option] = {"sample": False}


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

    # Imported late: flax takes a second or two, and `random` needs none of it.
    from agents.policy import Policy

    sample = bool(_read_options(name, options, _POLICY_OPTIONS)["sample"])
    return Policy.read(_policy_file(name)).agent(env, sample=sample)


def policy_file(agent: str) -> Path | None:
    """The file behind an agent, unless it is built in."""
    name, _ = _split(agent)
    return None if name in BUILT_IN else _policy_file(name)


def _split(agent: str | os.PathLike[str]) -> tuple[str, str]:
    if not isinstance(agent, str | os.PathLike):
        raise ValueError(f"an agent is a name or a path, not {agent!r}")
    text = os.fspath(agent)
    if not isinstance(agent, str):
        return os.path.abspath(text), ""
    name, colon, options = text.rpartition(":")
    if not colon or os.path.exists(text) or ("=" not in options and name not in BUILT_IN):
        return text, ""
    return name, options


def _policy_file(name: str) -> Path:
    path = Path(name).expanduser()
    if not name or not os.path.exists(path):
        raise ValueError(
            f"unknown agent {name!r}; valid choices: {', '.join(BUILT_IN)}, "
            "a run's folder, or a policy file"
        )
    return path / "policy.safetensors" if path.is_dir() else path


def _read_options(name: str, text: str, defaults: dict[str, Option]) -> dict[str, Option]:
    options = dict(defaults)
    for written in filter(None, text.split(",")):
        key, _, value = (part.strip() for part in written.partition("="))
        if key not in defaults:
            valid = ", ".join(defaults) or "none"
            raise ValueError(f"unknown option {key!r} for {name}; valid choices: {valid}")
        if value.lower() not in ("true", "false"):
            raise ValueError(f"the option {key} of {name} is true or false, not {value!r}")
        options[key] = value.lower() == "true"
    return options
