"""Everything that a player at the table can see. Seat 0 is the observer, seat 1 the next."""

import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import Bits, Int, as_int, total, when
from powergrid_jax.power_grid.observations.features import Features
from powergrid_jax.power_grid.observations.trust import trust_as_seat
from powergrid_jax.power_grid.rules import auction, building, fuel, scoring
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import MAX_PLAYERS, Rules
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.special.showing import Share
from powergrid_jax.power_grid.rules.table import TASKS, Table, Task


def features(rules: Rules, table: Table, observer: Int) -> Features:
    seen = Features()
    _progress(seen, rules, table)
    _markets(seen, rules, table)
    _map(seen, rules, table, observer)
    for place in range(MAX_PLAYERS):
        if place == rules.num_players and "trust" in table.memory:
            with seen.group(f"seat_{place}"):
                seen.number("money", 0, 100)
                _player(seen, rules, trust_as_seat(rules, table), 0, is_present=False)
            continue
        # An empty seat is described like any other and then blanked, to keep the names in step.
        seat = observer + place % rules.num_players
        seat = when(seat >= rules.num_players, seat - rules.num_players, seat)
        shows_money = place == 0 or not rules.hidden_money
        with seen.group(f"seat_{place}", blank=place >= rules.num_players):
            seen.number("money", table.money[seat] if shows_money else 0, 100)
            _player(seen, rules, table, seat)
    return seen


def _progress(seen: Features, rules: Rules, table: Table) -> None:
    figures = rules.figures
    seen.number("round", table.round, 20)
    seen.flags([f"step_{step}" for step in (1, 2, 3)], Bits.single(table.step - 1, 3))
    tasks = Bits.single(table.task, len(TASKS))
    seen.flags([f"task_{name}" for name in TASKS], tasks)
    seen.flag("phase_auction", table.task <= Task.RETURN)
    seen.byte("step2_cities", figures.step2_cities, 20)
    seen.byte("end_cities", rules.end_cities(table), 20)
    slots = Bits(table.slots_run.words, figures.most_plants)
    seen.flags([f"mover_has_run_plant_{slot}" for slot in range(slots.size)], slots)
    for name in sorted(rules.flags):
        seen.flag(name, table.memory[name])
    for rule in special_rules(rules):
        _shares(seen, rule.table_features(rules, table))


def _shares(seen: Features, shares: dict[str, Share]) -> None:
    for name, (value, most) in shares.items():
        if most == 1:
            seen.flag(name, value)
        elif most < 256:
            seen.byte(name, as_int(value), most)
        else:
            seen.number(name, as_int(value), most)


def _markets(seen: Features, rules: Rules, table: Table) -> None:
    figures, market, pile = rules.figures, table.market, table.market.pile
    for kind, name in enumerate(figures.fuels):
        seen.byte(f"{name}_on_sale", table.fuel_market[kind], len(figures.fuel_prices[kind]))
        seen.byte(f"{name}_price", rules.ladders[kind][table.fuel_market[kind]][0], 8)

    offer = auction.on_offer(rules, table)
    for place, plant in enumerate(auction.on_display(table)):
        with seen.group(f"market_{place}"):
            _card(seen, rules, table, plant)
            seen.flag("on_offer", offer.has(plant))
    seen.flag("lowest_is_discounted", market.discount != NO_PLANT)

    # Until the discard, the sale is not over for the buyer.
    new_plant = table.plants[table.mover][figures.max_plants]
    with seen.group("auction"):
        _card(seen, rules, table, table.auction.plant | new_plant)
        seen.number("bid", table.auction.bid, 50)
        seen.number(
            "bid_over_number",
            when(table.task == Task.BID, table.auction.bid - table.auction.plant, 0),
            10,
        )

    numbers = figures.plant_numbers
    seen.byte("pile_size", piles.num_cards(pile), 35)
    seen.flags([f"plant_{n}_unseen" for n in numbers], auction.as_options(rules, pile.unseen))
    if rules.printed:
        top = piles.top_card(pile)
        low = (top != NO_PLANT) & (top <= figures.highest_low_plant)
        seen.byte("plants_under_pile", pile.under.count(), 20)
        seen.flag("top_card_is_low", low & figures.low_backs)
        seen.flag("step3_card_drawn", market.step3_drawn)
        seen.flag("discount_was_unsold", market.discount_unsold)
    else:
        seen.byte("lower_row", market.lower_row, 4)


def _map(seen: Features, rules: Rules, table: Table, observer: Int) -> None:
    cities = range(rules.num_cities)
    seen.flags([f"region_{name}" for name in rules.board.regions], table.regions)
    # Prices are shown only for the cities where the observer could build, given the money.
    has_room = building.has_room(rules, table)
    prices = fence(jnp.where(has_room, building.prices(rules, table, observer), 0))
    allowed = Bits(building.allowed_cities(rules, table, observer).words, len(prices))
    is_open = (allowed.unpack(jnp.int32) > 0) & (prices > 0)
    cheapness = jnp.where(is_open, 10 / prices.astype(jnp.float32), 0)
    seen.row([f"city_{city}.cheapness" for city in cities], cheapness)


def _player(seen: Features, rules: Rules, table: Table, seat: Int, is_present: bool = True) -> None:
    figures, plants = rules.figures, table.plants[seat]
    place = total(i * as_int(other == seat) for i, other in enumerate(table.turn_order))
    seen.flag("present", np.bool_(is_present))
    seen.flag("to_move", table.mover == seat)
    seen.flag("waiting", table.waiting.has(seat))
    seen.flag("bought_plant", table.buyers.has(seat))
    seen.flag("bidding", table.auction.bidders.has(seat))
    seen.flag("high_bidder", table.auction.leader == seat)
    seen.byte("turn_order", place * is_present, rules.num_players - 1)
    seen.byte("cities", table.num_cities[seat], 10)
    seen.byte("capacity", scoring.capacity(rules, table, seat), 10)
    seen.byte("fuelled_capacity", scoring.could_power(rules, table, seat), 10)
    seen.byte("powered", table.powered[seat], 10)
    for kind in fuel.FUELS:
        seen.byte(figures.fuels[kind], table.fuel[seat][kind], 6)
    for slot in range(figures.most_plants):
        with seen.group(f"plant_{slot}", blank=slot >= figures.max_plants):
            _card(seen, rules, table, plants[min(slot, figures.max_plants)])
    seen.flags([f"city_{city}" for city in range(rules.num_cities)], table.cities[seat])
    for rule in special_rules(rules):
        _shares(seen, rule.seat_features(rules, table, seat))


def _card(seen: Features, rules: Rules, table: Table, plant: Int) -> None:
    card = rules.card(table, plant)
    seen.byte("number", plant, 50)
    seen.byte("needs", card.units, 3)
    seen.byte("powers", card.powers, 7)
    seen.flags([f"burns_{name}" for name in rules.figures.fuels], card.fuels)
