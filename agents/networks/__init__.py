"""The networks behind a policy, and what each of them sees."""

from typing import Any

from ..powergrid.scoring import Scoring
from .base import Network
from .flat import Flat

_KINDS: dict[str, type[Network]] = {"scoring": Scoring, "flat": Flat}


def make_network(kind: str, **shape: Any) -> Network:
    shape["hidden"] = tuple(shape["hidden"])
    return _KINDS[kind](**shape)


def describe(network: Network) -> dict[str, Any]:
    """The arguments of `make_network`, fit for JSON."""
    kind = next(name for name, cls in _KINDS.items() if isinstance(network, cls))
    fields = ("hidden", "activation", "shared_trunk")
    return {"kind": kind} | {field: getattr(network, field) for field in fields}
