"""The map that each entrant wants in each heat: from the organiser, or drawn."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from powergrid_jax._io.entries import Entry, fold, shown
from powergrid_jax._io.files import as_path, read_text

from .rules import HEATS, MAPS

Given: TypeAlias = str | os.PathLike[str] | Mapping[str, str | Sequence[str | None] | None] | None
Choices: TypeAlias = list[list[str | None]]  # by heat, then by entrant; None for no choice

DRAWN = "random"
_MAX_BYTES = 4 << 20
_SEPARATORS = ",;\t|"
_NAME_COLUMNS = ("entrant", "agent", "player", "name")
_HEAT_COLUMNS = tuple(f"heat{number}" for number in range(1, HEATS + 1))
_NUMBERS = ("1 1st first one i", "2 2nd second two ii", "3 3rd third three iii")
_HEAT_SPELLINGS = {
    spelling: column
    for column, numbers in zip(_HEAT_COLUMNS, _NUMBERS, strict=True)
    for number in numbers.split()
    for spelling in (f"heat{number}", f"{number}heat")
}
_ALL_HEATS = "map"
_HEADER = "entrant,heat 1,heat 2,heat 3"

_Wish: TypeAlias = tuple[Entry, list[Entry]]  # a name, and its map for each heat


def choices_of(given: Given, names: Sequence[str], agents: Sequence[str], seed: int) -> Choices:
    """`names` and `agents` are by entrant. An agent's name stands for all its entrants."""
    if isinstance(given, str) and fold(given) == DRAWN:
        return _draw(len(names), seed)
    if isinstance(given, str | os.PathLike):
        return _by_entrant(list(_read_file(as_path(given), [*names, *agents])), names, agents)
    if not isinstance(given, Mapping | None):
        raise ValueError(f'`choices` must be "{DRAWN}", a file or a dict, not {shown(given)}')
    return _by_entrant(list(_read_dict(given or {})), names, agents)


def checked(kept: Entry, entrants: int) -> Choices:
    """Those that a folder has kept."""
    heats = kept.items(HEATS, HEATS)
    return [[_map(choice) for choice in heat.items(entrants, entrants)] for heat in heats]


def _draw(entrants: int, seed: int) -> Choices:
    """One entrant in five brings a map, and all choose among those.

    Spread over every map, a small field would hardly ever have five who agree.
    """
    chance, count = np.random.default_rng([seed, 1]), min(entrants // 5, len(MAPS))
    brought = [chance.choice(MAPS, count, replace=False) for _ in range(HEATS)]
    return [chance.choice(maps, entrants).tolist() for maps in brought]


def _by_entrant(wishes: Sequence[_Wish], names: Sequence[str], agents: Sequence[str]) -> Choices:
    known = list(dict.fromkeys([*agents, *names]))
    by_spelling: dict[str, list[str]] = {}
    for name in known:
        by_spelling.setdefault(_without_spaces(name), []).append(name)

    maps: dict[str, list[str | None]] = {}
    for who, wish in wishes:
        alike = by_spelling.get(_without_spaces(str(who.value)), [])
        name = alike[0] if len(alike) == 1 else who.choice("entrant", known)
        if name in maps:
            hint = f"; name each copy, as in '{name} #2'" if f"{name} #2" in known else ""
            who.fail(f"{name} is listed twice{hint}")
        maps[name] = list(map(_map, wish))
    none: list[str | None] = [None] * HEATS
    own = [
        maps.get(name) or maps.get(agent, none) for name, agent in zip(names, agents, strict=True)
    ]
    return [list(heat) for heat in zip(*own, strict=True)]


def _without_spaces(name: str) -> str:
    return fold(name).replace(" ", "")


def _map(choice: Entry) -> str | None:
    if not isinstance(choice.value, str):
        return None if choice.value is None else choice.choice("map", MAPS)
    if (name := _spelt_as_a_map(choice.value)) in MAPS:
        return name
    return choice.choice("map", MAPS) if fold(choice.value) else None


def _spelt_as_a_map(text: str) -> str:
    """Also from the way that the WBC's rules spell it, such as "Spain and Portugal"."""
    words = [word for word in re.findall(r"[^\W_]+", fold(text)) if word not in ("and", "the")]
    return "-".join(words).replace("indian-subcontinent", "india")


def _read_dict(given: Mapping[str, object]) -> Iterator[_Wish]:
    for name, wish in given.items():
        maps = Entry(wish, "choices", str(name))
        for_all = isinstance(wish, str | None)
        yield Entry(name, "choices"), [maps] * HEATS if for_all else maps.items(HEATS, HEATS)


def _read_file(path: Path, entrants: Sequence[str]) -> Iterator[_Wish]:
    header, rows = _header_and_rows(path)
    name = next(header.index(title) for title in _NAME_COLUMNS if title in header)
    by_heat = [title if title in header else _ALL_HEATS for title in _HEAT_COLUMNS]
    lacks_a_heat = not set(by_heat) <= set(header)
    known = set(map(_without_spaces, entrants))
    for line, row in rows:
        if _is_comment(row, header, known):
            continue
        cells = [Entry(cell.strip(), str(path), f"line {line}") for cell in row]
        cells += [Entry("", str(path), f"line {line}")] * (len(header) - len(cells))
        for place, cell in enumerate(cells):
            if cell.value and not any(header[place : place + 1]):
                cell.fail(f"{shown(cell.value)} is in no column; a name with a comma needs quotes")
            is_unread = cell.value and header[place] not in (*_NAME_COLUMNS, *by_heat)
            if is_unread and lacks_a_heat and _spelt_as_a_map(cell.value) in MAPS:
                cell.fail(
                    f"the map {shown(cell.value)} is in a column that names no heat; "
                    f"expected '{_HEADER}'"
                )
        if _titles(row) != header:
            yield (
                cells[name],
                [cells[header.index(t)] if t in header else Entry(None) for t in by_heat],
            )


def _is_comment(row: Sequence[str], header: Sequence[str], entrants: Collection[str]) -> bool:
    """A comment begins with #. But so may a number, an entrant's name or an organiser's note."""
    if not row[0].startswith("#") or (row[0][1:].strip().isdigit() and any(row[1:])):
        return False
    named = [cell for cell, title in zip(row, header, strict=False) if title in _NAME_COLUMNS]
    hides_a_map = header[0] in (*_HEAT_COLUMNS, _ALL_HEATS)
    return hides_a_map or not any(_without_spaces(cell) in entrants for cell in named)


def _header_and_rows(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header shows which separator the file has. Anything above it is a title."""
    text = read_text(path, _MAX_BYTES)
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, row) for row in reader if fold("".join(row))]
        except csv.Error as error:
            raise ValueError(f"{path}: line {reader.line_num}: {error}") from None
        for place, (line, row) in enumerate(rows):
            header = _titles(row)
            if set(header) & set(_NAME_COLUMNS) and set(header) & {*_HEAT_COLUMNS, _ALL_HEATS}:
                _check_header(Entry(row, str(path), f"line {line}"))
                return header, rows[place + 1 :]
    raise ValueError(f"{path}: found no header, such as '{_HEADER}' or 'entrant,{_ALL_HEATS}'")


def _check_header(row: Entry) -> None:
    """Other columns are the organiser's own, but a mistyped heat would lose its choices."""
    titles = _titles(row.value)
    for title, written in zip(titles, row.value, strict=True):
        if title in (*_HEAT_COLUMNS, _ALL_HEATS):
            if titles.count(title) > 1:
                row.fail(f"the column {shown(written)} is there twice")
        elif re.search(r"heat|\d$|(first|second|third|\d..)(map|round|game|board)", title):
            row.fail(f"unknown column {shown(written)}; expected '{_HEADER}'")


def _titles(row: Sequence[str]) -> list[str]:
    titles = (re.sub(r"[\W_]", "", fold(cell)) for cell in row)
    return [_HEAT_SPELLINGS.get(title, title) for title in titles]
