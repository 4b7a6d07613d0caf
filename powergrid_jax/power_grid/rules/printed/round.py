"""A move under the printed rules, and what follows when it ends a phase."""

from powergrid_jax._xla.packed import Bool, Int, union, when
from powergrid_jax.power_grid.rules import building, bureaucracy, fuel, moves, turns
from powergrid_jax.power_grid.rules.draws import CYCLE, REPLACE, Before, Draw
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.printed import auction, market
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Ended, Move, Table, Task


def play(rules: Rules, table: Table, action: Int) -> Table:
    before, actions, cities = table, rules.actions, turns.most_cities(table)
    in_auction, passes = table.task <= Task.RETURN, actions.pass_round.holds(action)
    paid = bureaucracy.pay_income(rules, table, table.mover)
    table = when(passes & (table.task == Task.RUN), paid, table)
    table = moves.play(rules, table, action)
    table, bought = auction.play(rules, table, action)
    selling = _only_if(bought, _after_sale(rules, table))
    selling += _only_if(passes & in_auction, _on_declining(rules, table))
    growing = _only_if(building.site_of(rules, action).builds, _after_building(rules, table))
    table, ended = turns.end_turn(rules, table, passes | bought)

    step2_begins = ended.build & (table.step == 1) & _step2_is_due(rules, before, cities)
    game_ends = ended.build & (cities >= rules.end_cities(table))
    bureaucracy_opens = ended.build & ~game_ends
    in_step2 = table._replace(step=2, market=market.begin_step2(rules, table.market))
    table = when(step2_begins, in_step2, table)
    table = when(ended.bureaucracy, fuel.refill(rules, table), table)
    selling += _only_if(ended.auction, _end_of_auction(rules, table))
    growing += _only_if(step2_begins, [CYCLE])
    growing += _only_if(bureaucracy_opens, _before_bureaucracy(rules, table))
    closing = _only_if(ended.bureaucracy, _end_of_round(rules, table))
    step3_may_begin = union(ended) & ~game_ends
    last = _only_if(step3_may_begin & (table.step == 1), _missed_step2(rules))
    last += _only_if(bureaucracy_opens, _after_step3_card(rules, table))
    table = market.carry_out(rules, table, [selling, growing, closing], in_auction, last)

    for special in rules.special:
        table = when(bureaucracy_opens, special.bureaucracy_opens(rules, table), table)
    step3_begins = table.market.step3_drawn & step3_may_begin
    table = when(step3_begins, _begin_step3(rules, table, in_auction), table)
    order_changes = _turn_order_changes(rules, table, ended)
    table = when(order_changes, turns.sort_turn_order(rules, table), table)
    table = when(ended.bureaucracy, _begin_round(rules, table), table)
    table = table._replace(
        mover=when(passes | bought, turns.head_of_waiting_list(table), table.mover),
        task=when(game_ends, Task.NONE, table.task),
    )
    for special in rules.special:
        table = special.after_move(rules, table, Move(before, action, ended, game_ends))
    return table


def _only_if(event: Bool, draws: list[Draw]) -> list[Draw]:
    return [draw.only_if(event) for draw in draws]


def _after_sale(rules: Rules, table: Table) -> list[Draw]:
    draws = [REPLACE]
    for special in rules.special:
        draws = special.after_sale(rules, table, draws)
    return draws


def _on_declining(rules: Rules, table: Table) -> list[Draw]:
    return [draw for special in rules.special for draw in special.on_declining(rules, table)]


def _after_building(rules: Rules, table: Table) -> list[Draw]:
    plants = table.market.plants
    outgrown = plants.any() & (plants.lowest() <= table.num_cities[table.mover])
    return [CYCLE.only_if(outgrown)] if rules.figures.obsolete_plants else []


def _end_of_auction(rules: Rules, table: Table) -> list[Draw]:
    draws = []
    if times := rules.figures.scrapped_if_unsold:
        draws.append(CYCLE._replace(times=times).only_if(~table.buyers.any()))
    if rules.figures.discount:
        draws.append(CYCLE._replace(wanted=lambda market: market.discount != NO_PLANT))
    return draws


def _before_bureaucracy(rules: Rules, table: Table) -> list[Draw]:
    return [draw for special in rules.special for draw in special.before_bureaucracy(rules, table)]


def _end_of_round(rules: Rules, table: Table) -> list[Draw]:
    early = [Draw(Before.HIGHEST_UNDER_PILE, wanted=lambda market: ~market.step3_drawn)]
    for special in rules.special:
        early = special.end_of_early_round(rules, table, early)
    return [*_only_if(table.step < 3, early), CYCLE.only_if(table.step == 3)]


def _step2_is_due(rules: Rules, table: Table, most_cities: Int) -> Bool:
    due: Bool = most_cities >= rules.figures.step2_cities
    for special in rules.special:
        due = special.step2_is_due(rules, table, due)
    return due


def _missed_step2(rules: Rules) -> list[Draw]:
    change = Draw(Before.MISSED_STEP2, wanted=lambda market: market.step3_drawn)
    return [change] if rules.figures.step2_before_step3 else []


def _after_step3_card(rules: Rules, table: Table) -> list[Draw]:
    return [draw for special in rules.special for draw in special.after_step3_card(rules, table)]


def _begin_step3(rules: Rules, table: Table, after_auction: Bool) -> Table:
    # The lowest plant has gone already in any other phase, and before a missed Step 2.
    scraps = after_auction & (table.step > 1) if rules.figures.step2_before_step3 else after_auction
    smaller = when(scraps, market.scrap_lowest(table.market), table.market)
    return table._replace(step=3, market=smaller._replace(step3_drawn=False))


def _turn_order_changes(rules: Rules, table: Table, ended: Ended) -> Bool:
    changes = ended.bureaucracy | ended.auction & (table.round == 1)
    for special in rules.special:
        changes = special.turn_order_changes(ended, changes)
    return changes


def _begin_round(rules: Rules, table: Table) -> Table:
    if rules.figures.discount:
        lowest = table.market.plants.lowest()
        table = table._replace(market=table.market._replace(discount=lowest, discount_unsold=False))
    return turns.next_round(rules, table)
