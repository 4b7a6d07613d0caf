"""What a seat sees, as numbers. Seats count from the observer, who is seat 0."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from powergrid_jax._xla.fences import fence, fenced
from powergrid_jax._xla.packed import Bits, Int, lookup, total, union, when
from powergrid_jax.ticket_to_ride import routes, scoring, tickets
from powergrid_jax.ticket_to_ride.board import ROW
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import PHASES, Table

_USUAL_TICKETS = 4  # of one seat


class Part(NamedTuple):
    names: Sequence[str]
    values: jax.Array


@jax.jit(static_argnums=(0, 1))
def observe(name: str, rules: Rules, table: Table, seat: Int) -> jax.Array:
    @fenced
    def parts(table: Table, seat: jax.Array) -> list[jax.Array]:
        return [
            p.values.astype(jnp.float32).ravel() for p in OBSERVATIONS[name](rules, table, seat)
        ]

    return jnp.concatenate(fence(parts(table, jnp.clip(seat, 0, rules.num_players - 1))))


def feature_names(name: str, rules: Rules, shapes: Table) -> tuple[str, ...]:
    names: list[str] = []

    def collect(table: Table) -> None:
        for part in OBSERVATIONS[name](rules, table, jnp.int32(0)):
            assert len(part.names) == part.values.size
            names.extend(part.names)

    jax.eval_shape(collect, shapes)
    return tuple(names)


def _paper(rules: Rules, table: Table, seat: Int) -> list[Part]:
    """The six parts of the paper's section III-A, as codes."""
    seats = [_seat_from(rules, seat, after) for after in rules.seats]
    cars = [table.cars[other] for other in seats]
    return [
        Part(_numbered("route_{}", len(rules.board.routes)), routes.owners(table, seats)),
        Part(_numbered("seat_{}/cars", rules.num_players), jnp.stack(cars)),
        Part(_numbered("face_up_{}", ROW), table.cards.face_up.unpack()),
        Part([f"hand/{card}" for card in rules.board.cards], table.hands[seat].unpack()),
        Part(_numbered("ticket_{}", rules.num_tickets), lookup(table.held, seat) > 0),
        Part(_numbered("offer_{}", rules.options.tickets_dealt), _offer(table, seat)),
    ]


def paper_choices(rules: Rules) -> tuple[int, ...]:
    """How many values each number of the paper's observation can take."""
    board = rules.board
    return (
        *[rules.num_players + 1] * len(board.routes),
        *[board.cars + 1] * rules.num_players,
        *[rules.no_card + 1] * ROW,
        *[count + 1 for count in board.deck],
        *[2] * rules.num_tickets,
        *[rules.num_tickets + 1] * rules.options.tickets_dealt,
    )


def _full(rules: Rules, table: Table, seat: Int) -> list[Part]:
    """All from 0 to 1, with room for the board's most players."""
    board, options = rules.board, rules.options
    each_route = _numbered("route_{}", len(board.routes))
    each_ticket = _numbered("ticket_{}", rules.num_tickets)
    slots, places = _numbered("face_up_{}", ROW), _numbered("offer_{}", options.tickets_dealt)
    seats, counts = _numbered("seat_{}", board.max_players), range(1, rules.longest_route + 1)

    hand, row = table.hands[seat].unpack(), table.cards.face_up.unpack()
    held = lookup(table.held, seat).astype(jnp.float32)
    held = _squash(held, 1) if options.endless_piles else held
    joined = lookup(routes.joined_tickets(rules, table), seat)
    offer, nothing = _offer(table, seat), Bits.of((), len(board.routes))
    owned = [table.routes[_seat_from(rules, seat, after)] for after in rules.seats]
    owned += [nothing] * (board.max_players - rules.num_players)
    return [
        _scalars(_table_features(rules, table, seat) | _seat_features(rules, table, seat)),
        Part(_crossed(slots, board.cards), row[:, None] == _from(0, len(board.cards))[None, :]),
        Part(_crossed(["hand"], board.cards), _squash(hand, rules.longest_route)),
        Part(
            _crossed([f"hand/at_least_{count}" for count in counts], board.cards),
            hand[None, :] >= _from(1, len(counts))[:, None],
        ),
        Part(
            _crossed(["discards"], board.cards),
            _squash(table.cards.discards.unpack(), rules.longest_route),
        ),
        *(
            Part(_crossed([name], each_route), bits.unpack(jnp.float32))
            for name, bits in zip(
                [*seats, "free"], [*owned, routes.free_routes(rules, table, seat)], strict=True
            )
        ),
        Part(_crossed(["open"], each_ticket), jnp.where(joined, 0, held)),
        Part(_crossed(["done"], each_ticket), jnp.where(joined, held, 0)),
        Part(_crossed(["joined"], each_ticket), joined),
        Part(_crossed(places, each_ticket), offer[:, None] == _from(1, len(each_ticket))[None, :]),
    ]


def _table_features(rules: Rules, table: Table, seat: Int) -> dict[str, ArrayLike]:
    board, turns_left = rules.board, table.last_turn - table.turn
    score = lookup(scoring.without_bonus(rules, table), seat)
    return {f"phase/{name}": table.phase == phase for phase, name in enumerate(PHASES)} | {
        "turn": _squash(table.turn, board.cars),
        "turns_left": _squash(turns_left, rules.num_players),
        "last_round": union(cars <= rules.options.end_cars for cars in table.cars),
        "pile_size": _squash(total(table.cards.pile), sum(board.deck) / 2),
        "ticket_pile_size": _squash(tickets.pile_size(table.tickets), rules.num_tickets / 2),
        "score": 0.5 + 0.5 * score / (jnp.abs(score) + board.cars),
    }


def _seat_features(rules: Rules, table: Table, observer: Int) -> dict[str, ArrayLike]:
    board, features = rules.board, dict[str, ArrayLike]()
    num_tickets = table.held.sum(axis=1, dtype=jnp.int32)
    for after in range(board.max_players):
        seat = _seat_from(rules, observer, after % rules.num_players)
        known: dict[str, ArrayLike] = {
            "plays": 1,
            "to_move": table.mover == seat,
            "starts": seat == 0,
            "cars": table.cars[seat] / board.cars,
            "route_points": _squash(table.route_points[seat], board.cars),
            "hand_size": _squash(total(table.hands[seat]), 2 * rules.longest_route),
            "tickets": _squash(lookup(num_tickets, seat), _USUAL_TICKETS),
        }
        for name, value in known.items():
            features[f"seat_{after}/{name}"] = value if after < rules.num_players else 0
    return features


def _offer(table: Table, seat: Int) -> jax.Array:
    return jnp.stack([when(table.mover == seat, ticket, 0) for ticket in table.tickets.offer])


def _seat_from(rules: Rules, seat: Int, after: int) -> Int:
    return seat + after - when(seat + after >= rules.num_players, rules.num_players, 0)


def _squash(amount: Int, usual: float) -> jax.Array:
    """Keeps an amount without a limit below 1. The usual one gives a half."""
    amount = jnp.asarray(amount, jnp.float32)
    return amount / (amount + usual)


def _scalars(features: dict[str, ArrayLike]) -> Part:
    return Part(list(features), jnp.stack([jnp.asarray(v, jnp.float32) for v in features.values()]))


def _from(first: int, count: int) -> np.ndarray:
    return np.arange(first, first + count, dtype=np.int32)


def _numbered(form: str, count: int) -> list[str]:
    return [form.format(number) for number in range(count)]


def _crossed(rows: Sequence[str], columns: Sequence[str]) -> list[str]:
    return [f"{row}/{column}" for row in rows for column in columns]


OBSERVATIONS: dict[str, Callable[[Rules, Table, Int], list[Part]]] = {
    "full": _full,
    "paper": _paper,
}
