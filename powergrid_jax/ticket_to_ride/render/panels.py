"""Draws what lies beside the map: the face-up cards, the offer, and each player's holdings."""

import functools
from collections import Counter

from powergrid_jax._drawing import svg
from powergrid_jax._drawing.colours import FAINT, INK, MUTED, RULE, SEAT_COLOURS, WHITE
from powergrid_jax._drawing.picture import Panel
from powergrid_jax.ticket_to_ride.board import ROW, Board
from powergrid_jax.ticket_to_ride.render import pieces, words
from powergrid_jax.ticket_to_ride.render.scene import Player, Scene
from powergrid_jax.ticket_to_ride.render.words import counted

WIDTH = 290
_PAD, _LINE, _SMALL = 10, 16, 12
_INSIDE = WIDTH - 2 * _PAD
_DONE, _MINUS = "#1d7a46", "\N{MINUS SIGN}"


def cards(scene: Scene) -> Panel:
    height = 108 + _LINE * scene.rules.options.tickets_dealt
    piles = f"pile {scene.pile_size}, discards {scene.discards_size}"
    drawn = [_box(height), _title(16, "Face up", piles)]
    paints, pitch = pieces.paints(scene.board.colors), (_INSIDE + 4) / ROW
    for slot, card in enumerate(scene.face_up):
        face = _face_up(card, paints[card], pitch - 4) if card else _empty(pitch - 4, 48)
        drawn.append(svg.at(_PAD + slot * pitch, 29, face, data_slot=slot))
    drawn.append(_title(93, "Tickets on offer", f"pile {scene.ticket_pile_size}"))
    for place, ticket in enumerate(scene.offer or ()):
        drawn.append(_ticket(scene.board, ticket, 109 + _LINE * place, _PAD, ""))
    if not scene.offer:
        drawn.append(_note(109, "hidden" if scene.offer is None else "none"))
    return Panel("cards", WIDTH, height, ["".join(drawn)])


def ticket_rows(player: Player) -> int:
    """Copies of a ticket share one."""
    return len(set(player.open_tickets or ())) + len(set(player.done_tickets or ()))


def player(scene: Scene, player: Player, rows: int) -> Panel:
    """With room for so many rows of tickets."""
    height, is_marked = 94 + _LINE * rows, player.seat == scene.mover or player.place == 1
    return Panel("player", WIDTH, height, [_holdings(scene.board, player, is_marked, height)])


@functools.lru_cache(maxsize=1024)
def _holdings(board: Board, player: Player, is_marked: bool, height: float) -> str:
    score = "score hidden" if player.score is None else counted(player.score, "point")
    score = score.replace("-", _MINUS)
    room = _INSIDE - svg.width(score, 14, bold=True) - 36
    drawn = [
        _box(height, SEAT_COLOURS[player.seat] if is_marked else RULE, 3 if is_marked else 1),
        pieces.seat_number(_PAD + 9, 18, player.seat),
        svg.fitted(_PAD + 24, 18, player.name, room, 14, bold=True),
        svg.text(WIDTH - _PAD, 18, score, 14, anchor="end", bold=player.score is not None),
        _note(38, ", ".join(words.holdings(player))),
    ]
    if player.hand is None:
        drawn.append(_note(67, f"{' and '.join(words.hidden(player))}, hidden"))
        return svg.group(*drawn, data_seat=player.seat)

    paints, pitch = pieces.paints(board.colors), min(36, (_INSIDE + 3) / len(board.cards))
    for place, (card, count) in enumerate(zip(board.cards, player.hand, strict=True)):
        held = _held(paints[card], count, pitch - 3)
        drawn.append(svg.at(_PAD + place * pitch, 49, svg.tooltip(f"{count} {card}"), held))
    y = 96
    for is_done, tickets in (False, player.open_tickets), (True, player.done_tickets):
        for ticket, copies in Counter(tickets).items():
            sign = "+" if is_done else _MINUS
            sign = f"{copies} \N{MULTIPLICATION SIGN} {sign}" if copies > 1 else sign
            drawn += [_mark(y, is_done), _ticket(board, ticket, y, _PAD + 16, sign)]
            y += _LINE
    return svg.group(*drawn, data_seat=player.seat)


def _face_up(card: str, paint: pieces.Paint, width: float) -> str:
    name = svg.fitted(width / 2, 37, card, width - 4, _SMALL, anchor="middle", fill=paint.ink)
    face = svg.rect(0, 0, width, 48, rx=5, fill=paint.fill, stroke=MUTED)
    return svg.tooltip(card) + face + pieces.symbol(width / 2, 17, paint, 1.9) + name


def _held(paint: pieces.Paint, count: int, width: float) -> str:
    if not count:
        return _empty(width, 35) + pieces.symbol(width / 2, 10, paint._replace(ink=FAINT))
    squeezed = width - 2 if svg.width(str(count), 14, bold=True) > width - 2 else None
    return (
        svg.rect(0, 0, width, 35, rx=4, fill=paint.fill, stroke=MUTED)
        + pieces.symbol(width / 2, 10, paint)
        + svg.text(
            width / 2, 25, count, 14, anchor="middle", bold=True, fill=paint.ink, length=squeezed
        )
    )


def _empty(width: float, height: float) -> str:
    return svg.rect(0, 0, width, height, rx=4, fill="none", stroke=RULE, stroke_dasharray="3 2")


def _ticket(board: Board, number: int, y: float, left: float, sign: str) -> str:
    ticket = board.tickets[number]
    points = f"{sign}{ticket.points}"
    room = WIDTH - _PAD - left - svg.width(points, _SMALL, bold=True) - 8
    return svg.group(
        svg.tooltip(words.ticket(board, number)),
        svg.fitted(left, y, words.ends(board, ticket), room, _SMALL),
        svg.text(WIDTH - _PAD, y, points, _SMALL, anchor="end", bold=True),
    )


def _mark(y: float, is_done: bool) -> str:
    """A tick, or an empty box."""
    shape, ink = ("M0 0l3.5 4L10-4", _DONE) if is_done else ("M1-4h8v8H1Z", INK)
    mark = svg.element("path", d=shape, fill="none", stroke=ink, stroke_width=2 if is_done else 1)
    return svg.at(_PAD, y, svg.tooltip("done" if is_done else "open"), mark)


def _box(height: float, edge: str = RULE, thickness: float = 1) -> str:
    size = WIDTH - thickness, height - thickness
    inset = thickness / 2
    return svg.rect(inset, inset, *size, rx=10, fill=WHITE, stroke=edge, stroke_width=thickness)


def _title(y: float, title: str, note: str) -> str:
    left = svg.text(_PAD, y, title.upper(), 11.5, bold=True, fill=MUTED)
    return left + svg.text(WIDTH - _PAD, y, note, _SMALL, anchor="end", fill=MUTED)


def _note(y: float, note: str) -> str:
    return svg.fitted(_PAD, y, note, _INSIDE, _SMALL, fill=MUTED)
