"""The draw pile."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Int, Row, largest, union, when
from powergrid_jax.power_grid.rules.plants import CARDS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Pile

_RANK_BITS = 6


def ring_length(rules: Rules) -> int:
    """Room for all the cards outside the market, and for one that goes under before a draw."""
    cards = len(rules.figures.plant_numbers) + 1
    return -(-(cards - rules.stack.market_size + 1) // 4) * 4


def pack_ring(cards: jax.Array) -> Row:
    words = jax.lax.bitcast_convert_type(cards.astype(jnp.uint8).reshape(-1, 4), jnp.int32)
    return Row(tuple(words), len(cards), 8)


def pack_ranks(ranks: jax.Array) -> tuple[Bits, ...]:
    """From each card's rank (int32[CARDS]) to `Pile.reshuffle`, highest bit first."""
    return tuple(Bits.pack(ranks >> bit & 1, CARDS) for bit in reversed(range(_RANK_BITS)))


def pack_order(plants: Sequence[int]) -> tuple[Bits, ...]:
    """The same from a list of the plants, in NumPy."""
    return tuple(
        Bits.of((plant for rank, plant in enumerate(plants) if rank >> bit & 1), CARDS)
        for bit in reversed(range(_RANK_BITS))
    )


def in_reshuffle_order(pile: Pile, plants: list[int]) -> list[int]:
    """For a pile that is not traced."""
    return sorted(plants, key=lambda plant: [bool(bit.has(plant)) for bit in pile.reshuffle])


def ring_cards(pile: Pile) -> list[int]:
    """The cards in the ring, top first, for a pile that is not traced."""
    return [int(card) for card in np.roll(list(pile.ring), -pile.top)[: pile.size]]


def buried_cards(pile: Pile) -> list[int]:
    """The unseen plants under the pile, as they were dealt, for a pile that is not traced."""
    buried = (pile.under & pile.unseen).members()
    return [int(card) for card in pile.ring if card in buried]


def top_card(pile: Pile) -> Int:
    """The next card to be drawn, or NO_PLANT."""
    return jnp.where(pile.size > 0, pile.ring[pile.top], pile.under.first_by(pile.reshuffle))


def draw(pile: Pile) -> tuple[Pile, Int]:
    card = top_card(pile)
    shorter = pile._replace(top=_wrap(pile, pile.top + 1), size=pile.size - 1)
    pile = when(pile.size > 0, shorter, pile)
    under = pile.under.remove(card) if pile.reshuffle else pile.under
    return pile._replace(unseen=pile.unseen.remove(card), under=under), card


def scrap_from_top(pile: Pile, highest: Int) -> Pile:
    """Takes off all the cards above the first that is higher than `highest`, without a loop."""
    depths = [_wrap(pile, slot + pile.ring.length - pile.top) for slot in range(pile.ring.length)]
    ring = list(zip(pile.ring, depths, strict=True))
    count = -largest(-jnp.where(card > highest, depth, pile.size) for card, depth in ring)
    count = jnp.minimum(count, pile.size)
    gone = union(Bits.single(card, CARDS).only_if(depth < count) for card, depth in ring)

    # Those under the pile go that have a lower rank than the first that stays.
    stays = pile.under - Bits.below(highest + 1, CARDS)
    first, tied = stays.first_by(pile.reshuffle), pile.under
    earlier = pile.under.only_if(~stays.any())
    for bit in pile.reshuffle:
        earlier |= (tied - bit).only_if(bit.has(first))
        tied = when(bit.has(first), tied & bit, tied - bit)
    earlier = earlier.only_if(count == pile.size)
    return pile._replace(
        top=_wrap(pile, pile.top + count),
        size=pile.size - count,
        unseen=pile.unseen - gone - earlier,
        under=pile.under - earlier,
    )


def put_under(pile: Pile, plant: Int) -> Pile:
    if pile.reshuffle:
        return pile._replace(under=pile.under.add(plant))
    ring = pile.ring.set(_wrap(pile, pile.top + pile.size), plant)
    return pile._replace(ring=ring, size=pile.size + 1)


def put_on_top(pile: Pile, plant: Int) -> Pile:
    top = _wrap(pile, pile.top + pile.ring.length - 1)
    return pile._replace(ring=pile.ring.set(top, plant), top=top, size=pile.size + 1)


def num_cards(pile: Pile) -> Int:
    return pile.size + pile.under.count()


def _wrap(pile: Pile, place: Int) -> Int:
    return jnp.where(place >= pile.ring.length, place - pile.ring.length, place)
