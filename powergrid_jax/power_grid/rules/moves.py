"""The moves that are the same under all rule sets."""

from powergrid_jax._xla.packed import Bits, Int, when
from powergrid_jax.power_grid.rules import auction, building, bureaucracy, draft, fuel
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table, Task


def legal(rules: Rules, table: Table) -> Bits:
    actions, task, mover = rules.actions, table.task, table.mover
    cities = building.open_cities(rules, table, mover, table.money[mover])
    moves = (
        actions.pass_round.allow((task == Task.BUY) | (task == Task.BUILD) | (task == Task.RUN))
        | actions.discard.allow(task == Task.DISCARD, auction.discardable(rules))
        | actions.buy.allow(task == Task.BUY, fuel.possible_purchases(rules, table))
        | actions.build.allow(task == Task.BUILD, cities)
        | actions.run.allow(task == Task.RUN, bureaucracy.possible_runs(rules, table))
    )
    if rules.draft:
        moves |= actions.pick_region.allow(task == Task.DRAFT, draft.pickable(rules, table))
    return moves


def play(rules: Rules, table: Table, action: Int) -> Table:
    buy, run = rules.actions.buy, rules.actions.run
    table = building.build(rules, table, building.site_of(rules, action))
    table = when(buy.holds(action), fuel.buy(rules, table, buy.option(action)), table)
    table = when(run.holds(action), bureaucracy.run(rules, table, run.option(action)), table)
    if rules.draft:
        pick = rules.actions.pick_region
        picks, region = pick.holds(action), pick.option(action)
        table = when(picks, draft.pick_region(rules, table, region), table)
    return table
