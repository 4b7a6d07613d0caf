"""A rule set in one of its revisions, as the layers of figures around a board's own."""

import functools
from pathlib import Path
from typing import NamedTuple

from powergrid_jax._io.entries import Entry, listing, shown
from powergrid_jax._io.files import read_toml
from powergrid_jax.power_grid.rules.layers import FIGURE_KEYS, RULE_SET_KEYS, Layer

PRINTED = ("classic", "recharged")
RULE_SETS = ("paper", *PRINTED)
NEWEST_REVISION = 2  # of the printed rules; the paper's have only one
_DATA = Path(__file__).parent / "data"


class Edition(NamedTuple):
    name: str  # of the rule set
    revision: int
    built_in: str | None  # the board's name, unless it is a user's
    has_trust: bool = False

    def around(self, changes: Layer, board: list[Layer]) -> list[Layer]:
        """All layers, the one that wins first. `changes` are those of `figures=`."""
        older: list[Layer] = []
        if self.name in PRINTED and self.revision < NEWEST_REVISION:
            file = _file(f"revision-{self.revision}").table(["figures", "boards"])
            own = file["boards"].value.get(self.built_in, {})
            older = [Entry(own).table(FIGURE_KEYS), file["figures"].table(RULE_SET_KEYS)]
        trust = [_printed()["trust"].table(FIGURE_KEYS)] if self.has_trust else []
        return [changes, *older, *board, *trust, *rule_set(self.name)]


def read_revision(entry: Entry, rules: str) -> int:
    """By default the newest."""
    valid = range(1, 1 + (NEWEST_REVISION if rules in PRINTED else 1))
    if entry.value is not None and (type(entry.value) is not int or entry.value not in valid):
        entry.fail(
            f"the {rules} rules have no revision {shown(entry.value)}; "
            f"valid choices: {listing(valid)}"
        )
    return int(entry.value or valid[-1])


@functools.cache
def rule_set(name: str) -> list[Layer]:
    """Its own layers in the newest revision. The last has what `classic` and `recharged` share."""
    if name not in PRINTED:
        return [_file("paper").table(RULE_SET_KEYS)]
    return [_printed()[name].table(RULE_SET_KEYS), _printed()]


def _printed() -> Layer:
    return _file("printed").table((*RULE_SET_KEYS, *PRINTED, "trust"))


@functools.cache
def _file(name: str) -> Entry:
    return read_toml(_DATA / f"{name}.toml")
