"""Writes SVG. All text and all attributes pass through `escape`, so a name is never markup."""

import functools
import html
import re
import unicodedata

from powergrid_jax._io.entries import printable

FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
# Of the font size. Other capitals take 0.7, and other characters 0.56.
_WIDTHS = {"ijl'|": 0.23, "ftI .,:;/!": 0.28, "r-()": 0.34, "cksvxyzJ": 0.5, "w": 0.72, "mMW": 0.86}
_BOLDER = 1.07

Value = str | float | None


def escape(words: str) -> str:
    return html.escape(printable(words))


def element(tag: str, *children: str, **attributes: Value) -> str:
    """`children` are markup. `stroke_width` becomes `stroke-width`, and None is left out."""
    written = "".join(
        f' {name.replace("_", "-")}="{_attribute(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{written}>{''.join(children)}</{tag}>" if children else f"<{tag}{written}/>"


def _attribute(value: str | float) -> str:
    return escape(value) if isinstance(value, str) else f"{round(value, 2):g}"


def group(*children: str, **attributes: Value) -> str:
    return element("g", *children, **attributes)


def at(x: float, y: float, *children: str, scale: float = 1, **attributes: Value) -> str:
    transform = f"translate({x:.1f} {y:.1f})" + (f" scale({scale:.3f})" if scale != 1 else "")
    return group(*children, transform=transform, **attributes)


def rect(x: float, y: float, width: float, height: float, **attributes: Value) -> str:
    return element("rect", x=x, y=y, width=width, height=height, **attributes)


def tooltip(words: str) -> str:
    return element("title", escape(words))


def text(
    x: float,
    y: float,
    words: object,
    size: float = 13,
    *,
    anchor: str | None = None,
    bold: bool = False,
    fill: str | None = None,
    length: float | None = None,
) -> str:
    """`y` is the middle of the line. A `length` holds whatever font the reader has."""
    return element(
        "text",
        escape(str(words)),
        x=x,
        y=y + 0.35 * size,
        font_size=size,
        text_anchor=anchor,
        font_weight="bold" if bold else None,
        fill=fill,
        textLength=length,
        lengthAdjust="spacingAndGlyphs" if length else None,
    )


def fitted(
    x: float,
    y: float,
    words: str,
    room: float,
    size: float = 13,
    *,
    anchor: str | None = None,
    bold: bool = False,
    fill: str | None = None,
) -> str:
    """Text that is cut short where it would take more than `room`."""
    words = shortened(words, room, size, bold)
    length = width(words, size, bold)
    return text(x, y, words, size, anchor=anchor, bold=bold, fill=fill, length=length)


@functools.lru_cache(maxsize=4096)
def width(words: str, size: float, bold: bool = False) -> float:
    """An estimate, for a font like Helvetica."""
    letters = unicodedata.normalize("NFD", words)
    return size * (_BOLDER if bold else 1) * sum(map(_letter_width, letters))


def _letter_width(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF" or letter == "…":
        return 1
    usual = 0.7 if letter.isupper() else 0.56
    return next((width for letters, width in _WIDTHS.items() if letter in letters), usual)


def wrapped(words: str, room: float, size: float) -> list[str]:
    first, *others = words.split(" ")
    lines = [first]
    for word in others:
        if width(longer := f"{lines[-1]} {word}", size) <= room:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def ways_to_write(name: str, room: float, size: float) -> list[tuple[str, ...]]:
    """On one line, and on two of about equal length. The last is the narrowest, and may be cut."""
    breaks = [gap.end() for gap in re.finditer(r"[ /-](?=.)", name)]
    ways = [(name,), *((name[:end].rstrip(), name[end:].lstrip()) for end in breaks)]
    best = min(ways, key=lambda lines: max(width(line, size) for line in lines))
    narrowest = tuple(shortened(line, room, size) for line in best)
    return [(name,), narrowest] if len(best) > 1 and width(name, size) <= room else [narrowest]


def shortened(words: str, room: float, size: float, bold: bool = False) -> str:
    kept = words
    while len(kept) > 1 and width(words, size, bold) > room:
        kept = kept[:-1].rstrip()
        words = kept + "…"
    return words
