"""The whole table as one SVG picture."""

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import MUTED, SEA
from powergrid_jax._drawing.picture import Panel, Picture, framed, heading
from powergrid_jax.power_grid.render import layout, panels, words
from powergrid_jax.power_grid.render import map as maps
from powergrid_jax.power_grid.render.scene import Scene

_GAP, _TOP, _LINE = 8, 48, 18
WIDTH = layout.WIDTH + panels.WIDTH + 3 * _GAP
_COLUMN = layout.WIDTH + 2 * _GAP  # where the panels beside the map stand
_TALLEST_COLUMN = layout.HEIGHT + 50  # the sea grows to match it


def draw(scene: Scene) -> Picture:
    left_over: list[Panel] = []
    column, height = [], -_GAP
    for panel in panels.beside_the_map(scene):
        if left_over or height + _GAP + panel.height > _TALLEST_COLUMN:
            left_over.append(panel)
        else:
            column.append(svg.at(_COLUMN, _TOP + height + _GAP, *panel.parts))
            height += _GAP + round(panel.height)
    drawn = [heading(words.moment(scene), words.headline(scene), 2 * _GAP, WIDTH - 2 * _GAP)]
    if height > layout.HEIGHT:
        drawn.append(svg.rect(_GAP, _TOP, layout.WIDTH, height, rx=10, fill=SEA))
    height = max(height, layout.HEIGHT)
    drawn += [svg.at(_GAP, _TOP + (height - layout.HEIGHT) / 2, *maps.parts(scene)), *column]
    y = _TOP + height + _GAP

    pitch = (WIDTH - _GAP) / len(scene.players)
    for place, seat in enumerate(scene.turn_order):
        holdings = panels.player(scene, scene.players[seat], pitch - _GAP)
        drawn.append(svg.at(_GAP + place * pitch, y, holdings))
    y += panels.player_height(scene) + _GAP

    # Panels that found no room beside the map stand beside the rules in words.
    bottom: float = y
    room = WIDTH - 4 * _GAP
    for panel in left_over:
        drawn.append(svg.at(_COLUMN, bottom, *panel.parts))
        bottom, room = bottom + panel.height + _GAP, layout.WIDTH - 2 * _GAP
    y += _LINE - _GAP
    drawn.append(svg.fitted(2 * _GAP, y, words.game(scene), room, bold=True, fill=MUTED))
    for sentence in words.board_rules(scene):
        for line in svg.wrapped(sentence, room, 13):
            y += _LINE
            drawn.append(svg.fitted(2 * _GAP, y, line, room, fill=MUTED))
    return frame(drawn, max(y + _LINE, bottom), f"{words.game(scene)}. {words.moment(scene)}")


def frame(contents: list[str], height: float, about: str) -> Picture:
    return framed(contents, WIDTH, height, about)
