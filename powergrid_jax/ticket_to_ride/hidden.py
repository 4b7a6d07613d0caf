"""Deals again all that the player to move cannot see. Nothing that is seen changes."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence, fenced
from powergrid_jax._xla.noise import random_bits
from powergrid_jax._xla.packed import Bits, Int, PerSeat, Row, as_int, tied_to, total, when
from powergrid_jax._xla.states import as_stored
from powergrid_jax.ticket_to_ride import cards, chance, tickets
from powergrid_jax.ticket_to_ride.rules import Rules, padded
from powergrid_jax.ticket_to_ride.table import Chance, Returned, Table

_Seed = tuple[jax.Array, jax.Array]


def redeal(rules: Rules, key: jax.Array, table: Table) -> Table:
    words = fence(random_bits(key, (10,)))
    seeds = [(words[i], words[i + 1]) for i in range(0, len(words), 2)]
    table = _redeal_tickets(rules, seeds[0], seeds[1], _redeal_hands(rules, seeds[2], table))
    return table._replace(
        cards=table.cards._replace(chance=_renewed(table.cards.chance, seeds[3])),
        tickets=table.tickets._replace(chance=_renewed(table.tickets.chance, seeds[4])),
    )


def _renewed(source: Chance, seed: _Seed) -> Chance:
    """A set-up's record holds the future too."""
    return Chance(seed, source.drawn, jax.tree.map(jnp.zeros_like, source.record))


def _redeal_hands(rules: Rules, seed: _Seed, table: Table) -> Table:
    unseen = [when(table.mover == s, rules.no_cards, table.hands[s]) for s in rules.seats]
    ends = list(itertools.accumulate(total(hand) for hand in unseen))

    def deal_one(number: Int, dealt: tuple[Row, PerSeat[Row]]) -> tuple[Row, PerSeat[Row]]:
        pile, hands = dealt
        card = cards.any_of(pile, Chance(seed, number, None))
        taker = total(as_int(number >= end) for end in ends)
        hands = PerSeat(tuple(hand.add(card, taker == s) for s, hand in enumerate(hands)))
        return pile.add(card, -1), hands

    seen = PerSeat(tuple(table.hands[s] - unseen[s] for s in rules.seats))
    start = tied_to(seed[0], (table.cards.pile + total(unseen), seen))
    pile, hands = lax.fori_loop(0 * ends[-1], ends[-1], fenced(deal_one), start)
    return table._replace(cards=table.cards._replace(pile=pile), hands=hands)


def _redeal_tickets(rules: Rules, for_pile: _Seed, for_rest: _Seed, table: Table) -> Table:
    """The mover does not remember what it has given back. What is not dealt is out of the game."""
    pile, ids = table.tickets, np.arange(rules.num_tickets, dtype=np.int32)
    seats = np.arange(rules.num_players, dtype=np.int32)
    own = jnp.where(seats[:, None] == table.mover, table.held, np.uint16(0))
    seen = own.sum(axis=0, dtype=jnp.int32) + tickets.offer_counts(rules, pile.offer)
    unseen = (1 if pile.sets is None else pile.sets) - seen

    # The shuffled part of the pile never has a ticket twice.
    lots = fence(
        jnp.where(
            unseen > 0,
            chance.noise(for_pile, ids) >> 9 << 8 | ids.astype(np.uint32),
            np.uint32(1 << 31),
        )
    )
    is_shuffled = (lots[None, :] < lots[:, None]).sum(axis=1) < pile.shuffled.count()
    shuffled = Bits.pack(jnp.pad(is_shuffled, (0, padded(len(ids)) - len(ids))), len(ids))

    sizes = (table.held - own).sum(axis=1, dtype=jnp.int32)
    ends = list(itertools.accumulate(sizes[seat] for seat in rules.seats))
    count, returned = ends[-1], None
    if pile.returned is not None:
        count += pile.returned.count
        returned = Returned(jnp.zeros_like(pile.returned.ring), 0, 0)

    def deal_one(number: Int, dealt: Any) -> Any:
        left, held, returned = dealt
        before = jnp.where(ids[None, :] <= ids[:, None], left[None, :], 0).sum(axis=1)
        place = fence(chance.below(Chance(for_rest, number, None), before[-1]))
        ticket = fence((before <= place).sum(dtype=jnp.int32))
        taker = total(as_int(number >= end) for end in ends)
        held += (seats[:, None] == taker) & (ids[None, :] == ticket)
        if returned is not None:
            returned = tickets.put_under(returned, ticket, taker == rules.num_players)
        return left - (ids == ticket), held, returned

    start = tied_to(for_rest[0], jax.tree.map(as_stored, (unseen - is_shuffled, own, returned)))
    _, held, returned = lax.fori_loop(0 * count, count, deal_one, start)
    return table._replace(held=held, tickets=pile._replace(shuffled=shuffled, returned=returned))
