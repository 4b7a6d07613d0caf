"""The viewer: a saved game as one page. All is drawn here, and the page only swaps parts."""

import base64
import gzip
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from powergrid_jax.core.entries import Entry
from powergrid_jax.render import picture, words
from powergrid_jax.render.page import page
from powergrid_jax.render.scene import Scene, look

if TYPE_CHECKING:  # both need the environment, which needs this package
    from powergrid_jax.records import SavedGame
    from powergrid_jax.replay import Judgement

MAX_MOVES = 20_000


def viewer(game: "SavedGame", move: int = 0) -> str:
    """The text of an HTML file that needs nothing else. It opens after `move` moves."""
    if len(game.actions) > MAX_MOVES:
        raise ValueError(
            f"the viewer takes {MAX_MOVES:,} moves, and this game has {len(game.actions):,}"
        )
    move = Entry(move, "move").integer(0, len(game.actions))
    scenes = [look(state, players=game.players) for state in game.states()]
    markup: dict[str, int] = {}  # each part of a picture is stored once
    positions = [
        {
            "parts": [markup.setdefault(part, len(markup)) for part in picture.parts(scene)],
            "round": scene.round,
            "moment": words.moment(scene),
            "cities": [player.cities for player in scene.players],
            "money": [player.money for player in scene.players],
        }
        for scene in scenes
    ]
    moves = [
        _move(scenes[index], action, scenes[index + 1], game.judgements.get(index))
        for index, action in enumerate(game.actions)
    ]
    title, names = words.game(scenes[0]), [player.name for player in scenes[0].players]
    data = {
        "frame": picture.frame([], f"The table: {title}"),
        "markup": list(markup),
        "players": names,
        "positions": positions,
        "moves": moves,
        "start": move,
    }
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    assets = Path(__file__).parent / "assets" / "viewer"
    return page(f"{', '.join(names)}: {title}", assets, base64.b64encode(packed).decode())


def _move(
    before: Scene, action: str, after: Scene, judgement: "Judgement | None"
) -> dict[str, Any]:
    move = {"seat": before.mover, "action": action, "text": words.report(before, action, after)}
    if judgement is None:
        return move
    choices = [
        {"text": words.propose(before, name), "probability": probability, "marked": name == action}
        for name, probability in sorted(judgement.choices.items(), key=lambda item: -item[1])
    ]
    return move | {"choices": choices, "values": judgement.values}
