"""The viewer: a saved game as one page. All is drawn beforehand, and the page only swaps parts."""

import base64
import gzip
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from powergrid_jax._drawing.page import ASSETS, page
from powergrid_jax._io.entries import Entry
from powergrid_jax.core.replay import Judgement

MAX_MOVES = 20_000


def checked_start(move: int, moves: int) -> int:
    """The move at which the viewer of a game of so many moves opens."""
    if moves > MAX_MOVES:
        raise ValueError(f"the viewer takes {MAX_MOVES:,} moves, and this game has {moves:,}")
    return Entry(move, "move").integer(0, moves)


def viewer_page(
    table: Path,
    game: dict[str, Any],
    positions: Iterable[dict[str, Any]],
    moves: list[dict[str, Any]],
    start: int,
    notes: dict[str, Any] | None = None,
) -> str:
    """`table` is as for `page`. assets/viewer.js says what the rest holds."""
    markup: dict[str, int] = {}  # each part of a picture is stored once

    def numbered(position: dict[str, Any]) -> dict[str, Any]:
        parts = [[markup.setdefault(p, len(markup)) for p in own] for own in position["parts"]]
        return position | {"parts": parts}

    data = {"game": game, "positions": list(map(numbered, positions)), "moves": moves}
    data |= {"notes": notes} if notes else {}
    text = json.dumps(data | {"markup": list(markup), "start": start}, separators=(",", ":"))
    packed = base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    return page(f"{', '.join(game['players'])}: {game['title']}", ASSETS / "viewer", table, packed)


def thoughts(
    judgement: Judgement | None, action: str, in_words: Callable[[str], str]
) -> dict[str, Any]:
    """What a move holds beside its own keys, if a policy played it."""
    if judgement is None:
        return {}
    choices = [
        {"text": in_words(name), "probability": probability, "marked": name == action}
        for name, probability in sorted(judgement.choices.items(), key=lambda item: -item[1])
    ]
    return {"choices": choices, "values": judgement.values}
