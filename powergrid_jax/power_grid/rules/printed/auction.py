"""The auction phase of the printed rules."""

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, Bool, Int, pick, when
from powergrid_jax.power_grid.rules import auction, storage, turns
from powergrid_jax.power_grid.rules.actions import MAX_BID
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, Table, Task


def legal(rules: Rules, table: Table) -> Bits:
    actions, sale, money = rules.actions, table.auction, table.money[table.mover]
    choosing, bidding = table.task == Task.CHOOSE, table.task == Task.BID
    barred = Bits.of((), CARDS)
    for special in rules.special:
        barred |= special.barred_plants(rules, table)

    discounted = Bits.single(table.market.discount, CARDS).only_if(money > 0)
    affordable = auction.numbered_up_to(money) | discounted
    plants = auction.on_offer(rules, table) & affordable - barred
    # Everybody buys in round 1, unless a board of the user's leaves them nothing to buy.
    may_decline = (table.round > 1) | ~plants.any()
    moves = (
        actions.pass_round.allow(choosing & may_decline)
        | actions.auction.allow(choosing, auction.as_options(rules, plants))
        | actions.pass_bid.allow(bidding & (sale.leader != NOBODY))
        | actions.return_fuel.allow(table.task == Task.RETURN)
    )

    may_bid = bidding & ~barred.has(sale.plant)
    if not rules.any_bids:
        return moves | actions.increase_bid.allow(may_bid & (money > sale.bid))
    lowest = jnp.maximum(sale.bid + 1, auction.minimum_bid(table, sale.plant))
    highest = when(sale.bidders.remove(table.mover).any(), money, lowest)
    amounts = Bits.below(highest, MAX_BID) - Bits.below(lowest - 1, MAX_BID)
    return moves | actions.bid.allow(may_bid, amounts)


def play(rules: Rules, table: Table, action: Int) -> tuple[Table, Bool]:
    """Also returns whether a purchase is now complete, with its discard and returned fuel."""
    actions = rules.actions
    table, made_room = _make_room(rules, table, action)

    opens, passes = actions.auction.holds(action), actions.pass_bid.holds(action)
    plant = auction.chosen_plant(rules, action)
    if rules.any_bids:
        bids, amount = actions.bid.holds(action), actions.bid.option(action) + 1
    else:
        bids = opens | actions.increase_bid.holds(action)
        amount = when(opens, auction.minimum_bid(table, plant), table.auction.bid + 1)
    table = when(opens, auction.open_sale(table, plant), table)
    table = when(bids, auction.bid(table, amount), table)
    table = when(passes, auction.drop_out(table), table)

    sale = table.auction
    sells = (bids | passes) & ~sale.bidders.remove(sale.leader).any()
    following = turns.next_after(turns.clockwise(rules), table.mover, sale.bidders)
    table = table._replace(mover=when(bids | passes, following, table.mover))
    table = when(sells, _sell(rules, table), table)
    return table, (sells | made_room) & (table.task == Task.CHOOSE)


def _sell(rules: Rules, table: Table) -> Table:
    plant, market = table.auction.plant, table.market
    discount = when(plant == market.discount, NO_PLANT, market.discount)
    market = market._replace(plants=market.plants.remove(plant), discount=discount)
    table = auction.sell(rules, table._replace(market=market))
    for special in rules.special:
        table = special.plant_bought(rules, table, plant)
    return table


def _make_room(rules: Rules, table: Table, action: Int) -> tuple[Table, Bool]:
    """A discard, or a unit of fuel given up after one. Also returns whether `action` is either."""
    actions, mover = rules.actions, table.mover
    discards, returns = actions.discard.holds(action), actions.return_fuel.holds(action)
    table = when(discards, auction.discard(table, actions.discard.option(action)), table)

    room, held = storage.room(rules, table, mover), table.fuel[mover]
    returned = pick(rules.figures.hybrid_fuels, actions.return_fuel.option(action))
    held = when(returns, held.add(returned, -1), storage.cut_each_fuel(rules, room, held))
    task = when(storage.overflows(rules, room, held), Task.RETURN, Task.CHOOSE)
    after = table._replace(task=task, fuel=table.fuel.set(mover, held))
    return when(discards | returns, after, table), discards | returns
