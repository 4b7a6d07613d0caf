"""The observation of the paper's engine, blind spots and all. docs/interface.md lists them."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Int, as_int, lookup, pick, total, when
from powergrid_jax.power_grid.observations.features import Features
from powergrid_jax.power_grid.rules import auction, building, scoring, turns
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import MAX_PLAYERS, Rules
from powergrid_jax.power_grid.rules.table import Table, Task

_FUEL_UNITS = (9, 9, 9, 6)
_ROW = 4  # plants in a row of the market


def features(rules: Rules, table: Table, observer: Int) -> Features:
    seen, figures = Features(), rules.figures
    for place in range(MAX_PLAYERS):
        with seen.group(f"seat_{place}", blank=place >= rules.num_players):
            seat = (observer + place) % rules.num_players
            _player(seen, rules, table, seat, shows_money=place == 0 or not rules.hidden_money)
    for region, name in enumerate(rules.board.regions):
        seen.number(f"region_{name}", as_int(table.regions.has(region)), 1)
    for fuel, name in enumerate(figures.fuels):
        seen.number(f"{name}_on_sale", table.fuel_market[fuel], len(figures.fuel_prices[fuel]))

    order = list(table.turn_order)
    phase_order = when(turns.in_reverse(table), order[::-1], order)
    most_cities = jnp.maximum(turns.most_cities(table), 1)
    powered = [when(table.task == Task.RUN, count, 0) / most_cities for count in table.powered]
    for name, values in (
        ("turn_order", _ranks(rules, order, turns.everybody(rules))),
        ("waiting", _ranks(rules, phase_order, table.waiting)),
        ("powered", powered),
    ):
        for seat in range(MAX_PLAYERS):
            seen.number(f"{name}_{seat}", values[seat] if seat in rules.seats else 0, 1)

    plants, lower = auction.on_display(table), table.market.lower_row
    for place in range(_ROW):
        seen.number(f"lower_row_{place}", when(place < lower, plants[place], 0), 50)
    for place in range(_ROW):
        candidates = [*plants[place:], *[NO_PLANT] * _ROW][: figures.on_offer + 1]
        seen.number(f"upper_row_{place}", pick(candidates, lower), 50)
    seen.row(*_map(rules, table, observer))
    return seen


def _player(seen: Features, rules: Rules, table: Table, seat: Int, shows_money: bool) -> None:
    def capped(name: str, value: Int, unit: int) -> None:
        seen.number(name, jnp.minimum(value, unit), unit)

    capped("money", table.money[seat] if shows_money else 0, 500)
    for name, units, unit in zip(rules.figures.fuels, table.fuel[seat], _FUEL_UNITS, strict=True):
        capped(name, units, unit)
    capped("cities", table.num_cities[seat], rules.figures.end_cities + 2)
    capped("capacity", scoring.capacity(rules, table, seat), 20)
    capped("income", table.income[seat], 150)
    for slot in range(rules.figures.max_plants):
        seen.number(f"plant_{slot}", table.plants[seat][slot], 50 * 50)  # the engine divides twice


def _ranks(rules: Rules, order: list[Int], listed: Bits) -> list[jax.Array]:
    """By seat: from 1 for the first of the listed seats down to 0 for the last, or off the list."""
    ahead = []
    count: Int = 0
    for seat in order:
        ahead.append(count)
        count += as_int(listed.has(seat))
    ranks = []
    for seat in rules.seats:
        place = total(when(other == seat, n, 0) for other, n in zip(order, ahead, strict=True))
        ranks.append(jnp.where(listed.has(seat), 1 - place / jnp.maximum(count - 1, 1), 0))
    return ranks


def _map(rules: Rules, table: Table, observer: Int) -> tuple[list[str], jax.Array]:
    board, last = rules.board, rules.num_cities - 1
    # The extra row, with no city in play, serves during a draft.
    in_play = np.array(
        [np.isin(range(last + 1), board.cities_in(s)) for s in (*rules.region_sets, ())]
    )
    dearest = np.append(rules.routes.max(axis=(1, 2)), 1).clip(min=1)
    names: list[str] = []
    columns: list[np.ndarray] = []
    occupied = {}

    def add(name: str, value: float | np.ndarray) -> None:
        names.append(name)
        columns.append(np.broadcast_to(value, len(dearest)))

    for i, neighbours in enumerate(board.neighbours):
        # The engine walks the slots with the index of the cities, so it reaches a third of them.
        city, slot = divmod(i, 3)
        mine = building.owns_house(table, observer, city, slot)
        empty = table.houses.count(city) <= slot
        for name, flag in (("mine", mine), ("other", ~mine & ~empty), ("empty", empty)):
            occupied[len(names)] = flag
            add(f"city_{city}.slot_{slot}.{name}", 0)
        add(f"city_{i}.id", i / last)
        for j, cost in neighbours.items():
            add(f"city_{i}.neighbour_{j}.id", j / last)
            both = in_play[:, i] & in_play[:, j]
            add(f"city_{i}.neighbour_{j}.cost", np.where(both, 0.8 * cost / dearest, 1))

    fixed = lookup(np.stack(columns, axis=1).astype(np.float32), rules.region_set(table))
    return names, fixed + Bits.where(occupied, len(names)).unpack(jnp.float32)
