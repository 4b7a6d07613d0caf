"""The table as text, for terminals and logs. All but the names in it is ASCII."""

from collections.abc import Iterable

from powergrid_jax._drawing.text import Text, from_lines, row, wrapped
from powergrid_jax.ticket_to_ride.render import words
from powergrid_jax.ticket_to_ride.render.scene import Player, Scene
from powergrid_jax.ticket_to_ride.render.words import counted


def write(scene: Scene, rule_set: str) -> Text:
    taken = scene.owners.keys() | scene.closed
    piles = (
        counted(scene.pile_size, "card"),
        counted(scene.discards_size, "discard"),
        counted(scene.ticket_pile_size, "ticket"),
    )
    lines = [
        f"{words.moment(scene)} - {words.game(scene, rule_set)}",
        words.headline(scene),
        "",
        *row("Face up", (card or "(empty)" for card in scene.face_up)),
        *row("Piles", piles),
    ]
    if scene.offer != ():
        lines += _tickets("Offer", scene, scene.offer) if scene.offer else row("Offer", ["hidden"])
    lines += _routes("Free routes", scene, sorted(set(range(len(scene.board.routes))) - taken))
    for player in scene.players:
        lines += ["", *_player(scene, player)]
    return from_lines([*lines, "", *wrapped("Rules", " ".join(words.rules(scene)))])


def _player(scene: Scene, player: Player) -> list[str]:
    score = "hidden" if player.score is None else player.score
    place = f" (place {player.place})" if player.place else ""
    lines = [f"{player.name}{place}: score {score}, {', '.join(words.holdings(player))}"]
    if player.hand is None:
        lines += row("  Hidden", words.hidden(player))
    else:
        held = zip(player.hand, scene.board.cards, strict=True)
        lines += row("  Hand", (f"{count} {card}" for count, card in held if count))
        lines += _tickets("  Open", scene, player.open_tickets or ())
        lines += _tickets("  Done", scene, player.done_tickets or ())
    return lines + _routes("  Routes", scene, player.routes)


def _routes(title: str, scene: Scene, routes: Iterable[int]) -> list[str]:
    """With their ids, by which actions name them."""
    return row(title, (f"#{route} {words.route(scene.board, route, '-')}" for route in routes))


def _tickets(title: str, scene: Scene, tickets: Iterable[int]) -> list[str]:
    return row(title, (words.ticket(scene.board, ticket, "-") for ticket in tickets))
