"""The viewer of a saved game of Power Grid."""

from typing import Any

from powergrid_jax._drawing.viewer import checked_start, thoughts, viewer_page
from powergrid_jax.core.replay import Judgement, SavedGame
from powergrid_jax.power_grid.render import narration, table
from powergrid_jax.power_grid.render.page import TABLE
from powergrid_jax.power_grid.render.scene import Scene, look
from powergrid_jax.power_grid.rules.actions import Meaning


def viewer(game: SavedGame, move: int = 0, notes: dict[str, Any] | None = None) -> str:
    """`notes` are on some of the moves, as `noteList` in page.js takes them."""
    start, changed = checked_start(move, len(game.actions)), game.env.changed_figures
    scenes = [
        look(state, None, game.players_at(n), changed) for n, state in enumerate(game.states())
    ]
    meanings = dict(zip(game.env.action_names, game.env.action_meanings, strict=True))
    moves = [
        _move(scenes[index], action, scenes[index + 1], meanings, game.judgements.get(index))
        for index, action in enumerate(game.actions)
    ]
    return viewer_page(TABLE, table.game(scenes[-1]), map(_position, scenes), moves, start, notes)


def _position(scene: Scene) -> dict[str, Any]:
    return table.position(scene) | {
        "round": scene.round,
        "cities": [player.cities for player in scene.players],
        "money": [player.money for player in scene.players],
    }


def _move(
    before: Scene,
    action: str,
    after: Scene,
    meanings: dict[str, Meaning],
    judgement: Judgement | None,
) -> dict[str, Any]:
    move = {
        "seat": before.mover,
        "action": action,
        "piece": table.piece(before, meanings[action]),
        "text": narration.report(before, meanings[action], after),
    }
    return move | thoughts(
        judgement, action, lambda name: narration.propose(before, meanings[name])
    )
