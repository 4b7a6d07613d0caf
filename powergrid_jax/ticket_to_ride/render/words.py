"""The table in plain words. narration.py has the words for moves."""

from powergrid_jax._io.entries import joined
from powergrid_jax.ticket_to_ride.board import Board, Route, Ticket
from powergrid_jax.ticket_to_ride.render.scene import Player, Scene
from powergrid_jax.ticket_to_ride.rules import FEWEST_FOR_TWINS

DASH = "\N{EN DASH}"
_TASKS = {
    "setup": "choose the first tickets",
    "turn": "move",
    "second_card": "take a second card",
    "tickets": "choose tickets",
}


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if abs(number) == 1 else 's'}"


def game(scene: Scene, rule_set: str) -> str:
    return f"Ticket to Ride, {rule_set} rules on {scene.board.name}"


def rules(scene: Scene) -> list[str]:
    """A sentence for each option that a spectator needs to know."""
    options, board = scene.rules.options, scene.board
    lengths = sorted({route.length for route in board.routes})
    points = [board.route_points[length - 1] for length in lengths]
    ends = "everybody has one more turn" if options.last_round else "the game ends"
    sentences = [
        f"Routes of length {joined(lengths)} score {joined(points)}",
        f"Once a player is down to {counted(options.end_cars, 'car')}, {ends}",
    ]
    if options.longest_bonus:
        sentences.append(f"The longest line scores {options.longest_bonus}")
    if board.twins and len(scene.players) < FEWEST_FOR_TWINS:
        sentences.append("Only one half of a double route can be claimed")
    elif board.twins and not options.own_both_twins:
        sentences.append("Nobody may own both halves of a double route")
    if options.three_wilds:
        sentences.append("Three face-up wilds clear the row")
    if options.endless_piles:
        sentences.append("A pile that runs out is replaced by a new set")
    return [f"{sentence}." for sentence in sentences]


def moment(scene: Scene) -> str:
    if scene.phase == "setup":
        return "Set-up"
    if scene.mover is None:
        return "Game over"
    return f"Round {scene.round}" + (", last turns" if scene.is_last_round else "")


def headline(scene: Scene) -> str:
    if scene.mover is not None:
        return f"{scene.players[scene.mover].name} to {_TASKS[scene.phase]}"
    winners = [player for player in scene.players if player.place == 1]
    verb, score = "wins" if len(winners) == 1 else "share the win", winners[0].score or 0
    return f"{joined(player.name for player in winners)} {verb} with {counted(score, 'point')}"


def holdings(player: Player) -> list[str]:
    items = [counted(player.cars, "car"), f"{counted(player.route_points, 'point')} for routes"]
    if player.longest_line:
        items.append(
            f"line of {player.longest_line}" + (f" (+{player.bonus})" if player.bonus else "")
        )
    return items


def hidden(player: Player) -> list[str]:
    return [counted(player.num_cards, "card"), counted(player.num_tickets, "ticket")]


def ends(board: Board, between: Route | Ticket, dash: str = DASH) -> str:
    return f"{board.cities[between.first].name}{dash}{board.cities[between.second].name}"


def route(board: Board, number: int, dash: str = DASH) -> str:
    it = board.routes[number]
    return f"{ends(board, it, dash)} ({it.length} {it.color})"


def ticket(board: Board, number: int, dash: str = DASH) -> str:
    it = board.tickets[number]
    return f"{ends(board, it, dash)} ({it.points})"
