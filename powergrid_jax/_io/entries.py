"""Reads values that people wrote, with errors that name the file, the entry and the choices."""

import dataclasses
import difflib
import numbers
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import jax
import numpy as np

T = TypeVar("T")

MAX_NAME_LENGTH = 80
# Letters whose mark Unicode does not treat as an accent.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "æ": "ae", "œ": "oe", "\u2019": "'"})
_MARKS = re.compile(r"[\u0300-\u036f]+")
_LATIN_ACCENTS = re.compile(r"(?<![\u0300-\U0010ffff])[\u0300-\u036f]+")
# They would steer a terminal, turn the text after them round, or fail to print or to be XML.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, instead: str = "\ufffd") -> str:
    """A user's text as it may go to a terminal, a report or a picture."""
    return _CONTROLS.sub(instead, text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def fold(name: str) -> str:
    """The form in which names are compared: without case, stray spaces or Latin letters' accents.

    In other scripts a mark can make another letter, as in Йорк.
    """
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
    kept = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
    return " ".join(_LATIN_ACCENTS.sub("", kept).split())


def _without_marks(name: str) -> str:
    return _MARKS.sub("", fold(name))


def shown(value: object) -> str:
    try:
        text = repr(value)
    except RecursionError:
        return "a value that is nested too deeply"
    return text if len(text) <= 100 else text[:97] + "..."


def plain(value: Any) -> Any:
    """A copy of checked input, in the types of JSON."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    value = _without_arrays(value)
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _without_arrays(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | np.generic | jax.Array)
    return value.tolist() if is_array and not isinstance(value, jax.core.Tracer) else value


def listing(choices: Iterable[object]) -> str:
    return ", ".join(map(str, choices)) or "none"


def joined(items: Iterable[object], last: str = "and") -> str:
    """As in "3, 4 and 5"."""
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


@dataclasses.dataclass(frozen=True)
class Entry:
    """A value, and where it was found. Each method checks it, or raises a ValueError."""

    value: Any
    source: str = ""
    path: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _without_arrays(self.value))

    def fail(self, problem: str) -> NoReturn:
        raise ValueError(": ".join(part for part in (self.source, self.path, problem) if part))

    def _expected(self, kind: str) -> NoReturn:
        self.fail(f"expected {kind}, not {shown(self.value)}")

    def _unknown(self, kind: str, name: str, choices: Collection[str]) -> NoReturn:
        # A part of a name, such as "Frankfurt", may stand for several.
        close = [choice for choice in choices if len(name) > 2 and fold(name) in fold(choice)]
        close = close if 1 < len(close) < 5 else difflib.get_close_matches(name, choices, n=1)
        hint = f" (did you mean {joined(map(repr, close), 'or')}?)" if close else ""
        self.fail(f"unknown {kind} {shown(name)}{hint}; valid choices: {listing(choices)}")

    def check_version(self, kind: str, newest: int) -> None:
        """Comes before all else, since a later format may have keys that this one lacks."""
        for key, value in self.value.items() if isinstance(self.value, Mapping) else ():
            version = Entry(value, self.source, "version")
            if fold(str(key)) == "version" and version.integer(1, 1 << 30) > newest:
                version.fail(f"{kind} format {value} needs a newer powergrid-jax than this one")

    def integer(self, lowest: int, highest: int) -> int:
        whole = isinstance(self.value, numbers.Integral) and not isinstance(self.value, bool)
        if not whole or not lowest <= self.value <= highest:
            self._expected(f"a whole number from {lowest} to {highest}")
        return int(self.value)

    def number(self, lowest: float, highest: float) -> float:
        real = isinstance(self.value, numbers.Real) and not isinstance(self.value, bool)
        if not real or not lowest <= self.value <= highest:
            self._expected(f"a number from {lowest} to {highest}")
        return float(self.value)

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            self._expected("true or false")
        return bool(self.value)

    def text(self, limit: int = MAX_NAME_LENGTH, *, controls: bool = False) -> str:
        if not isinstance(self.value, str) or not fold(self.value) or len(self.value) > limit:
            self._expected(f"a text of 1 to {limit} characters")
        text = " ".join(unicodedata.normalize("NFC", self.value).split())
        if _CONTROLS.search(text) and not controls:
            self._expected("a text without control characters")
        return text

    def texts(self, count: int) -> tuple[str, ...]:
        """Names of players. Stored games may hold any, and pictures leave controls out."""
        return tuple(item.text(controls=True) for item in self.items(count, count))

    def index(self, kind: str, names: Sequence[str]) -> int:
        """The place of this name among `names`."""
        if not isinstance(self.value, str):
            self.fail(f"unknown {kind} {shown(self.value)}; valid choices: {listing(names)}")
        if self.value in names:
            return names.index(self.value)
        for form in (fold, _without_marks):
            wanted = form(self.value)
            places = [place for place, name in enumerate(names) if form(name) == wanted]
            if len(places) == 1:
                return places[0]
        return self._unknown(kind, self.value, names)

    def choice(self, kind: str, names: Sequence[str]) -> str:
        return names[self.index(kind, names)]

    def indices(self, kind: str, names: Sequence[str]) -> tuple[int, ...]:
        """The places of a list of different names."""
        items = self.items(most=max(len(names), 1) * 2)
        return distinct(kind, items, [item.index(kind, names) for item in items])

    def items(self, least: int = 0, most: int = 1000) -> list["Entry"]:
        values = self.value
        if not isinstance(values, list | tuple):
            self._expected("a list")
        if not least <= len(values) <= most:
            wanted = least if least == most else f"{least} to {most}"
            self.fail(f"expected {wanted} entries, not {len(values)}: {shown(self.value)}")
        return [Entry(value, self.source, f"{self.path}[{i}]") for i, value in enumerate(values)]

    def table(
        self, optional: Sequence[str] = (), *, required: Sequence[str] = (), kind: str = "key"
    ) -> dict[str, "Entry"]:
        """The entries of a table, under the given spellings of its keys."""
        if not isinstance(self.value, Mapping):
            self._expected("a table of keys and values")
        found: dict[str, Entry] = {}
        for written, value in self.value.items():
            key = Entry(str(written), self.source, self.path).choice(kind, [*required, *optional])
            if key in found:
                self.fail(f"duplicate {kind} {shown(written)}")
            found[key] = Entry(value, self.source, f"{self.path}.{key}".lstrip("."))
        for key in required:
            if key not in found:
                self.fail(f"the {kind} {key!r} is missing")
        return found


def distinct(kind: str, entries: Sequence[Entry], values: Sequence[T]) -> tuple[T, ...]:
    """`values`, which were read from `entries`, after checking that no two are equal."""
    first: dict[T, Entry] = {}
    for entry, value in zip(entries, values, strict=True):
        if value in first:
            entry.fail(f"duplicate {kind} {shown(entry.value)}, also at {first[value].path}")
        first[value] = entry
    return tuple(values)
