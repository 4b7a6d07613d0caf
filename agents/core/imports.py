"""A user's code, named as `module:name`. Only a name that the user typed is ever imported."""

import functools
import importlib
import re
from typing import Any

PATTERN = r"[^\W\d][\w.]*:[^\W\d][\w.]*"


def imported(name: str) -> Any:
    """An error inside the module reaches the caller as itself."""
    if not re.fullmatch(PATTERN, name):
        raise ValueError(f"expected module:name, not {name!r}")
    path, _, attribute = name.partition(":")
    try:
        module = importlib.import_module(path)
    except ModuleNotFoundError as error:
        if not f"{path}.".startswith(f"{error.name}."):
            raise
        raise ValueError(
            f"{name}: there is no module {path!r} here or on PYTHONPATH (leave out any .py)"
        ) from None
    try:
        return functools.reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise ValueError(f"{name}: the module {path!r} has no {attribute!r}") from None


def qualified_name(thing: Any) -> str:
    """Of a class or function, or else of its class."""
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}:{named.__qualname__}"
