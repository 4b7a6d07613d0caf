"""From a table of plain values to its position and standings."""

from typing import Any

import jax

from powergrid_jax._xla.packed import Int, Row
from powergrid_jax.power_grid.positions.fields import write_cards
from powergrid_jax.power_grid.positions.setups import write_setup
from powergrid_jax.power_grid.rules import building, scoring, turns
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import NO_PLANT, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.table import NOBODY, PHASES, TASKS, Table, Task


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
    for rule in special_rules(rules):
        described |= rule.write_position(rules, table, full=False)
    return described


def full_position(rules: Rules, table: Table, seat: int | None) -> dict[str, Any]:
    """All that the players can see; with a `seat`, all that this one can. It makes no JAX call."""
    described, market = position(rules, table), table.market
    # A finished game shows its money, which decided it.
    if seat is not None and rules.hidden_money and table.task != Task.NONE:
        described["money"] = [table.money[own] if own == seat else None for own in rules.seats]
    builders = [
        [owner for owner in owners if owner in rules.seats]
        for owners in building.owners(rules, table)
    ]
    shared = [{"city": i, "seats": seats} for i, seats in enumerate(builders) if len(seats) > 1]
    described |= {
        "regions": rules.board.region_names(table.regions.members()),
        "mover": table.mover,
        "task": TASKS[table.task],
        "waiting": table.waiting.members(),
        "bidders": table.auction.bidders.members(),
        "buyers": table.buyers.members(),
        "plants_run": [table.plants[table.mover][slot] for slot in table.slots_run.members()],
        "powered": list(table.powered),
        "last_income": list(table.income),
        "house_order": shared,
        "memory": {name: table.memory[name] for name in rules.flags},
        "pile": _pile(rules, table),
    }
    for rule in special_rules(rules):
        described |= rule.write_position(rules, table, full=True)
    if not rules.printed:
        return described | {"lower_row": market.lower_row}
    return described | {
        "step3_drawn": market.step3_drawn,
        "discount_unsold": market.discount_unsold,
    }


def with_secrets(rules: Rules, table: Table) -> dict[str, Any]:
    """The full position, and the order of the pile. Then nothing is left to chance."""
    pile = table.market.pile
    under = piles.in_reshuffle_order(pile, pile.under.members())
    cards = piles.ring_cards(pile)
    if STEP3_CARD in cards:  # the plants that the set-up buried come before those put under
        under.sort(key=lambda plant: not pile.unseen.has(plant))
    secrets = {"deck": write_cards(cards + under)}
    if rules.printed:
        secrets["reshuffle"] = write_setup(rules, table)["reshuffle"]
    return full_position(rules, table, None) | secrets


def _pile(rules: Rules, table: Table) -> dict[str, Any]:
    pile = table.market.pile
    cards, unseen = piles.ring_cards(pile), pile.unseen.members()
    # A seen card in the ring was put on top under the printed rules, and under it otherwise.
    first_hidden = next(
        (place for place, card in enumerate(cards) if card in unseen),
        len(cards) if rules.printed else 0,
    )
    under = [card for card in (*cards[first_hidden:], *pile.under.members()) if card not in unseen]
    described: dict[str, Any] = {
        "size": len(cards) + len(pile.under.members()),
        "unseen": write_cards(unseen),
        "on_top": cards[:first_hidden],
        "under": under,
    }
    if rules.figures.low_backs:
        top = (cards or piles.in_reshuffle_order(pile, pile.under.members()) or [STEP3_CARD])[0]
        described["top_is_low"] = top <= rules.figures.highest_low_plant
    return described


def standings(rules: Rules, table: Table) -> list[dict[str, int]]:
    places, scores, highest = _ranking(rules, table)
    rows = [
        {
            "place": int(places[seat]) + 1,
            "seat": seat,
            "powered": int(scores[seat]),
            "money": int(table.money[seat]),
            "cities": int(table.num_cities[seat]),
            "highest_plant": int(highest[seat]),
        }
        for seat in rules.seats
    ]
    return sorted(rows, key=lambda row: row["place"])


@jax.jit(static_argnums=0)
def _ranking(rules: Rules, table: Table) -> tuple[list[Int], list[Int], list[Int]]:
    scores = [scoring.score(rules, table, seat) for seat in rules.seats]
    highest = [turns.highest_plant(rules, table, seat) for seat in rules.seats]
    return scoring.places(rules, table), scores, highest
