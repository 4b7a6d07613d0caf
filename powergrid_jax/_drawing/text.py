"""Lines of text, for terminals and logs."""

import sys
import textwrap
import unicodedata
from collections.abc import Iterable

from powergrid_jax._io.entries import printable

_COLUMNS, _INDENT = 100, 12
_TIE = "\u00a0"  # keeps an item on one line


class Text(str):
    """Text that can be printed in any encoding: a name loses what the terminal cannot show."""

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return "".join(_spelt(letter, encoding) for letter in self)


def _spelt(letter: str, encoding: str) -> str:
    """The letter, or else the same without its accent, or else a question mark."""
    bare = unicodedata.normalize("NFKD", letter)[0]
    return next((way for way in (letter, bare) if way.encode(encoding, "ignore")), "?")


def from_lines(lines: Iterable[str]) -> Text:
    return Text("\n".join(printable(line, instead="?") for line in lines))


def row(title: str, items: Iterable[str]) -> list[str]:
    return wrapped(title, ", ".join(item.replace(" ", _TIE) for item in items) or "none")


def wrapped(title: str, text: str) -> list[str]:
    lines = textwrap.wrap(
        text,
        _COLUMNS,
        initial_indent=title.ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_TIE, " ") for line in lines]
