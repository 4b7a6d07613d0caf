"""Claiming routes, and what they join."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Int, PerSeat, lookup, total, union, when
from powergrid_jax.ticket_to_ride import cards
from powergrid_jax.ticket_to_ride.rules import Rules, padded
from powergrid_jax.ticket_to_ride.table import Table


def first_networks(rules: Rules) -> np.ndarray:
    """uint8[P * points]: two points of a seat have the same number once its routes join them.

    The points are the tickets' first cities, their second ones, and all cities. So the tickets are
    checked by comparing two slices. XLA vectorises one long row better than a row for each seat.
    """
    firsts, seconds, _ = zip(*rules.board.tickets, strict=True)
    points = np.array([*firsts, *seconds, *range(len(rules.board.cities))], np.uint8)
    return np.tile(np.pad(points, (0, padded(len(points)) - len(points))), rules.num_players)


def city_networks(rules: Rules, table: Table) -> jax.Array:
    """uint8[P, C]."""
    start, points = 2 * rules.num_tickets, table.networks.reshape(rules.num_players, -1)
    return points[:, start : start + len(rules.board.cities)]


def joined_tickets(rules: Rules, table: Table) -> jax.Array:
    """bool[P, T]."""
    count, points = rules.num_tickets, table.networks.reshape(rules.num_players, -1)
    return points[:, :count] == points[:, count : 2 * count]


def owners(table: Table, seats: Sequence[Int]) -> jax.Array:
    """int32[R]: 1 for the routes of the first of these seats, 2 for the next; 0 for nobody's."""
    return total(table.routes[seat].unpack(jnp.int32) * n for n, seat in enumerate(seats, start=1))


def free_routes(rules: Rules, table: Table, seat: Int) -> Bits:
    """Neither owned, nor closed to this seat."""
    size, owned = len(rules.board.routes), union(table.routes)
    free = Bits.of(range(size), size) - owned
    if not rules.twin_closes_to_owner:
        return free
    closing = owned if rules.twin_closes_to_others else table.routes[seat]
    return free - closing.moved(enumerate(rules.twin.tolist()), size)


def possible_claims(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """The set of the claims that this seat could make at the start of its turn."""
    claims = ~table.closed[seat]
    for held, within in zip(
        (*table.hands[seat], table.cars[seat]), rules.claims_within, strict=True
    ):
        claims &= lookup(within, jnp.minimum(held, rules.longest_route))
    return claims


def claim(rules: Rules, table: Table, action: Int) -> Table:
    """The mover pays for a route and takes it. Any other action changes nothing."""
    mover, entry = table.mover, rules.claims[action]
    (route, color, colored, wilds), (first, second, points) = entry.payment, entry.route
    spent = rules.no_cards.add(color, colored).add(rules.wild, wilds)
    owned = table.routes[mover].add(when(colored + wilds > 0, route, -1))
    to_owner, to_others = (lookup(claims, route) for claims in rules.claims_closed)
    closed = [table.closed[s] | jnp.where(mover == s, to_owner, to_others) for s in rules.seats]
    return table._replace(
        cards=cards.discard(table.cards, spent),
        hands=table.hands.set(mover, table.hands[mover] - spent),
        cars=table.cars.add(mover, -colored - wilds),
        route_points=table.route_points.add(mover, points),
        routes=table.routes.set(mover, owned),
        networks=_join(rules, table.networks, mover, first, second),
        closed=PerSeat(tuple(closed)),
    )


def _join(rules: Rules, networks: jax.Array, seat: Int, first: Int, second: Int) -> jax.Array:
    points = len(networks) // rules.num_players
    cities = seat * points + 2 * rules.num_tickets
    old, new = lookup(networks, cities + first), lookup(networks, cities + second)
    seats = np.repeat(np.arange(rules.num_players, dtype=np.uint8), points)
    return jnp.where((seats == jnp.uint8(seat)) & (networks == old), new, networks)
