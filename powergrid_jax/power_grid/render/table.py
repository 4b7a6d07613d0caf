"""The table as a page gets it: in panels, which the page arranges to suit its window.

No text in a panel is smaller than 11, and a page shows no panel below its size.
"""

from typing import Any

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.picture import Panel
from powergrid_jax.power_grid.render import layout, panels, words
from powergrid_jax.power_grid.render import map as maps
from powergrid_jax.power_grid.render.scene import Scene
from powergrid_jax.power_grid.rules.actions import Meaning
from powergrid_jax.power_grid.rules.special.showing import Piece


def game(scene: Scene) -> dict[str, Any]:
    """What holds for the whole game."""
    return {
        "title": words.title(scene),
        "rules": [*words.table_rules(scene), *words.board_rules(scene)],
        "players": [player.name for player in scene.players],
        "panels": [{"name": p.name, "width": p.width, "height": p.height} for p in _panels(scene)],
    }


def position(scene: Scene) -> dict[str, Any]:
    """`parts` has a list for each of the game's panels."""
    return {
        "moment": words.moment(scene),
        "headline": words.headline(scene),
        "task": scene.task,
        "parts": [panel.parts for panel in _panels(scene)],
        "standings": [
            {key: getattr(player, key) for key in ("place", "seat", "powered", "money", "cities")}
            for player in scene.standings
        ],
    }


def piece(scene: Scene, action: Meaning) -> Piece | None:
    """What a legal action is about."""
    match action:
        case Meaning("build", city=int(city)):
            return "city", city
        case Meaning("auction" | "run", plant=int(plant)):
            return "plant", plant
        case Meaning("discard", slot=int(slot)) if scene.mover is not None:
            return "plant", scene.players[scene.mover].plants[slot].number
        case Meaning("buy", fuel=int(fuel)):
            return "fuel", scene.rules.figures.fuels[fuel]
        case Meaning("pick_region", region=int(region)):
            return "region", scene.rules.board.regions[region]
    offer = scene.offer(action)
    return offer.piece if offer else None


def _panels(scene: Scene) -> list[Panel]:
    # The picture shrinks a crowded map to fit, which a page that can pan has no need to.
    enlarged = 1.01 / min(layout.lay_out(scene.rules.board).scale, 1)
    on_map = [svg.at(0, 0, part, scale=enlarged) for part in maps.parts(scene)]
    width = panels.narrowest_player(scene.rules.figures)
    holdings = (panels.player(scene, scene.players[seat], width) for seat in scene.turn_order)
    return [
        Panel("map", layout.WIDTH * enlarged, layout.HEIGHT * enlarged, on_map),
        *panels.beside_the_map(scene),
        *(Panel("player", width, panels.player_height(scene), [own]) for own in holdings),
    ]
