"""The train cards: the pile, the discards and the face-up row."""

import functools
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.loops import seldom
from powergrid_jax._xla.packed import (
    Bits,
    Bool,
    Int,
    PerSeat,
    Row,
    as_int,
    tied_to,
    total,
    union,
    when,
)
from powergrid_jax._xla.states import as_stored
from powergrid_jax.ticket_to_ride import chance
from powergrid_jax.ticket_to_ride.board import FIRST_HAND, ROW
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import Cards, Chance

TOO_MANY_WILDS = 3
MOST_NEW_ROWS = 5  # the rulebook does not say when to give up


def deal(rules: Rules, source: Chance) -> tuple[Cards, PerSeat[Row]]:
    """The row, and then the hands."""

    @fenced
    def deal_one(number: Int, dealt: tuple[Cards, PerSeat[Row]]) -> tuple[Cards, PerSeat[Row]]:
        cards, hands = dealt
        cards, card = draw(rules, cards, True)
        cards = _lay(cards, jnp.minimum(number, ROW - 1), card, number < ROW)
        taker = (number - ROW) // FIRST_HAND
        return cards, PerSeat(tuple(h.add(card, taker == seat) for seat, h in enumerate(hands)))

    empty = Cards(rules.deck, rules.no_cards, _empty_row(rules), source)
    start = jax.tree.map(as_stored, (empty, PerSeat((rules.no_cards,) * rules.num_players)))
    count = ROW + FIRST_HAND * rules.num_players
    cards, hands = lax.fori_loop(0, count, deal_one, tied_to(source.seed[0], start))
    return _complete_row(rules, cards, True) if rules.options.three_wilds else cards, hands


def can_draw(rules: Rules, cards: Cards) -> Bool:
    """The pile is never empty while there are discards."""
    return True if rules.options.endless_piles else _has_any(cards.pile)


def draw(rules: Rules, cards: Cards, wanted: Bool) -> tuple[Cards, Int]:
    """One card from the pile. It means nothing unless it is wanted and can be drawn."""
    pile, draws = cards.pile, wanted & can_draw(rules, cards)
    if rules.options.endless_piles:
        pile = when(wanted & ~_has_any(pile), rules.deck, pile)
    card = chance.or_recorded(cards.chance, any_of(pile, cards.chance), lambda c: pile[c] > 0)
    source = chance.count_draw(cards.chance, draws, card)
    return _reshuffle(cards._replace(pile=pile.add(card, -as_int(draws)), chance=source)), card


def any_of(counts: Row, source: Chance) -> Int:
    """The kind of a card that is drawn uniformly from these."""
    *ends, size = itertools.accumulate(counts)
    place = chance.below(source, size)
    return total(as_int(place >= end) for end in ends)


def discard(cards: Cards, spent: Row) -> Cards:
    return _reshuffle(cards._replace(discards=cards.discards + spent))


def _reshuffle(cards: Cards) -> Cards:
    runs_out = ~_has_any(cards.pile)
    moved = jax.tree.map(lambda word: jnp.where(runs_out, word, 0), cards.discards)
    return cards._replace(pile=cards.pile + moved, discards=cards.discards - moved)


def take_face_up(rules: Rules, cards: Cards, slot: Int, wanted: Bool) -> tuple[Cards, Int]:
    """Leaves the slot empty."""
    slot = jnp.where(wanted, slot, 0)
    return _lay(cards, slot, rules.no_card, wanted), cards.face_up[slot]


def draw_and_turn_up(rules: Rules, cards: Cards, for_hand: Bool) -> tuple[Cards, Int]:
    """All the draws of a move: the one card for the hand, or else those that the row lacks."""
    gaps = _gaps(rules, cards)
    for_row = gaps.any() & can_draw(rules, cards)
    cards, card = draw(rules, cards, for_hand | for_row)
    return _complete_row(rules, _lay(cards, gaps.lowest(), card, for_row), for_row), card


class _Filling(NamedTuple):
    cards: Cards
    new_rows: Int  # how many more may be turned up
    goes_on: Bool


def _complete_row(rules: Rules, cards: Cards, turned_up: Bool) -> Cards:
    """Fills the empty slots as far as the cards go, and clears a row with three wilds."""
    options = rules.options
    # Only a payment can fill several slots, and its first card has been turned up.
    passes = 0 if options.endless_piles else min(ROW, rules.longest_route) - 1
    if options.three_wilds:
        passes += MOST_NEW_ROWS * ROW
    if not passes:
        return cards
    start = _filling(rules, cards, jnp.where(turned_up, MOST_NEW_ROWS, 0))
    start = tied_to(cards.chance.seed[0], jax.tree.map(as_stored, start))
    turn_up = functools.partial(_turn_up, rules)
    return seldom(passes, lambda filling: filling.goes_on, turn_up, start).cards


def _filling(rules: Rules, cards: Cards, new_rows: Int) -> _Filling:
    goes_on = _can_fill(rules, cards)
    if rules.options.three_wilds:
        wilds = total(as_int(card == rules.wild) for card in cards.face_up)
        goes_on |= (wilds >= TOO_MANY_WILDS) & (new_rows > 0)
    return _Filling(cards, new_rows, goes_on)


@jax.jit(static_argnums=0)
def _turn_up(rules: Rules, filling: _Filling) -> _Filling:
    @fenced
    def one_card(cards: Cards, new_rows: Int) -> _Filling:
        if rules.options.three_wilds:
            clears = ~_can_fill(rules, cards)
            cards, new_rows = when(clears, _clear_row(rules, cards), cards), new_rows - clears
        slot = _gaps(rules, cards).lowest()
        cards, card = draw(rules, cards, True)
        return _filling(rules, _lay(cards, slot, card, True), new_rows)

    return one_card(filling.cards, filling.new_rows)


def _clear_row(rules: Rules, cards: Cards) -> Cards:
    row = rules.no_cards
    for card in cards.face_up:
        row = row.add(card, card != rules.no_card)
    return discard(cards._replace(face_up=_empty_row(rules)), row)


def _can_fill(rules: Rules, cards: Cards) -> Bool:
    return _gaps(rules, cards).any() & can_draw(rules, cards)


def _gaps(rules: Rules, cards: Cards) -> Bits:
    return Bits.where({slot: cards.face_up[slot] == rules.no_card for slot in range(ROW)}, ROW)


def _lay(cards: Cards, slot: Int, card: Int, wanted: Bool) -> Cards:
    return cards._replace(face_up=when(wanted, cards.face_up.set(slot, card), cards.face_up))


def _empty_row(rules: Rules) -> Row:
    return Row.of([rules.no_card] * ROW, 4)


def _has_any(counts: Row) -> Bool:
    return union(counts.words) != 0
