"""The viewer of a saved game of Ticket to Ride."""

from pathlib import Path
from typing import Any

from powergrid_jax._drawing.picture import Panel
from powergrid_jax._drawing.viewer import checked_start, thoughts, viewer_page
from powergrid_jax.core.replay import Judgement, SavedGame
from powergrid_jax.ticket_to_ride.render import map as maps
from powergrid_jax.ticket_to_ride.render import narration, panels, words
from powergrid_jax.ticket_to_ride.render.layout import TEXT_SIZE
from powergrid_jax.ticket_to_ride.render.scene import Scene, look

_TABLE = Path(__file__).parent / "assets" / "table"
_MAP_SCALE = 11.05 / TEXT_SIZE  # a page shows no panel below its size, and no text below 11


def viewer(game: SavedGame, move: int = 0) -> str:
    start = checked_start(move, len(game.actions))
    scenes = [look(state, None, game.players_at(n)) for n, state in enumerate(game.states())]
    # A panel keeps its size through the game.
    seats = zip(*(scene.players for scene in scenes), strict=True)
    rows = [max(map(panels.ticket_rows, over_time)) for over_time in seats]
    first = scenes[0]
    about = {
        "title": words.game(first, game.env.settings["rules"]),
        "rules": words.rules(first),
        "players": [player.name for player in first.players],
        "ground": maps.ground(first.board),
        "panels": [
            {"name": panel.name, "width": panel.width, "height": panel.height}
            for panel in _panels(first, rows)
        ],
    }
    moves = [
        _move(scenes[index], action, scenes[index + 1], game.judgements.get(index))
        for index, action in enumerate(game.actions)
    ]
    return viewer_page(_TABLE, about, (_position(scene, rows) for scene in scenes), moves, start)


def _panels(scene: Scene, rows: list[int]) -> list[Panel]:
    players = (panels.player(scene, player, rows[player.seat]) for player in scene.players)
    return [maps.panel(scene, _MAP_SCALE), panels.cards(scene), *players]


def _position(scene: Scene, rows: list[int]) -> dict[str, Any]:
    return {
        "round": scene.round,
        "mover": scene.mover,
        "moment": words.moment(scene),
        "headline": words.headline(scene),
        "parts": [panel.parts for panel in _panels(scene, rows)],
        "scores": [player.score for player in scene.players],
        "cars": [player.cars for player in scene.players],
        "standings": [
            {
                "place": player.place,
                "seat": player.seat,
                "score": player.score,
                "tickets": f"{len(player.done_tickets or ())} of {player.num_tickets}",
            }
            for player in scene.standings
        ],
    }


def _move(before: Scene, action: str, after: Scene, judgement: Judgement | None) -> dict[str, Any]:
    meanings = before.rules.action_meanings
    route = meanings[action].route
    move = {
        "seat": before.mover,
        "action": action,
        "piece": None if route is None else ("route", route),
        "text": narration.report(before, meanings[action], after),
    }
    return move | thoughts(
        judgement, action, lambda name: narration.propose(before, meanings[name])
    )
