"""The auction phase of the paper's engine."""

from powergrid_jax._xla.packed import Bits, Bool, Int, when
from powergrid_jax.power_grid.rules import auction, storage, turns
from powergrid_jax.power_grid.rules.plants import NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table, Task


def legal(rules: Rules, table: Table) -> Bits:
    actions, money = rules.actions, table.money[table.mover]
    choosing, bidding = table.task == Task.CHOOSE, table.task == Task.BID
    # Even the discounted plant takes its full number to open.
    plants = auction.on_offer(rules, table) & auction.numbered_up_to(money)
    may_raise = (money > table.auction.bid) & (table.auction.leader != table.mover)
    return (
        actions.pass_round.allow(choosing)
        | actions.auction.allow(choosing, auction.as_options(rules, plants))
        | actions.increase_bid.allow(bidding & may_raise)
        | actions.pass_bid.allow(bidding)
    )


def play(rules: Rules, table: Table, action: Int) -> tuple[Table, Int, Bool]:
    """Also returns the plant that was sold, or NO_PLANT, and whether its buyer is now done."""
    actions = rules.actions
    opens, raises = actions.auction.holds(action), actions.increase_bid.holds(action)
    passes, discards = actions.pass_bid.holds(action), actions.discard.holds(action)
    table = when(discards, _discard(rules, table, actions.discard.option(action)), table)
    table = when(opens, _open(table, auction.chosen_plant(rules, action)), table)
    table = when(raises, auction.bid(table, table.auction.bid + 1), table)
    table = when(passes, auction.drop_out(table), table)

    # An opener with no rival moves again, and buys by passing.
    sale = table.auction
    sells = passes & ~sale.bidders.remove(sale.leader).any()
    following = turns.next_after(table.turn_order, table.mover, sale.bidders)
    table = table._replace(mover=when(opens | raises | passes, following, table.mover))
    table = when(sells, auction.sell(rules, table), table)
    done = (sells | discards) & (table.task == Task.CHOOSE)
    return table, when(sells, sale.plant, NO_PLANT), done


def _open(table: Table, plant: Int) -> Table:
    table = auction.bid(auction.open_sale(table, plant), auction.minimum_bid(table, plant))
    discount = when(plant == table.market.discount, NO_PLANT, table.market.discount)
    return table._replace(market=table.market._replace(discount=discount))


def _discard(rules: Rules, table: Table, slot: Int) -> Table:
    table, mover = auction.discard(table, slot), table.mover
    kept = storage.cut_to_fit(rules, storage.room(rules, table, mover), table.fuel[mover])
    return table._replace(fuel=table.fuel.set(mover, kept))
