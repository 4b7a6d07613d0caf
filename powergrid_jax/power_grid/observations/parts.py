"""What a seat sees, by kind of thing. Every game has the same features, all from 0 to 1.

Each part is built as named columns: one value for the table, or one for each row of the part.
Seats count from the observer. What a board's special rules add goes into parts of their own.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fence, fenced
from powergrid_jax._xla.packed import Bits, Int, as_int, total, union, when
from powergrid_jax._xla.states import inlined
from powergrid_jax.power_grid.observations.trust import trust_as_seat
from powergrid_jax.power_grid.rules import auction, building, bureaucracy, fuel, scoring, turns
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.houses import SLOTS
from powergrid_jax.power_grid.rules.layers import MAX_PLANTS
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import MAX_PLAYERS, Rules
from powergrid_jax.power_grid.rules.special import SPECIAL_RULES
from powergrid_jax.power_grid.rules.special.base import special_rules
from powergrid_jax.power_grid.rules.special.showing import Share
from powergrid_jax.power_grid.rules.table import TASKS, Table, Task

Columns = dict[str, Any]

FUELS = ("coal", "gas", "oil", "garbage", "uranium")  # of all rule sets; each has four of them
_MEMORY = sorted({name for special in SPECIAL_RULES.values() for name in special.remembers})
_PLACES = range(MAX_PLAYERS)


@inlined(static_argnums=0)
def observe_parts(rules: Rules, table: Table, seat: jax.Array) -> dict[str, jax.Array]:
    def stack(table: Table, seat: jax.Array) -> dict[str, jax.Array]:
        return {
            part: _stack(columns.values()) for part, columns in _parts(rules, table, seat).items()
        }

    parts = fenced(stack)(table, seat.clip(0, rules.num_players - 1))
    return parts | {"connections": jnp.asarray(_closeness(rules))}


def part_names(rules: Rules, table: Table) -> dict[str, tuple[str, ...]]:
    """`table` only has to give the shapes."""
    names: dict[str, tuple[str, ...]] = {}

    def note(table: Table) -> None:
        names.update({part: tuple(c) for part, c in _parts(rules, table, table.mover).items()})

    jax.eval_shape(note, table)
    return names


def _parts(rules: Rules, table: Table, observer: Int) -> dict[str, Columns]:
    seats = [(observer + place) % rules.num_players for place in rules.seats]
    rows = [_seat(rules, table, seat, i == 0) for i, seat in enumerate(seats)]
    cities, plants = _cities(rules, table, seats), _plants(rules, table, seats)
    if "trust" in table.memory:
        trust, place = trust_as_seat(rules, table), rules.num_players
        absent = dict.fromkeys(["present", "turn_order", "income_of_cities"], 0)
        rows.append(_seat(rules, trust, 0, False) | absent)
        cities[f"house_of_seat_{place}"] = trust.cities[0].unpack()
        plants[f"owned_by_seat_{place}"] = _plants(rules, trust, [0])["owned_by_seat_0"]
    return {
        "table": _progress(rules, table) | _markets(rules, table),
        "seats": _by_seat(rows),
        "cities": cities,
        "plants": plants,
        **_special(rules, table, seats),
    }


def _special(rules: Rules, table: Table, seats: Sequence[Int]) -> dict[str, Columns]:
    """Only the parts that have a feature."""

    def columns(shares: Iterable[dict[str, Share]]) -> Columns:
        return {name: value / most for own in shares for name, (value, most) in own.items()}

    special = special_rules(rules)
    by_seat = [columns(rule.seat_features(rules, table, s) for rule in special) for s in seats]
    parts = {
        "special_table": columns(rule.table_features(rules, table) for rule in special),
        "special_seats": _by_seat(by_seat),
        "special_cities": columns(rule.city_features(rules) for rule in special),
        "special_plants": columns(rule.plant_features(rules) for rule in special),
    }
    return {name: part for name, part in parts.items() if part}


def _stack(columns: Iterable[Any]) -> jax.Array:
    values = [jnp.asarray(column, jnp.float32) for column in columns]
    # XLA divides by a constant by multiplying, which can end a hair above 1.
    return jnp.minimum(jnp.stack(jnp.broadcast_arrays(*values), axis=-1), 1)


def _squash(amount: Int, half: int) -> jax.Array:
    """amount / (amount + half): below 1 however large it is, and still telling amounts apart."""
    value = jnp.asarray(amount, jnp.float32)
    return value / (value + half)


def _by_fuel(rules: Rules, name: str, values: Iterable[Any]) -> Columns:
    own = dict(zip(rules.figures.fuels, values, strict=True))
    return {name.format(kind): own.get(kind, 0) for kind in FUELS}


def _by_place(name: str, values: Sequence[Any]) -> Columns:
    return {name.format(place): values[place] if place < len(values) else 0 for place in _PLACES}


def _progress(rules: Rules, table: Table) -> Columns:
    figures = rules.figures
    return {
        "printed_rules": rules.printed,
        "hidden_money": rules.hidden_money,
        "max_plants": figures.max_plants / MAX_PLANTS,
        "step2_cities": _squash(figures.step2_cities, 10),
        "end_cities": _squash(rules.end_cities(table), 10),
        "round": _squash(table.round, 10),
        **{f"step_{step}": table.step == step for step in (1, 2, 3)},
        **{f"task_{name}": table.task == task for task, name in enumerate(TASKS)},
        "phase_auction": table.task <= Task.RETURN,
        **{name: table.memory.get(name, False) for name in _MEMORY},
    }


def _markets(rules: Rules, table: Table) -> Columns:
    figures, market, sale = rules.figures, table.market, table.auction
    on_sale = list(table.fuel_market)
    shares = (units / len(p) for units, p in zip(on_sale, figures.fuel_prices, strict=True))
    prices = (ladder[units][0] for units, ladder in zip(on_sale, rules.ladders, strict=True))
    top = piles.top_card(market.pile)
    top_is_low = (top != NO_PLANT) & (top <= figures.highest_low_plant)
    return {
        **_by_fuel(rules, "{}_on_sale", shares),
        **_by_fuel(rules, "{}_price", (_squash(price, 5) for price in prices)),
        **_by_fuel(rules, "{}_refill", (_squash(n, 5) for n in fuel.refill_due(rules, table))),
        "bid": _squash(sale.bid, 30),
        "bid_over_number": _squash(jnp.maximum(sale.bid - sale.plant, 0), 10),
        "pile_size": _squash(piles.num_cards(market.pile), 20),
        "plants_under_pile": _squash(market.pile.under.count(), 10),
        "top_card_is_low": top_is_low & figures.low_backs,
        "step3_card_drawn": market.step3_drawn,
        "discount_was_unsold": market.discount_unsold,
        "lower_row": 0 if rules.printed else _squash(market.lower_row, 4),
    }


def _by_seat(rows: list[Columns]) -> Columns:
    """[6], with zeros for the empty seats."""
    rows = rows + [dict.fromkeys(rows[0], 0)] * (MAX_PLAYERS - len(rows))
    return {name: _stack(row[name] for row in rows) for name in rows[0]}


def _seat(rules: Rules, table: Table, seat: Int, observes: bool) -> Columns:
    place = total(i * as_int(other == seat) for i, other in enumerate(table.turn_order))
    plants, cities = table.plants[seat], table.num_cities[seat]
    return {
        "present": 1,
        "is_observer": observes,
        "to_move": table.mover == seat,
        "waiting": table.waiting.has(seat),
        "bought_plant": table.buyers.has(seat),
        "bidding": table.auction.bidders.has(seat),
        "high_bidder": table.auction.leader == seat,
        "turn_order": place / (rules.num_players - 1),
        "money": _squash(table.money[seat], 50) if observes or not rules.hidden_money else 0,
        "cities": _squash(cities, 10),
        "income_of_cities": _squash(bureaucracy.income(rules, cities), 100),
        "plants": _squash(total(as_int(plant != NO_PLANT) for plant in plants), 3),
        "highest_plant": _squash(turns.highest_plant(rules, table, seat), 30),
        "capacity": _squash(scoring.capacity(rules, table, seat), 10),
        "fuelled_capacity": _squash(scoring.could_power(rules, table, seat), 10),
        "powered": _squash(table.powered[seat], 10),
        **_by_fuel(rules, "{}", (_squash(units, 4) for units in table.fuel[seat])),
    }


def _cities(rules: Rules, table: Table, seats: Sequence[Int]) -> Columns:
    """[C]."""
    size, regions = rules.num_cities, [city.region for city in rules.board.cities]
    in_play = table.regions.moved(zip(regions, range(size), strict=True), size).unpack()
    has_room = building.has_room(rules, table)[:size] & in_play
    is_open = has_room & building.allowed_cities(rules, table, seats[0]).unpack()
    house = jnp.where(has_room, building.house_prices(rules, table)[:size], 0)
    prices = [
        _squash(jnp.where(has_room, fence(building.prices(rules, table, seat))[:size], 0), 20)
        for seat in seats
    ]
    return {
        "in_play": in_play,
        "houses": table.houses.counts[:size] / SLOTS,
        "house_price": _squash(house, 20),
        "open": is_open,
        **_by_place("house_of_seat_{}", [table.cities[seat].unpack() for seat in seats]),
        **_by_place("price_for_seat_{}", prices),
    }


def _plants(rules: Rules, table: Table, seats: Sequence[Int]) -> Columns:
    """[K], in the order of their numbers."""
    figures, market = rules.figures, table.market
    numbers = np.array(figures.plant_numbers, np.int32)
    faces = jax.tree.map(lambda column: column[numbers], rules.cards.faces(table.regions))

    def among(plants: Bits) -> jax.Array:
        return auction.as_options(rules, plants).unpack()

    def any_of(plants: Iterable[Int], *more: Bits) -> jax.Array:
        return among(union([*(Bits.single(plant, CARDS) for plant in plants), *more]))

    def owned_by(seat: Int) -> jax.Array:
        return any_of(table.plants[seat], *turns.plants_aside(rules, table, seat))

    def in_slot(slot: int) -> jax.Array:
        return any_of(row[slot] for row in table.plants)

    slots, movers = range(figures.max_plants), table.plants[table.mover]
    return {
        "number": numbers / numbers[-1],
        "needs": _squash(faces.needs, 2),
        "powers": _squash(faces.powers, 4),
        **_by_fuel(rules, "burns_{}", faces.fuels.T),
        "unseen": among(market.pile.unseen),
        "in_market": among(market.plants),
        "on_offer": among(auction.on_offer(rules, table)),
        "discounted": numbers == market.discount,
        "under_hammer": numbers == table.auction.plant,
        **_by_place("owned_by_seat_{}", [owned_by(seat) for seat in seats]),
        **{f"slot_{slot}": in_slot(slot) if slot in slots else 0 for slot in range(MAX_PLANTS)},
        "awaits_discard": in_slot(figures.max_plants),
        "has_run": any_of(when(table.slots_run.has(s), movers[s], NO_PLANT) for s in slots),
    }


def _closeness(rules: Rules) -> np.ndarray:
    """[C, C]: 10 / (10 + cost) for neighbours, and 0 for the others."""
    closeness = np.zeros((rules.num_cities, rules.num_cities), np.float32)
    for a, b, cost in rules.board.connections:
        closeness[a, b] = closeness[b, a] = 10 / (10 + cost)
    return closeness
