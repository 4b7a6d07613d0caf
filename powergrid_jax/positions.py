"""States and set-ups as plain Python values. docs/interface.md gives their layout."""

from typing import Any

import jax
import numpy as np

from powergrid_jax.core.entries import Entry, distinct, listing
from powergrid_jax.core.packed import Bits, Row
from powergrid_jax.rules import pile as piles
from powergrid_jax.rules import scoring
from powergrid_jax.rules.deal import Deal
from powergrid_jax.rules.figures import read_plant_number, read_plant_numbers
from powergrid_jax.rules.load import read_regions
from powergrid_jax.rules.plants import CARDS, NO_PLANT, STEP3_CARD
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.table import NOBODY, PHASES, Table, Task


def position(rules: Rules, table: Table) -> dict[str, Any]:
    def by_fuel(units: Row) -> dict[str, int]:
        return dict(zip(rules.figures.fuels, map(int, units), strict=True))

    plant, bid, leader = map(int, table.auction[:3])
    opened = leader != NOBODY
    auction = {"plant": plant, "bid": bid if opened else None, "bidder": leader if opened else None}
    described = {
        "round": int(table.round),
        "step": int(table.step),
        "phase": PHASES[Task.PHASE[table.task]],
        "turn_order": [int(seat) for seat in table.turn_order],
        "money": [int(money) for money in table.money],
        "plants": [[int(plant) for plant in row if plant != NO_PLANT] for row in table.plants],
        "fuel": [by_fuel(held) for held in table.fuel],
        "cities": [cities.members() for cities in table.cities],
        "market": table.market.plants.members(),
        "fuel_market": by_fuel(table.fuel_market),
        "auction": auction if plant != NO_PLANT else None,
        "discount": int(table.market.discount) or None,
    }
    if rules.draft:
        described["regions"] = rules.board.region_names(table.regions.members())
    return described


def standings(rules: Rules, table: Table) -> list[dict[str, int]]:
    places, scores = _ranking(rules, table)
    rows = [
        {
            "place": int(places[seat]) + 1,
            "seat": seat,
            "powered": int(scores[seat]),
            "money": int(table.money[seat]),
            "cities": int(table.num_cities[seat]),
            "highest_plant": int(max(table.plants[seat])),
        }
        for seat in rules.seats
    ]
    return sorted(rows, key=lambda row: row["place"])


@jax.jit(static_argnums=0)
def _ranking(rules: Rules, table: Table) -> tuple[list[jax.Array], list[jax.Array]]:
    return scoring.places(rules, table), [scoring.score(rules, table, s) for s in rules.seats]


def write_setup(rules: Rules, table: Table) -> dict[str, Any]:
    pile = table.market.pile
    setup: dict[str, Any] = {
        "regions": rules.board.region_names(table.regions.members()),
        "turn_order": [int(seat) for seat in table.turn_order],
        "market": table.market.plants.members(),
        "deck": ["step3" if card == STEP3_CARD else card for card in piles.ring_cards(pile)],
    }
    if rules.printed:
        setup["reshuffle"] = piles.in_reshuffle_order(pile, list(rules.figures.plant_numbers))
    return setup


def read_setup(rules: Rules, entry: Entry) -> Deal:
    """The pile may be shorter, longer or in another order than a deal would make it."""
    required = ["regions", "turn_order", "market", "deck"] + ["reshuffle"] * rules.printed
    fields = entry.table(required=required)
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
    if rules.stack.step3_is_last and deck[-1] != STEP3_CARD:
        fields["deck"].fail(f"the last card must be 'step3', not {deck[-1]}")

    ranks = np.zeros(CARDS, np.int32)
    if rules.printed:
        numbers = rules.figures.plant_numbers
        reshuffle = read_plant_numbers(fields["reshuffle"], numbers)
        if missing := sorted(set(numbers).difference(reshuffle)):
            fields["reshuffle"].fail(f"must list every plant; missing: {listing(missing)}")
        ranks[list(reshuffle)] = range(len(reshuffle))

    ring = [NO_PLANT] * (piles.ring_length(rules) - len(deck)) + deck
    arrays = (
        np.array(order, np.int32),
        np.isin(range(CARDS), market),
        np.array(ring, np.int32),
        ranks,
    )
    return Deal(_read_regions(rules, fields["regions"]), *jax.device_put(arrays))


def _read_regions(rules: Rules, entry: Entry) -> Bits:
    size = len(rules.board.regions)
    if rules.draft:
        if entry.items():
            entry.fail(f"must be empty when the players draft them, not {entry.value}")
        return Bits.of((), size)
    regions = read_regions(entry, rules.board, rules.figures)
    if regions not in rules.region_sets:
        fixed = rules.board.region_names(rules.region_sets[0])
        entry.fail(f"{entry.value} are not the regions that this game has fixed, {fixed}")
    return Bits.of(regions, size)
