"""Moves in plain words: those that are legal, and one that was played. They hide nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator

from powergrid_jax._io.entries import joined
from powergrid_jax.ticket_to_ride.actions import Meaning
from powergrid_jax.ticket_to_ride.board import WILD
from powergrid_jax.ticket_to_ride.render import words
from powergrid_jax.ticket_to_ride.render.scene import Scene
from powergrid_jax.ticket_to_ride.render.words import counted


def propose(scene: Scene, action: Meaning) -> str:
    match action:
        case Meaning("draw_face_up", slot=int(slot)):
            return f"Take the {scene.face_up[slot]} card in slot {slot}"
        case Meaning("keep", places=tuple(places)):
            return f"Keep {_tickets(scene, _offered(scene, places))}"
        case Meaning("claim", route=int(route)):
            return f"Claim {words.route(scene.board, route)} with {_payment(scene, action)}"
    return "Draw a card from the pile" if action.kind == "draw_pile" else "Draw tickets"


def report(before: Scene, action: Meaning, after: Scene) -> str:
    assert before.mover is not None
    seat = before.mover
    sentences = [f"{before.players[seat].name} {_deed(before, action, after, seat)}"]
    sentences += _consequences(before, action, after, seat)
    if after.mover is None:
        sentences += _ending(after)
    return " ".join(f"{sentence}." for sentence in sentences)


def _deed(before: Scene, action: Meaning, after: Scene, seat: int) -> str:
    board, old, new = before.board, before.players[seat], after.players[seat]
    match action:
        case Meaning("draw_pile"):
            hands = zip(board.cards, old.hand or (), new.hand or (), strict=True)
            card = next(card for card, had, has in hands if has > had)
            return f"drew {card} from the pile"
        case Meaning("draw_face_up", slot=int(slot)):
            return f"took a face-up {before.face_up[slot]}"
        case Meaning("keep", places=tuple(places)):
            others = [place for place in range(len(before.offer or ())) if place not in places]
            left = f", but not {_tickets(before, _offered(before, others), 'or')}" if others else ""
            return f"kept {_tickets(before, _offered(before, places))}{left}"
        case Meaning("claim", route=int(route)):
            points = counted(new.route_points - old.route_points, "point")
            return (
                f"claimed {words.route(board, route)} with {_payment(before, action)}, for {points}"
            )
    return f"drew {counted(len(after.offer or ()), 'ticket')}"


def _consequences(before: Scene, action: Meaning, after: Scene, seat: int) -> Iterator[str]:
    old, new = before.players[seat], after.players[seat]
    if done := list((Counter(new.done_tickets) - Counter(old.done_tickets)).elements()):
        yield f"That completes the ticket{'s' if len(done) > 1 else ''} {_tickets(before, done)}"
    rows = enumerate(zip(before.face_up, after.face_up, strict=True))
    if any(was not in (None, now) for slot, (was, now) in rows if slot != action.slot):
        yield "Three wilds cleared the row"
    if after.is_last_round and not before.is_last_round:
        yield f"With {counted(new.cars, 'car')} left, the last round begins"
    # Beyond the mover's own, any turn that has passed was skipped. In the set-up it has none.
    for later in range(before.turn + (before.phase != "setup"), after.turn):
        yield f"{after.players[later % len(after.players)].name} cannot move, and is skipped"


def _ending(scene: Scene) -> Iterator[str]:
    if scene.turn >= scene.rules.options.max_turns:
        yield f"The limit of {counted(scene.turn, 'turn')} is reached"
    elif min(player.cars for player in scene.players) > scene.rules.options.end_cars:
        yield "Nobody can move, so the game ends"
    elif scene.rules.options.last_round:
        yield "Everybody has had their last turn, so the game ends"
    else:
        last = min(scene.players, key=lambda player: player.cars)
        yield f"{last.name} is down to {counted(last.cars, 'car')}, which ends the game"
    if longest := [player for player in scene.players if player.bonus]:
        names, (first, *_) = joined(player.name for player in longest), longest
        yield f"The longest line, of {first.longest_line}, gives {first.bonus} to {names}"
    best, *others = scene.standings
    tied = [player for player in others if player.score == best.score and player.place > 1]
    how = ""
    if tied:
        by_tickets = len(best.done_tickets or ()) > len(tied[0].done_tickets or ())
        how = f", by {'more done tickets' if by_tickets else 'the longest line'}"
    yield words.headline(scene) + how


def _offered(scene: Scene, places: Iterable[int]) -> list[int]:
    return [(scene.offer or ())[place] for place in places]


def _tickets(scene: Scene, tickets: Iterable[int], last: str = "and") -> str:
    return joined((words.ticket(scene.board, ticket) for ticket in tickets), last)


def _payment(scene: Scene, claim: Meaning) -> str:
    paid = [] if claim.color is None else [f"{claim.cards} {scene.board.colors[claim.color]}"]
    return joined([*paid, counted(claim.wilds, WILD)] if claim.wilds else paid)
