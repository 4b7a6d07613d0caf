"""Claiming routes, and what they join."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.packed import Int, PerSeat, lookup, union
from powergrid_jax.ticket_to_ride import cards
from powergrid_jax.ticket_to_ride.rules import Rules, padded
from powergrid_jax.ticket_to_ride.table import Table


def first_networks(rules: Rules) -> np.ndarray:
    """uint8[P, points]: two points have the same number once the seat's routes join them.

    The points are the tickets' first cities, their second ones, and all cities. So the tickets are
    checked by comparing two slices.
    """
    firsts, seconds, _ = zip(*rules.board.tickets, strict=True)
    points = np.array([*firsts, *seconds, *range(len(rules.board.cities))], np.uint8)
    return np.tile(np.pad(points, (0, padded(len(points)) - len(points))), (rules.num_players, 1))


def city_networks(rules: Rules, table: Table) -> jax.Array:
    """uint8[P, C]."""
    start = 2 * rules.num_tickets
    return table.networks[:, start : start + len(rules.board.cities)]


def joined_tickets(rules: Rules, table: Table) -> jax.Array:
    """bool[P, T]."""
    count = rules.num_tickets
    return table.networks[:, :count] == table.networks[:, count : 2 * count]


def owners(rules: Rules, table: Table) -> jax.Array:
    """int32[R]: a seat, or -1."""
    return table.owners[: len(rules.board.routes)].astype(jnp.int32) - 1


def free_routes(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """bool[R]: neither owned, nor closed to this seat."""
    owner = owners(rules, table)
    if not rules.board.twins or not rules.twin_closes_to_owner:
        return owner < 0
    if rules.twin_closes_to_others:
        return (owner < 0) & (owner[rules.twin] < 0)
    return (owner < 0) & (owner[rules.twin] != seat)


def possible_claims(rules: Rules, table: Table, seat: Int) -> jax.Array:
    """The set of the claims that this seat could make at the start of its turn."""
    hand, cars = table.hands[seat], table.cars[seat]
    lacking = [
        jnp.where(held < count, claims, 0)
        for held, by_count in zip((*hand, cars), rules.claims_needing, strict=True)
        for count, claims in by_count.items()
    ]
    return rules.all_claims & ~(table.closed[seat] | union(lacking))


def claim(rules: Rules, table: Table, action: Int) -> Table:
    """The mover pays for a route and takes it. Any other action changes nothing."""
    mover, entry = table.mover, rules.claims[action]
    (route, color, colored, wilds), (first, second, points) = entry.payment, entry.route
    spent = rules.no_cards.add(color, colored).add(rules.wild, wilds)
    ids = np.full(len(table.owners), -1, np.int32)
    ids[: len(rules.board.routes)] = range(len(rules.board.routes))
    to_owner, to_others = (lookup(claims, route) for claims in rules.claims_closed)
    closed = (
        old | jnp.where(mover == s, to_owner, to_others) for s, old in enumerate(table.closed)
    )
    return table._replace(
        cards=cards.discard(table.cards, spent),
        hands=table.hands.set(mover, table.hands[mover] - spent),
        cars=table.cars.add(mover, -colored - wilds),
        route_points=table.route_points.add(mover, points),
        owners=jnp.where(ids == route, jnp.asarray(mover + 1).astype(jnp.uint8), table.owners),
        networks=_join(rules, table.networks, mover, first, second),
        closed=PerSeat(tuple(closed)),
    )


def _join(rules: Rules, networks: jax.Array, seat: Int, first: Int, second: Int) -> jax.Array:
    old, new = (lookup(networks, seat, 2 * rules.num_tickets + city) for city in (first, second))
    is_seat = np.arange(rules.num_players, dtype=np.int32)[:, None] == seat
    return jnp.where(is_seat & (networks == old), new, networks)
