"""The expert's weights file."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import powergrid_jax as pg
from powergrid_jax._io.files import as_path, read_text

from .expert_params import PARAMS, STAGES

FORMAT, VERSION = "powergrid-jax expert", 1
FAMILIES = ("paper", "printed")
SHIPPED = Path(__file__).with_name("expert.json")
LARGEST = 10_000  # keeps every sum of the expert finite
_MAX_BYTES = 1 << 20


def family(env: pg.Env) -> str:
    """Classic and recharged share their plants and their end, and so their weights."""
    return "paper" if env.settings["rules"] == "paper" else "printed"


def weights_for(env: pg.Env, path: str | os.PathLike[str] = "") -> np.ndarray:
    """float32[stages, params], from a weights file, or with an empty path the shipped ones."""
    return read(path)[family(env)]


def read(path: str | os.PathLike[str] = "") -> dict[str, np.ndarray]:
    """The weights of each family of rules. A bad file raises a ValueError."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"weights must be the path of a file, not {path!r}")
    file = as_path(path) if path else SHIPPED
    text = read_text(file, _MAX_BYTES)
    try:
        return _parse(json.loads(text))
    except json.JSONDecodeError as error:
        raise ValueError(f"{file}: line {error.lineno} is not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError(f"{file}: nested too deeply to be a weights file") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def encode(weights: Mapping[str, np.ndarray]) -> bytes:
    """JSON with one weight to a line, for people to read and edit."""

    def section(name: str) -> str:
        rows = zip(PARAMS, weights[name].T.astype(float).round(3).tolist(), strict=True)
        lines = ",\n".join(f'    "{param}": {json.dumps(row)}' for param, row in rows)
        return f'  "{name}": {{\n{lines}\n  }}'

    entries = [f'  "format": "{FORMAT}"', f'  "version": {VERSION}', *map(section, FAMILIES)]
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode()


def _parse(content: Any) -> dict[str, np.ndarray]:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f'not a weights file: it lacks "format": "{FORMAT}"')
    version = content.get("version")
    if type(version) is not int or version != VERSION:
        raise ValueError(f"has version {version!r}, and this release reads version {VERSION}")
    _check_keys("the file", content, ["format", "version", *FAMILIES])
    return {name: _parse_family(name, content[name]) for name in FAMILIES}


def _parse_family(name: str, content: Any) -> np.ndarray:
    _check_keys(name, content, list(PARAMS))
    for param, row in content.items():
        if not (
            isinstance(row, list)
            and len(row) == len(STAGES)
            and all(type(value) in (int, float) and abs(value) <= LARGEST for value in row)
        ):
            raise ValueError(
                f"{name}.{param} must be a list of {len(STAGES)} numbers from {-LARGEST} to "
                f"{LARGEST} ({', '.join(STAGES)}), not {json.dumps(row)[:60]}"
            )
    return np.array([content[param] for param in PARAMS], np.float32).T


def _check_keys(name: str, content: Any, keys: list[str]) -> None:
    if not isinstance(content, dict):
        raise ValueError(f"{name} must be an object with the keys {', '.join(keys)}")
    if unknown := [key for key in content if key not in keys]:
        raise ValueError(f"unknown key {unknown[0]!r} in {name}; valid choices: {', '.join(keys)}")
    if missing := [key for key in keys if key not in content]:
        raise ValueError(f"{name} lacks {', '.join(missing)}")
