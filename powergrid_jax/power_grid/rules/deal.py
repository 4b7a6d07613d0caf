"""Chance: the deal at set-up, and a fresh deal of all that is still hidden.

Arrays here run over `rules.stack.cards`, the last of which is the Step 3 card. Orders come from
comparing every pair, because sorts and scatters are slow on a GPU.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.noise import random_bits
from powergrid_jax._xla.packed import (
    Bits,
    Bool,
    Catalogue,
    Int,
    PerSeat,
    as_int,
    total,
    union,
    when,
)
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.bureaucracy import income
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Pile, Table

_NOISE_BITS = 24  # leaves room in a word for the section
_REMOVED, _SEEN = 62, 63  # the sections of cards that are not dealt


class Deal(NamedTuple):
    """All that chance decides in a game."""

    regions: Bits
    turn_order: jax.Array  # int32[P]
    market: jax.Array  # bool[CARDS]
    ring: jax.Array  # int32[ring length]: zeros, then the pile from the top
    reshuffle: jax.Array  # int32[CARDS]: each plant's rank
    special: dict[str, Any]  # what special rules have drawn


class Known(NamedTuple):
    """What a position says of all that can be hidden."""

    money: tuple[Bool, ...]  # by seat
    order: Bool  # of the pile
    back: Bool  # of its top card
    reshuffle: Bool


class _Noise:
    """Hands out positive random numbers. One large draw is much cheaper than many small ones."""

    def __init__(self, rules: Rules, key: jax.Array, beyond_sections: int) -> None:
        parts = (*rules.stack.removed, *rules.stack.sections)
        size = beyond_sections + sum(len(part.pool) for part in parts)
        bits = random_bits(key, (size,)) >> 32 - _NOISE_BITS
        self._left = fence(jnp.maximum(bits.astype(jnp.int32), 1))

    def take(self, count: int) -> jax.Array:
        taken, self._left = self._left[:count], self._left[count:]
        assert len(taken) == count
        return taken


def deal(rules: Rules, key: jax.Array) -> Deal:
    stack, cards, plants = rules.stack, rules.stack.cards, rules.figures.plant_numbers
    noise = _Noise(rules, key, len(cards) + len(plants) * rules.printed + rules.num_players + 1)
    size, length = sum(section.size for section in stack.sections), piles.ring_length(rules)
    sections = _sort_into_sections(rules, noise, jnp.ones(len(cards), bool), size)
    places = _places(noise.take(len(cards)), sections)
    if stack.under_step3:
        places = _place_step3_card(rules, places, size)
    market = places < stack.market_size
    ranks = _places(noise.take(len(plants))) if rules.printed else jnp.zeros(len(plants), jnp.int32)
    return Deal(
        regions=_draw_regions(rules, noise.take(1)[0]),
        turn_order=_places(noise.take(rules.num_players)),
        market=_spread(market, cards, range(CARDS)),
        ring=_in_order(jnp.where(market, -1, length - size + places), cards, length),
        reshuffle=_spread(ranks, plants, range(CARDS)),
        special=_draw_special(rules, key),
    )


def lay_out_special(rules: Rules, table: Table, drawn: Mapping[str, Any]) -> Table:
    for special in rules.special:
        table = special.set_up(rules, table, drawn)
    return table


def random_ranks(key: jax.Array, count: int) -> jax.Array:
    """int32[count]: a permutation, from another stream than the rest of the deal."""
    bits = random_bits(jax.random.fold_in(key, 1), (count,)) >> 32 - _NOISE_BITS
    return _places(bits.astype(jnp.int32))


def _draw_special(rules: Rules, key: jax.Array) -> dict[str, Any]:
    return {name: x for special in rules.special for name, x in special.draw(rules, key).items()}


def redeal(rules: Rules, key: jax.Array, table: Table) -> Table:
    """Draws again what the mover cannot see. The result depends only on what they can."""
    noise = _noise_to_redeal(rules, key)
    if rules.hidden_money:
        guesses = _guess_money(rules, noise.take(rules.num_players), table)
        table = table._replace(money=guesses.set(table.mover, table.money[table.mover]))
    pile = _shuffle(rules, noise, table.market.pile, keeps_back=True)
    table = table._replace(market=table.market._replace(pile=pile))
    return lay_out_special(rules, table, _draw_special(rules, key)) if rules.draft else table


def complete(rules: Rules, key: jax.Array, table: Table, known: Known) -> Table:
    """Draws what a position leaves open. Unknown money is at least what `table` has for it."""
    noise, given = _noise_to_redeal(rules, key), table.market.pile
    if rules.hidden_money:
        guesses = _guess_money(rules, noise.take(rules.num_players), table)
        money = (
            when(is_known, least, jnp.maximum(guess, least))
            for is_known, least, guess in zip(known.money, table.money, guesses, strict=True)
        )
        table = table._replace(money=PerSeat(tuple(money)))
    drawn = _shuffle(rules, noise, given, keeps_back=known.back)
    pile = given._replace(
        ring=when(known.order, given.ring, drawn.ring),
        under=when(known.order, given.under, drawn.under),
        reshuffle=when(known.reshuffle, given.reshuffle, drawn.reshuffle),
    )
    table = table._replace(market=table.market._replace(pile=pile))
    return lay_out_special(rules, table, _draw_special(rules, key))


def _noise_to_redeal(rules: Rules, key: jax.Array) -> _Noise:
    cards, plants = rules.stack.cards, rules.figures.plant_numbers
    return _Noise(rules, key, 2 * len(cards) + 2 * len(plants) + rules.num_players)


def _shuffle(rules: Rules, noise: _Noise, pile: Pile, keeps_back: Bool) -> Pile:
    """Deals the unseen cards afresh, and draws a new order for the shuffle of Step 3."""
    cards, plants = rules.stack.cards, rules.figures.plant_numbers
    # The unseen cards of the pile always fill the last slots of the ring.
    unseen, ring = pile.unseen.unpack()[np.array(cards)], pile.ring.unpack()
    hidden = (unseen[None] & (ring[:, None] == np.array([cards]))).any(axis=1)
    size = hidden.sum(dtype=jnp.int32)
    # The stack counts the Step 3 card as its last, so also when plants have outlasted it.
    stacked = size + as_int(~unseen[-1]) if rules.stack.under_step3 else size
    sections = _sort_into_sections(rules, noise, unseen, stacked)
    order, reshuffle = noise.take(len(cards)), noise.take(len(plants))
    if rules.figures.low_backs:
        next_up = unseen & (sections == sections.min()) & pile.unseen.has(piles.top_card(pile))
        if rules.stack.under_step3:
            next_up &= pile.size > 0
        order = _keep_back(rules, pile, noise, order, cards, next_up & keeps_back)

    places = _places(order, sections)
    places = jnp.where(unseen[-1], _place_step3_card(rules, places, size), places)
    slots = jnp.where(unseen, len(ring) - size + places, -1)
    dealt, under = _in_order(slots, cards, len(ring)), pile.under
    if buried := rules.stack.under_step3:
        # These plants leave the pile in any order, so their slots are all filled afresh.
        hidden |= np.arange(len(ring)) >= len(ring) - buried
        under = union([under - pile.unseen, *(Bits.single(c, CARDS) for c in dealt[-buried:])])
        under = under.remove(NO_PLANT)
    if rules.figures.low_backs:
        next_up = under.unpack()[np.array(plants)] & (pile.size == 0)
        reshuffle = _keep_back(rules, pile, noise, reshuffle, plants, next_up & keeps_back)
    pile = pile._replace(ring=piles.pack_ring(jnp.where(hidden, dealt, ring)), under=under)
    if pile.reshuffle:
        ranks = _spread(_places(reshuffle), plants, range(CARDS))
        pile = pile._replace(reshuffle=piles.pack_ranks(ranks))
    return pile


def _places(noise: jax.Array, sections: Int = 0) -> jax.Array:
    """The place of each entry when sorted by section, then by noise, then by index."""
    keys, indices = fence(sections << _NOISE_BITS | noise), np.arange(len(noise))
    ahead = total(as_int(keys[i] < keys + as_int(i < indices)) for i in indices)
    return fence(jnp.asarray(ahead))


def _in_order(slots: jax.Array, cards: Sequence[int], length: int) -> jax.Array:
    """int32[length]: the card that has each slot, or 0."""
    slots, every_slot = fence(slots), np.arange(length, dtype=np.int32)
    ordered = total(as_int(slots[i] == every_slot) * card for i, card in enumerate(cards))
    return fence(jnp.asarray(ordered))


def _spread(values: jax.Array, cards: Sequence[int], over: Sequence[int]) -> jax.Array:
    """From one value for each of `cards` to one for each of `over`, with zeros for the others."""
    sources = np.array([cards.index(card) if card in cards else 0 for card in over])
    return jnp.where(np.isin(over, cards), values[sources], jnp.zeros((), values.dtype))


def _sort_into_sections(rules: Rules, noise: _Noise, unseen: jax.Array, size: Int) -> jax.Array:
    """The section of each card, when the last `size` cards of the stack are yet to be drawn."""
    stack, cards = rules.stack, rules.stack.cards
    sections, free = jnp.full(len(cards), _REMOVED, jnp.int32), unseen

    def choose(pool: Sequence[int], count: Int) -> jax.Array:
        available = free[np.searchsorted(cards, pool)]
        places = _places(noise.take(len(pool)), as_int(~available))
        return _spread(available & (places < count), pool, cards)

    for part in stack.removed:
        free &= ~choose(part.pool, part.size)
    below = sum(section.size for section in stack.sections)
    for index, section in enumerate(stack.sections):
        below -= section.size
        chosen = unseen & np.isin(cards, section.cards)
        if section.size > len(section.cards):
            left = jnp.clip(size - below, 0, section.size)
            chosen |= choose(section.pool, fence(left - chosen.sum()))
            free &= ~chosen
        sections = jnp.where(chosen, index, sections)
    return jnp.where(unseen, sections, _SEEN)


def _place_step3_card(rules: Rules, places: jax.Array, size: Int) -> jax.Array:
    """Above any plants under it, also in a pile that a user made longer or shorter than usual."""
    old = places[-1]
    last = size - (1 + rules.stack.under_step3)
    new = last if rules.stack.step3_is_last else jnp.minimum(old, last)
    others = places[:-1] - (places[:-1] > old)
    return jnp.append(others + (others >= new), new)


def _keep_back(
    rules: Rules,
    pile: Pile,
    noise: _Noise,
    order: jax.Array,
    cards: Sequence[int],
    next_up: jax.Array,
) -> jax.Array:
    """`order`, led by one of the cards that can be next and whose back is like the top card's."""
    highest_low = rules.figures.highest_low_plant
    same_back = (np.array(cards) <= highest_low) == (piles.top_card(pile) <= highest_low)
    chosen = jnp.argmax(jnp.where(next_up & same_back, noise.take(len(cards)), 0))
    return jnp.where(next_up & same_back & (chosen == np.arange(len(cards))), 0, order)


def _draw_regions(rules: Rules, noise: Int) -> Bits:
    size = len(rules.board.regions)
    if rules.draft:
        return Bits.of((), size)
    limits = np.round(np.cumsum(rules.region_chances[:-1]) * (1 << _NOISE_BITS)).astype(np.int32)
    drawn = (noise >= limits).sum(dtype=jnp.int32)
    return Catalogue([Bits.of(regions, size) for regions in rules.region_sets])[drawn]


def _guess_money(rules: Rules, noise: jax.Array, table: Table) -> PerSeat[Int]:
    """A seat's standing bid, plus up to the starting money and its best income."""
    figures, guesses = rules.figures, []
    for seat in rules.seats:
        spread = figures.start_money + income(rules, table.num_cities[seat])
        promised = when(table.auction.leader == seat, table.auction.bid, 0)
        guess = promised + noise[seat] % (spread + 1)
        guesses.append(jnp.minimum(guess, figures.money_cap) if figures.money_cap else guess)
    return PerSeat(tuple(guesses))
