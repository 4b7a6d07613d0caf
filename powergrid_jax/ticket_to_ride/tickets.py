"""The tickets: their pile, an offer, and keeping some of it."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Bool, Int, Row, as_int, lookup, total, when
from powergrid_jax.ticket_to_ride import chance
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import Chance, Returned, Table, Tickets


def first_pile(rules: Rules, source: Chance) -> Tickets:
    options, returned = rules.options, None
    if options.return_tickets:
        most = rules.num_tickets + options.tickets_dealt  # a new set can come during an offer
        returned = Returned(jnp.zeros(1 << (most - 1).bit_length(), jnp.uint8), 0, 0)
    sets = 1 if options.endless_piles else None
    return Tickets(rules.all_tickets, returned, Row.of([0] * options.tickets_dealt), sets, source)


def pile_size(tickets: Tickets) -> Int:
    return tickets.shuffled.count() + (tickets.returned.count if tickets.returned else 0)


def pile_counts(rules: Rules, tickets: Tickets) -> jax.Array:
    """int32[T]."""
    counts = tickets.shuffled.unpack(jnp.int32)
    if tickets.returned is None:
        return counts
    ring, first, count = tickets.returned
    is_used = (np.arange(len(ring), dtype=np.int32) - first) % len(ring) < count
    same = ring[None, :] == np.arange(rules.num_tickets, dtype=np.uint8)[:, None]
    return counts + (same & is_used[None, :]).sum(axis=1, dtype=jnp.int32)


def offer_counts(rules: Rules, offer: Row) -> jax.Array:
    """uint16[T]."""
    numbers = np.arange(1, rules.num_tickets + 1, dtype=np.int32)
    return total((numbers == ticket).astype(jnp.uint16) for ticket in offer)


def deal_offer(rules: Rules, tickets: Tickets, wanted: Bool) -> Tickets:
    """The offer must be empty. It falls short if the pile runs out."""
    for place in range(rules.options.tickets_dealt):
        deals = wanted & (pile_size(tickets) > 0)
        tickets, ticket = _draw(rules, tickets, deals)
        tickets = tickets._replace(offer=tickets.offer.add(place, when(deals, ticket + 1, 0)))
    return tickets


def _draw(rules: Rules, tickets: Tickets, wanted: Bool) -> tuple[Tickets, Int]:
    shuffled, returned, offer, sets, source = tickets
    ticket = shuffled.nth(chance.below(source, shuffled.count()))
    ticket = chance.or_recorded(source, ticket, shuffled.has)
    if returned is not None:
        ring, first, count = returned
        comes_up = wanted & ~shuffled.any()
        ticket = when(comes_up, as_int(lookup(ring, first)), ticket)
        returned = Returned(ring, first + comes_up & len(ring) - 1, count - comes_up)
    shuffled = shuffled.remove(when(wanted, ticket, -1))
    tickets = Tickets(shuffled, returned, offer, sets, chance.count_draw(source, wanted, ticket))
    if sets is not None:
        renewed = tickets._replace(shuffled=rules.all_tickets, sets=sets + 1)
        tickets = when(pile_size(tickets) == 0, renewed, tickets)
    return tickets, ticket


def keep(rules: Rules, table: Table, places: Bits) -> Table:
    """The mover keeps these places of the offer. With none, nothing happens."""
    offer, returned = table.tickets.offer, table.tickets.returned
    kept = Row.of([when(places.has(place), ticket, 0) for place, ticket in enumerate(offer)])
    is_mover = np.arange(rules.num_players, dtype=np.int32)[:, None] == table.mover
    held = table.held + jnp.where(is_mover, offer_counts(rules, kept)[None, :], np.uint16(0))
    if returned is not None:
        for ticket in offer - kept:
            returned = put_under(returned, ticket - 1, places.any() & (ticket > 0))
    offer = when(places.any(), Row.of([0] * offer.length), offer)
    return table._replace(held=held, tickets=table.tickets._replace(offer=offer, returned=returned))


def put_under(returned: Returned, ticket: Int, wanted: Bool) -> Returned:
    ring, first, count = returned
    here = np.arange(len(ring), dtype=np.int32) == when(wanted, first + count & len(ring) - 1, -1)
    ring = jnp.where(here, jnp.asarray(ticket).astype(jnp.uint8), ring)
    return Returned(ring, first, count + wanted)
