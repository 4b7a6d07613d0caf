"""The whole table as one SVG picture."""

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import MUTED
from powergrid_jax._drawing.picture import Picture, framed, heading
from powergrid_jax.ticket_to_ride.render import map as maps
from powergrid_jax.ticket_to_ride.render import panels, words
from powergrid_jax.ticket_to_ride.render.layout import lay_out
from powergrid_jax.ticket_to_ride.render.scene import Scene

_GAP, _TOP, _LINE = 8, 48, 18
_NARROWEST_MAP = 720
_BESIDE_THE_MAP = 3  # players
_USUAL_TICKETS = 4  # a player's panel grows with more


def draw(scene: Scene, rule_set: str) -> Picture:
    on_map = maps.panel(scene, max(1, _NARROWEST_MAP / lay_out(scene.board).width))
    width = round(on_map.width) + panels.WIDTH + 3 * _GAP
    drawn = [
        heading(words.moment(scene), words.headline(scene), 2 * _GAP, width - 2 * _GAP),
        svg.at(_GAP, _TOP, *on_map.parts),
    ]
    players = [
        panels.player(scene, player, max(_USUAL_TICKETS, panels.ticket_rows(player)))
        for player in scene.players
    ]
    # Where the players would reach far below the map, the last ones stand under it.
    across = int((on_map.width + _GAP) // (panels.WIDTH + _GAP))
    beside = min(len(players), max(_BESIDE_THE_MAP, len(players) - across))
    column, y = _TOP, _TOP + round(on_map.height) + _GAP
    for panel in panels.cards(scene), *players[:beside]:
        drawn.append(svg.at(width - _GAP - panels.WIDTH, column, *panel.parts))
        column += round(panel.height) + _GAP
    for place, panel in enumerate(players[beside:]):
        drawn.append(svg.at(_GAP + place * (panels.WIDTH + _GAP), y, *panel.parts))
    y += max((round(panel.height) + _GAP for panel in players[beside:]), default=0)

    title, room = words.game(scene, rule_set), on_map.width - 2 * _GAP
    y += _LINE - _GAP
    drawn.append(svg.fitted(2 * _GAP, y, title, room, bold=True, fill=MUTED))
    for line in svg.wrapped(" ".join(words.rules(scene)), room, 13):
        y += _LINE
        drawn.append(svg.fitted(2 * _GAP, y, line, room, fill=MUTED))
    return framed(drawn, width, max(y + _LINE, column), f"{title}. {words.moment(scene)}")
