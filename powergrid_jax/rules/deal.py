"""Chance: the deal at set-up, and a fresh deal of all that is still hidden.

Cards are held as arrays over the card numbers. Orders come from comparing every pair of cards,
because sorts and scatters are slow on a GPU.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.fences import fence
from powergrid_jax.packed import Bits, Bool, Catalogue, Int, PerSeat, when
from powergrid_jax.rules import pile as piles
from powergrid_jax.rules.bureaucracy import income
from powergrid_jax.rules.plants import CARDS, STEP3_CARD
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.table import Table

_NUMBERS = np.arange(CARDS, dtype=np.int32)
_OUT = 99  # the section of a card that is not dealt


class Deal(NamedTuple):
    """All that chance decides in a game."""

    regions: Bits
    turn_order: jax.Array  # int32[P]
    market: jax.Array  # bool[CARDS]
    ring: jax.Array  # int32[ring length]: zeros, then the pile from the top
    reshuffle: jax.Array  # int32[CARDS]: ranks


def deal(rules: Rules, key: jax.Array) -> Deal:
    stack = rules.stack
    noise = _noise(rules, key)
    seats = next(noise)
    cards = np.isin(_NUMBERS, stack.cards)
    size = sum(section.size for section in stack.sections)
    sections = _sort_into_sections(rules, noise, jnp.asarray(cards), size)
    places = _places(next(noise), stack.cards, sections)
    market = cards & (places < stack.market_size)
    slots = piles.ring_length(rules) - size + places
    return Deal(
        regions=_draw_regions(rules, seats[-1]),
        turn_order=_in_order(_places(seats, rules.seats), rules.seats, rules.num_players),
        market=market,
        ring=_in_order(jnp.where(market, -1, slots), stack.cards, piles.ring_length(rules)),
        reshuffle=_places(next(noise), rules.figures.plant_numbers),
    )


def redeal(rules: Rules, key: jax.Array, table: Table) -> Table:
    """Draws again what the mover cannot see. The result depends only on what they can."""
    stack, pile = rules.stack, table.market.pile
    noise = _noise(rules, key)
    if rules.hidden_money:
        table = table._replace(money=_guess_money(rules, next(noise), table))

    # The unseen cards always fill the last slots of the ring.
    unseen, ring = pile.unseen.unpack(), pile.ring.unpack()
    hidden = (unseen & (ring[:, None] == _NUMBERS)).any(axis=1)
    size = hidden.sum(dtype=jnp.int32)
    sections = _sort_into_sections(rules, noise, unseen, size)
    order, reshuffle = next(noise), next(noise)
    if rules.figures.low_backs:
        top, highest_low = piles.top_card(pile), rules.figures.highest_low_plant
        same_back = (highest_low >= _NUMBERS) == (top <= highest_low)
        first_section = unseen & (sections == sections.min())
        order = _lead(next(noise), order, same_back & first_section & pile.unseen.has(top))
        under = pile.under.unpack() & (pile.size == 0)
        reshuffle = _lead(next(noise), reshuffle, same_back & under)

    places = _places(order, stack.cards, sections)
    places = jnp.where(unseen[STEP3_CARD], _place_step3_card(rules, places, size), places)
    slots = jnp.where(unseen, len(ring) - size + places, -1)
    ring = jnp.where(hidden, _in_order(slots, stack.cards, len(ring)), ring)
    pile = pile._replace(ring=piles.pack_ring(ring))
    if pile.reshuffle:
        ranks = _places(reshuffle, rules.figures.plant_numbers)
        pile = pile._replace(reshuffle=piles.pack_ranks(ranks))
    return table._replace(market=table.market._replace(pile=pile))


def _noise(rules: Rules, key: jax.Array) -> Iterator[jax.Array]:
    """Rows of random positive numbers, one for each card."""
    choices = [part for part in rules.stack.removed + rules.stack.sections if part.pool]
    rows = len(choices) + (5 if rules.figures.low_backs else 3)
    bits = jax.random.bits(key, (rows, CARDS), jnp.uint32)
    return iter(fence((bits >> 2).astype(jnp.int32) + 1))


def _places(noise: jax.Array, cards: Sequence[int], sections: jax.Array | None = None) -> jax.Array:
    """int32[CARDS]: the place of each of `cards` when sorted by section, then by noise."""
    among = np.array(cards)
    keys, tie = noise[among], among[:, None] < among
    before = (keys[:, None] < keys) | (keys[:, None] == keys) & tie
    if sections is not None:
        groups = sections[among]
        before = (groups[:, None] < groups) | (groups[:, None] == groups) & before
    places = fence(before.sum(axis=0, dtype=jnp.int32))
    return jnp.where(
        np.isin(_NUMBERS, among), places[np.searchsorted(among, _NUMBERS) % len(among)], 0
    )


def _in_order(slots: jax.Array, cards: Sequence[int], length: int) -> jax.Array:
    """int32[length]: the card that has each slot, or 0."""
    among = np.array(cards, np.int32)
    there = slots[among][:, None] == np.arange(length)
    return fence(jnp.where(there, among[:, None], 0).sum(axis=0, dtype=jnp.int32))


def _sort_into_sections(
    rules: Rules, noise: Iterator[jax.Array], unseen: jax.Array, size: Int
) -> jax.Array:
    """int32[CARDS]: the section of each unseen card, when `size` cards of the stack are left."""
    stack = rules.stack
    sections = jnp.full(CARDS, _OUT, jnp.int32)
    free = unseen

    def choose(pool: Sequence[int], count: Int) -> jax.Array:
        places = _places(next(noise), pool, jnp.where(free, 0, 1))
        return free & np.isin(_NUMBERS, pool) & (places < count)

    for part in stack.removed:
        free &= ~choose(part.pool, part.size)
    below = sum(section.size for section in stack.sections)
    for index, section in enumerate(stack.sections):
        below -= section.size
        chosen = unseen & np.isin(_NUMBERS, section.cards)
        if section.size > len(section.cards):
            left = jnp.clip(size - below, 0, section.size)
            chosen |= choose(section.pool, left - chosen.sum())
            free &= ~chosen
        sections = jnp.where(chosen, index, sections)
    return jnp.where(unseen, sections, _OUT + 1)


def _place_step3_card(rules: Rules, places: jax.Array, size: Int) -> jax.Array:
    """Keeps the card in a pile that `from_setup` made longer or shorter than the usual one."""
    old = places[STEP3_CARD]
    new = size - 1 if rules.stack.step3_is_last else jnp.minimum(old, size - 1)
    others = places - (places > old)
    return jnp.where(_NUMBERS == STEP3_CARD, new, others + (others >= new))


def _lead(noise: jax.Array, order: jax.Array, candidates: Bool) -> jax.Array:
    """`order`, with one of the candidates, if there are any, moved to the front."""
    chosen = jnp.argmax(jnp.where(candidates, noise, 0))
    return jnp.where(candidates & (chosen == _NUMBERS), 0, order)


def _draw_regions(rules: Rules, noise: Int) -> Bits:
    size = len(rules.board.regions)
    if rules.draft:
        return Bits.of((), size)
    limits = (np.cumsum(rules.region_chances[:-1]) * (1 << 30)).astype(np.int32)
    drawn = (noise > limits).sum(dtype=jnp.int32)
    return Catalogue([Bits.of(regions, size) for regions in rules.region_sets])[drawn]


def _guess_money(rules: Rules, noise: jax.Array, table: Table) -> PerSeat[Int]:
    """Other seats get their standing bid, plus up to the starting money and their best income."""
    figures, guesses = rules.figures, []
    for seat, money in enumerate(table.money):
        spread = figures.start_money + income(rules, table.num_cities[seat])
        guess = when(table.auction.leader == seat, table.auction.bid, 0) + noise[seat] % (
            spread + 1
        )
        capped = jnp.minimum(guess, figures.money_cap) if figures.money_cap else guess
        guesses.append(when(table.mover == seat, money, capped))
    return PerSeat(tuple(guesses))
