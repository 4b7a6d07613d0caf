"""A move under the paper's rules, and what follows when it ends a phase."""

from powergrid_jax._xla.packed import Int, when
from powergrid_jax.power_grid.rules import bureaucracy, fuel, moves, turns
from powergrid_jax.power_grid.rules.paper import auction, market
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table, Task


def play(rules: Rules, table: Table, action: Int) -> Table:
    figures, cities = rules.figures, turns.most_cities(table)
    table = moves.play(rules, table, action)
    table, sold, buyer_done = auction.play(rules, table, action)
    done = rules.actions.pass_round.holds(action) | buyer_done
    table, ended = turns.end_turn(rules, table, done)
    table = table._replace(mover=when(done, turns.head_of_waiting_list(table), table.mover))

    step2_begins = ended.build & (table.step == 1) & (cities >= figures.step2_cities)
    game_ends = ended.bureaucracy & (cities >= figures.end_cities)
    round_ends = ended.bureaucracy & ~game_ends
    table = table._replace(
        step=when(step2_begins, 2, table.step), task=when(game_ends, Task.NONE, table.task)
    )
    table = when(round_ends, _end_round(rules, table), table)
    table = market.update(rules, table, sold, step2_begins, round_ends)

    discount = when(ended.auction, NO_PLANT, table.market.discount)
    if figures.discount:
        discount = when(round_ends & (table.step == 2), table.market.plants.lowest(), discount)
    return table._replace(market=table.market._replace(discount=discount))


def _end_round(rules: Rules, table: Table) -> Table:
    for seat in rules.seats:
        table = bureaucracy.pay_income(rules, table, seat)
    # The engine leaves the first move of the new round with the last player of the old one.
    table = table._replace(mover=table.turn_order[rules.num_players - 1])
    return turns.next_round(rules, turns.sort_turn_order(rules, fuel.refill(rules, table)))
