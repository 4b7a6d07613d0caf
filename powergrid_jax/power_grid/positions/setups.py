"""Set-ups: all that chance decides in a game."""

from typing import Any

import jax
import numpy as np

from powergrid_jax._io.entries import Entry, distinct, listing, shown
from powergrid_jax._xla.packed import Bits
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.positions.fields import write_cards
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.deal import Deal
from powergrid_jax.power_grid.rules.figures import read_plant_number, read_plant_numbers
from powergrid_jax.power_grid.rules.load import read_regions
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.table import Table


def write_setup(rules: Rules, table: Table) -> dict[str, Any]:
    pile = table.market.pile
    setup: dict[str, Any] = {
        "regions": rules.board.region_names(table.regions.members()),
        "turn_order": [int(seat) for seat in table.turn_order],
        "market": table.market.plants.members(),
        "deck": write_cards(piles.ring_cards(pile) + piles.buried_cards(pile)),
    }
    if rules.printed:
        setup["reshuffle"] = piles.in_reshuffle_order(pile, list(rules.figures.plant_numbers))
    for rule in special_rules(rules):
        setup |= rule.write_setup(rules, table)
    return setup


def read_setup(rules: Rules, entry: Entry) -> Deal:
    """The pile may be shorter, longer or in another order than a deal would make it."""
    required = ["regions", "turn_order", "market", "deck"]
    if rules.printed:
        required.append("reshuffle")
    special = special_rules(rules)
    fields = entry.table([key for rule in special for key in rule.setup_keys], required=required)
    seats = fields["turn_order"].items(rules.num_players, rules.num_players)
    order = distinct("seat", seats, [seat.integer(0, rules.num_players - 1) for seat in seats])

    plants = [card for card in rules.stack.cards if card != STEP3_CARD]
    shown = fields["market"].items(rules.stack.market_size, rules.stack.market_size)
    market = [read_plant_number(item, plants) for item in shown]
    hidden = fields["deck"].items(1, CARDS)
    deck = [STEP3_CARD if i.value == "step3" else read_plant_number(i, plants) for i in hidden]
    distinct("card", shown + hidden, market + deck)
    if STEP3_CARD not in deck:
        fields["deck"].fail("the card 'step3' is missing")
    if buried := rules.stack.under_step3:
        if (below := len(deck) - 1 - deck.index(STEP3_CARD)) != buried:
            fields["deck"].fail(f"{buried} plants must follow the card 'step3', not {below}")
    elif rules.stack.step3_is_last and deck[-1] != STEP3_CARD:
        fields["deck"].fail(f"the last card must be 'step3', not {deck[-1]}")

    ranks = np.zeros(CARDS, np.int32)
    if rules.printed:
        reshuffle = read_reshuffle(rules, fields["reshuffle"])
        ranks[list(reshuffle)] = range(len(reshuffle))

    ring = [NO_PLANT] * (piles.ring_length(rules) - len(deck)) + deck
    arrays = (
        np.array(order, np.int32),
        np.isin(range(CARDS), market),
        np.array(ring, np.int32),
        ranks,
    )
    regions, drawn = _read_regions(rules, fields["regions"]), dict[str, Any]()
    for rule in special:
        drawn |= rule.read_setup(rules, frozenset(regions.members()), fields)
    return Deal(regions, *jax.device_put((*arrays, drawn)))


def _read_regions(rules: Rules, entry: Entry) -> Bits:
    size = len(rules.board.regions)
    if rules.draft:
        if entry.items():
            entry.fail(f"must be empty when the players draft them, not {shown(entry.value)}")
        return Bits.of((), size)
    return Bits.of(read_regions_in_play(rules, entry), size)


def read_regions_in_play(rules: Rules, entry: Entry) -> RegionSet:
    regions = read_regions(entry, rules.board, rules.figures)
    if regions not in rules.region_sets:
        fixed = rules.board.region_names(rules.region_sets[0])
        entry.fail(f"{entry.value} are not the regions that this game has fixed, {fixed}")
    return regions


def read_reshuffle(rules: Rules, entry: Entry) -> tuple[int, ...]:
    numbers = rules.figures.plant_numbers
    reshuffle = read_plant_numbers(entry, numbers)
    if missing := sorted(set(numbers).difference(reshuffle)):
        entry.fail(f"must list every plant; missing: {listing(missing)}")
    return reshuffle
