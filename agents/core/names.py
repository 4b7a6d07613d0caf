"""How an agent is written: `name:option=value`, where the name may be a path or `module:name`."""

import argparse
import enum
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from powergrid_jax._io.entries import listing

from . import imports
from .cli import whole_number
from .policy import POLICY_FILE
from .spec import Option

# Folders record it. Raise it when a built-in name, such as `champion`, goes to another player.
NAMES_VERSION = 6


class Kind(enum.Enum):
    BUILT_IN = enum.auto()
    MODULE = enum.auto()
    FILE = enum.auto()


class Name(NamedTuple):
    kind: Kind
    name: str
    options: str


def split(agent: str | os.PathLike[str], built_in: Collection[str]) -> Name:
    text = os.fspath(agent)
    if not isinstance(agent, str):
        return Name(Kind.FILE, os.path.abspath(text), "")
    if text in built_in and Path(text, POLICY_FILE).exists():
        raise ValueError(
            f"{text!r} is both a run here and a built-in agent; write ./{text} or {text}:"
        )
    name, _, options = text.partition(":")
    if name in built_in:
        return Name(Kind.BUILT_IN, name, options)
    if os.path.exists(text):
        return Name(Kind.FILE, text, "")
    if found := re.fullmatch(rf"({imports.PATTERN})(?::(.*))?", text):
        return Name(Kind.MODULE, found[1], found[2] or "")
    # The options start at the last colon before an equals sign, leaving out network=module:Name.
    if found := re.fullmatch(r"(.*):([^:]*=.*)", _with_code_marked(text)):
        return Name(Kind.FILE, text[: found.end(1)], text[found.start(2) :])
    return Name(Kind.FILE, text, "")


def _with_code_marked(text: str) -> str:
    return re.sub(r"((?:network|observe)\s*=[^,:/\\]*):", r"\1.", text)


def read_options(name: str, text: str, defaults: Mapping[str, Option]) -> dict[str, Option]:
    options = dict(defaults)
    # A path may hold commas and equals signs too, as in runs/lr=0.1,seed=1/policy.safetensors.
    commas = rf",(?=\s*(?:{'|'.join(defaults)})\s*=|[^,/\\]*=[^/\\]*$|$)"
    for written in filter(None, re.split(commas, text)):
        key, _, value = (part.strip() for part in written.partition("="))
        check_option(name, key, defaults)
        options[key] = _read_value(f"the option {key} of {name}", value, type(defaults[key]))
    return options


def check_option(name: str, key: str, valid: Collection[str]) -> None:
    if key not in valid:
        raise ValueError(f"unknown option {key!r} for {name}; valid choices: {listing(valid)}")


def _read_value(option: str, text: str, kind: type[Option]) -> Option:
    try:
        if kind is bool:
            return {"true": True, "false": False}[text.lower()]
        return whole_number(text) if kind is int else kind(text)
    except (KeyError, ValueError, argparse.ArgumentTypeError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise ValueError(f"{option} is {wanted}, not {text!r}") from None
