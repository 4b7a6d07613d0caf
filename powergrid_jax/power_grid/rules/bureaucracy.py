"""Running plants, and income."""

import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Catalogue, Int, Row, lookup, union
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table


def possible_runs(rules: Rules, table: Table) -> Bits:
    """The ways to run a plant that has not run yet, with the fuel that the mover holds."""
    runs, plants = rules.figures.runs, table.plants[table.mover]
    possible = union(
        rules.card(table, plants[slot]).runs.only_if(~table.slots_run.has(slot))
        for slot in range(rules.figures.max_plants)
    )
    for fuel, held in enumerate(table.fuel[table.mover]):
        for units in sorted({run.burns[fuel] for run in runs} - {0}):
            burning = (i for i, run in enumerate(runs) if run.burns[fuel] == units)
            possible -= Bits.of(burning, len(runs)).only_if(held < units)
    return possible


def run(rules: Rules, table: Table, option: Int) -> Table:
    mover, slots = table.mover, range(rules.figures.max_plants)
    plant, burns = Catalogue([(r.plant, Row.of(r.burns)) for r in rules.figures.runs])[option]
    powered = table.powered[mover] + rules.card(table, plant).powers
    its_slot = Bits.where({slot: table.plants[mover][slot] == plant for slot in slots}, len(slots))
    return table._replace(
        fuel=table.fuel.set(mover, table.fuel[mover] - burns),
        powered=table.powered.set(mover, jnp.minimum(powered, table.num_cities[mover])),
        slots_run=table.slots_run | its_slot,
    )


def income(rules: Rules, cities: Int) -> Int:
    # A network can be larger than the payment card, whose last row then applies.
    card = np.array(rules.figures.income, np.int32)
    return lookup(card, jnp.minimum(cities, len(card) - 1))


def income_of(rules: Rules, table: Table, seat: Int, cities: Int) -> Int:
    """What `seat` is paid in this round for powering so many cities."""
    amount = income(rules, cities)
    for special in rules.special:
        amount = special.income(rules, table, seat, amount)
    return amount


def pay_income(rules: Rules, table: Table, seat: Int) -> Table:
    return pay(rules, table, seat, income_of(rules, table, seat, table.powered[seat]))


def pay(rules: Rules, table: Table, seat: Int, amount: Int) -> Table:
    money = table.money[seat] + amount
    if rules.figures.money_cap:
        money = jnp.minimum(money, rules.figures.money_cap)
    return table._replace(money=table.money.set(seat, money), income=table.income.set(seat, amount))
