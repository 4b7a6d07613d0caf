"""The viewer: a saved game as one page. All is drawn here, and the page only swaps parts."""

import base64
import gzip
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from powergrid_jax.core.entries import Entry
from powergrid_jax.render import narration, table
from powergrid_jax.render.page import page
from powergrid_jax.render.scene import Scene, look
from powergrid_jax.rules.actions import Meaning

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
    changed = game.env.changed_figures
    scenes = [look(state, None, game.players, changed) for state in game.states()]
    markup: dict[str, int] = {}  # each part of a picture is stored once
    positions = [_position(scene, markup) for scene in scenes]
    meanings = dict(zip(game.env.action_names, game.env.action_meanings, strict=True))
    moves = [
        _move(scenes[index], action, scenes[index + 1], meanings, game.judgements.get(index))
        for index, action in enumerate(game.actions)
    ]
    about = table.game(scenes[0])
    data = {
        "game": about,
        "markup": list(markup),
        "positions": positions,
        "moves": moves,
        "start": move,
    }
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    title = f"{', '.join(about['players'])}: {about['title']}"
    assets = Path(__file__).parent / "assets" / "viewer"
    return page(title, assets, base64.b64encode(packed).decode())


def _position(scene: Scene, markup: dict[str, int]) -> dict[str, Any]:
    shown = table.position(scene)
    return shown | {
        "parts": [[markup.setdefault(part, len(markup)) for part in own] for own in shown["parts"]],
        "round": scene.round,
        "cities": [player.cities for player in scene.players],
        "money": [player.money for player in scene.players],
    }


def _move(
    before: Scene,
    action: str,
    after: Scene,
    meanings: dict[str, Meaning],
    judgement: "Judgement | None",
) -> dict[str, Any]:
    move = {
        "seat": before.mover,
        "action": action,
        "piece": table.piece(before, meanings[action]),
        "text": narration.report(before, meanings[action], after),
    }
    if judgement is None:
        return move
    choices = [
        {
            "text": narration.propose(before, meanings[name]),
            "probability": probability,
            "marked": name == action,
        }
        for name, probability in sorted(judgement.choices.items(), key=lambda item: -item[1])
    ]
    return move | {"choices": choices, "values": judgement.values}
