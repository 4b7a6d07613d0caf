"""The fuel market: prices, purchases and the refill."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.packed import Bits, Catalogue, Int, Row, pick, total
from powergrid_jax.rules import storage
from powergrid_jax.rules.actions import MAX_UNITS, purchases
from powergrid_jax.rules.plants import NUM_FUELS
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.table import Table

FUELS = range(NUM_FUELS)


def reserve(rules: Rules, table: Table) -> Row:
    """The units that are neither on sale nor held."""
    in_game = Row.of([len(prices) for prices in rules.figures.fuel_prices])
    return in_game - table.fuel_market - total(table.fuel)


def available(rules: Rules, table: Table, fuel: int) -> Int:
    units = table.fuel_market[fuel]
    for special in rules.special:
        units = special.fuel_available(rules, table, fuel, units)
    return units


def price(rules: Rules, table: Table, fuel: int, units: Int) -> Int:
    """What the mover pays for this many units, if they are available."""
    amount = rules.ladders[fuel][table.fuel_market[fuel]][units - 1]
    for special in rules.special:
        amount = special.fuel_price(rules, table, fuel, units, amount)
    return amount


def price_list(rules: Rules, table: Table) -> jax.Array:
    """int32[fuels, MAX_UNITS]: `price` for 1, 2, ... units, or -1 where they are not available."""
    rows = []
    for fuel in FUELS:
        units = np.arange(1, MAX_UNITS + 1, dtype=np.int32)
        amounts = price(rules, table, fuel, jnp.asarray(units))
        rows.append(jnp.where(units <= available(rules, table, fuel), amounts, -1))
    return jnp.stack(rows)


def possible_purchases(rules: Rules, table: Table) -> Bits:
    money, held = table.money[table.mover], table.fuel[table.mover]
    room = storage.room(rules, table, table.mover)
    most = [
        jnp.minimum(storage.free_room(rules, room, held, fuel), available(rules, table, fuel))
        for fuel in FUELS
    ]
    options = purchases(rules.figures.fuels)
    possible = {
        option: (units <= most[fuel]) & (price(rules, table, fuel, units) <= money)
        for option, (fuel, units) in enumerate(options)
    }
    return Bits.where(possible, len(options))


def buy(rules: Rules, table: Table, option: Int) -> Table:
    fuel, units = Catalogue(purchases(rules.figures.fuels))[option]
    amount = pick([price(rules, table, kind, units) for kind in FUELS], fuel)
    from_market = jnp.minimum(units, table.fuel_market[fuel])
    return table._replace(
        money=table.money.add(table.mover, -amount),
        fuel=table.fuel.set(table.mover, table.fuel[table.mover].add(fuel, units)),
        fuel_market=table.fuel_market.add(fuel, -from_market),
    )


def refill_due(rules: Rules, table: Table) -> Row:
    """The units that a round of this Step adds, while the reserve lasts."""
    due = pick([Row.of(units) for units in rules.figures.refill], table.step - 1)
    for special in rules.special:
        due = special.refill(rules, table, due)
    return due


def refill(rules: Rules, table: Table) -> Table:
    due = refill_due(rules, table)
    added = [jnp.minimum(*pair) for pair in zip(due, reserve(rules, table), strict=True)]
    return table._replace(fuel_market=table.fuel_market + Row.of(added))
