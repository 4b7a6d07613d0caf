"""Reads the draw pile of a position: what is known of it, with stand-ins for the hidden cards."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from powergrid_jax._io.entries import Entry, listing
from powergrid_jax._xla.packed import Bits, Row
from powergrid_jax.power_grid.positions.fields import Fields, held_back, write_cards
from powergrid_jax.power_grid.positions.setups import read_reshuffle
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Pile

_KEYS = ("size", "unseen", "on_top", "under", "top_is_low")


class Layers(NamedTuple):
    """The pile from the top. The players have seen the cards above and below the hidden ones."""

    on_top: Sequence[int]
    hidden: Sequence[int]
    under: Sequence[int]


class ReadPile(NamedTuple):
    pile: Pile
    knows_order: bool
    knows_back: bool  # of the top card
    knows_reshuffle: bool


def read_pile(
    rules: Rules, fields: Fields, on_table: Collection[int], step: int, step3_to_come: bool
) -> ReadPile:
    told = Fields(rules, fields.get("pile", {}), _KEYS)
    on_top, under = told.cards("on_top"), told.cards("under")
    gone = {*on_table, *on_top, *under, *_used_up(rules, {*on_table, *under})}
    if not step3_to_come:
        gone.add(STEP3_CARD)
    unseen = told.cards("unseen", [card for card in rules.stack.cards if card not in gone])

    if "deck" in fields:
        entry, layers = fields.get("deck"), _read_deck(rules, fields)
        cards = [card for layer in layers for card in layer]
        unseen = tuple({*unseen} - {*on_table, *cards, STEP3_CARD} | {*layers.hidden})
    else:
        entry, layers = fields.get("pile"), _stand_ins(rules, told, on_top, unseen, under)
        cards = [*on_top, *unseen, *under]
    _check_cards(rules, entry, cards, layers, on_table, step, step3_to_come)
    if shown := set(unseen).difference(rules.stack.cards):
        told.get("unseen").fail(f"plants {listing(sorted(shown))} come in face up")

    reshuffle: Sequence[int] = rules.figures.plant_numbers
    if "reshuffle" in fields:
        reshuffle = read_reshuffle(rules, fields.get("reshuffle"))
    shuffled = "deck" in fields and not step3_to_come
    if shuffled or "reshuffle" not in fields:
        first = _split(rules, layers)[1]
        if "top_is_low" in told and not shuffled:
            low = told.get("top_is_low").flag()
            first.sort(key=lambda plant: (plant <= rules.figures.highest_low_plant) != low)
        reshuffle = [*first, *(plant for plant in reshuffle if plant not in first)]
    return ReadPile(
        _pack(rules, layers, unseen, reshuffle),
        knows_order="deck" in fields,
        knows_back="top_is_low" in told,
        knows_reshuffle=shuffled or "reshuffle" in fields,
    )


def _used_up(rules: Rules, shown: Collection[int]) -> set[int]:
    """The cards that must have been drawn before these; the lowest, if there is a choice."""
    drawn: set[int] = set()
    for section in rules.stack.sections[: max([1, *map(rules.stack.depth, shown)])]:
        pool = sorted(set(section.pool) - drawn, key=lambda card: (card not in shown, card))
        drawn.update([*section.cards, *pool][: section.size])
    return drawn - {STEP3_CARD}


def _read_deck(rules: Rules, fields: Fields) -> Layers:
    deck, late = fields.cards("deck"), held_back(rules)
    if rules.stack.step3_is_last and STEP3_CARD not in deck:
        return Layers((), (), deck)
    end = len(deck)
    if rules.stack.step3_is_last:
        end = deck.index(STEP3_CARD) + 1 + rules.stack.under_step3
    if end > len(deck):
        fields.get("deck").fail(f"at least {rules.stack.under_step3} plants must follow 'step3'")
    on_top = tuple(itertools.takewhile(lambda card: card in late, deck[:end]))
    hidden = deck[len(on_top) : end]
    if buried := [card for card in hidden if card in late]:
        fields.get("deck").fail(f"plants {listing(buried)} can only lie on top, or under the pile")
    return Layers(on_top, hidden, deck[end:])


def _stand_ins(
    rules: Rules, told: Fields, on_top: Sequence[int], unseen: Sequence[int], under: Sequence[int]
) -> Layers:
    """Any cards will do as the hidden ones, if they are as many and the top one has its back."""
    step3 = [card for card in unseen if card == STEP3_CARD]
    plants = [card for card in unseen if card != STEP3_CARD]
    fewest = len(on_top) + len(step3) + len(under)
    removed = sum(part.size for part in rules.stack.removed)
    usual = fewest + max(len(plants) - removed, 0)
    buried = rules.stack.under_step3 if step3 else 0
    if len(plants) < buried:
        told.get("unseen").fail(f"lacks the {buried} plants that lie under the card 'step3'")
    usual = max(usual, fewest + buried)
    size = told.get("size", usual).integer(fewest + buried, fewest + len(plants))

    def hide(plants: list[int]) -> list[int]:
        above = size - fewest - buried
        return [*plants[:above], *step3, *plants[above : above + buried]]

    if "top_is_low" not in told:
        return Layers(on_top, hide(plants), under)

    entry = told.get("top_is_low")
    if not rules.figures.low_backs:
        entry.fail(f"under the {rules.name} rules the back of a card does not show that")

    def has_other_back(card: int) -> bool:
        return (card <= rules.figures.highest_low_plant) != entry.flag()

    hidden = hide(sorted(plants, key=has_other_back))
    layers = Layers(on_top, hidden, sorted(under, key=has_other_back))
    in_ring, shuffled = _split(rules, layers)
    if all(map(has_other_back, in_ring[:1] or shuffled or [STEP3_CARD])):
        entry.fail("no card that can lie on top of this pile has such a back")
    return layers


def _split(rules: Rules, layers: Layers) -> tuple[list[int], list[int]]:
    """The cards that come in their order, and those under the pile, the last hidden ones too."""
    above = max(len(layers.hidden) - rules.stack.under_step3, 0)
    return [*layers.on_top, *layers.hidden[:above]], [*layers.hidden[above:], *layers.under]


def _check_cards(
    rules: Rules,
    entry: Entry,
    cards: Sequence[int],
    layers: Layers,
    on_table: Collection[int],
    step: int,
    step3_to_come: bool,
) -> None:
    if twice := sorted({card for card in cards if card in on_table or cards.count(card) > 1}):
        entry.fail(f"{listing(write_cards(twice))} cannot be both here and in another place")
    if step3_to_come and STEP3_CARD not in layers.hidden:
        entry.fail("the card 'step3' is missing, though it has not been drawn")
    if not step3_to_come and STEP3_CARD in cards:
        entry.fail("the card 'step3' has been drawn already")
    to_come = held_back(rules) if step == 1 else []
    if early := sorted(set(to_come).intersection([*cards, *on_table])):
        Entry(None, entry.source).fail(f"plants {listing(early)} come in only with Step 2")
    # The paper's engine puts a plant under the pile before it draws.
    room = piles.ring_length(rules) - len(to_come) - int(not rules.printed and step3_to_come)
    if sum(map(len, layers[:2] if rules.printed else layers)) > room:
        entry.fail(f"the pile holds at most {room} cards")


def _pack(rules: Rules, layers: Layers, unseen: Sequence[int], reshuffle: Sequence[int]) -> Pile:
    """As in a game, the hidden cards end the ring, and those put under wrap round to its start."""
    upper, length = [*layers.on_top, *layers.hidden], piles.ring_length(rules)
    lower = [] if rules.printed else list(layers.under)
    in_ring, under = _split(rules, layers)
    return Pile(
        ring=Row.of([*lower, *[NO_PLANT] * (length - len(lower) - len(upper)), *upper]),
        top=(length - len(upper)) % length,
        size=len(in_ring) + len(lower),
        unseen=Bits.of(unseen, CARDS),
        under=Bits.of(under if rules.printed else (), CARDS),
        reshuffle=piles.pack_order(reshuffle) if rules.printed else (),
    )
