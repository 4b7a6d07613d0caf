"""Running plants, and income."""

import collections

import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Catalogue, Int, Row, lookup, union
from powergrid_jax.power_grid.rules import storage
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
    if rules.figures.hybrids_burn_own_fuel:
        possible -= _runs_on_fuel_elsewhere(rules, table)
    return possible


def _runs_on_fuel_elsewhere(rules: Rules, table: Table) -> Bits:
    """The ways to run a hybrid for which other fuel leaves no room on it."""
    figures, held = rules.figures, table.fuel[table.mover]
    room = storage.room(rules, table, table.mover)
    hybrid_runs = {run for plant in figures.plants if len(plant.fuels) > 1 for run in plant.runs}
    by_mix = collections.defaultdict(list)
    for option, run in enumerate(figures.runs):
        if run in hybrid_runs:
            by_mix[run.burns].append(option)
    barred = Bits.of((), len(figures.runs))
    for burns, options in by_mix.items():
        fits = storage.fits_on_hybrids(rules, room, held, burns)
        barred |= Bits.of(options, barred.size).only_if(~fits)
    return barred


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
