"""The fuel market: prices, purchases and the refill."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Catalogue, Int, Row, pick, total
from powergrid_jax.power_grid.rules import storage
from powergrid_jax.power_grid.rules.actions import MAX_UNITS, purchases
from powergrid_jax.power_grid.rules.plants import NUM_FUELS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table

FUELS = range(NUM_FUELS)
Options = Sequence[tuple[int, int]]  # the fuel and the units of each action that buys


def reserve(rules: Rules, table: Table) -> Row:
    """The units that are neither on sale nor held."""
    units = Row.of(rules.fuel_totals) - table.fuel_market - total(table.fuel)
    for special in rules.special:
        units = special.reserve(table, units)
    return units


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


def possible_purchases(rules: Rules, table: Table, options: Options = ()) -> Bits:
    """`options` are by default those of the usual actions."""
    money, held = table.money[table.mover], table.fuel[table.mover]
    room = storage.room(rules, table, table.mover)
    most = [
        jnp.minimum(storage.free_room(rules, room, held, fuel), available(rules, table, fuel))
        for fuel in FUELS
    ]
    options = options or purchases(rules.figures.fuels)
    possible = {
        option: (units <= most[fuel]) & (price(rules, table, fuel, units) <= money)
        for option, (fuel, units) in enumerate(options)
    }
    return Bits.where(possible, len(options))


def buy(rules: Rules, table: Table, option: Int, options: Options = ()) -> Table:
    fuel, units = Catalogue(options or purchases(rules.figures.fuels))[option]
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
    for special in rules.special:
        table = special.before_refill(rules, table)
    added = at_most(refill_due(rules, table), reserve(rules, table))
    table = table._replace(fuel_market=table.fuel_market + added)
    for special in rules.special:
        table = special.after_refill(rules, table)
    return table


def at_most(units: Row, limits: Row) -> Row:
    return Row.of([jnp.minimum(*pair) for pair in zip(units, limits, strict=True)])
