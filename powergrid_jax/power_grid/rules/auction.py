"""The parts of the auction phase that all rule sets share."""

import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.packed import Bits, Int, as_int, lookup, total, when
from powergrid_jax.power_grid.rules.figures import MAX_MARKET
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import NOBODY, Auction, Table, Task


def no_auction(rules: Rules) -> Auction:
    return Auction(NO_PLANT, 0, NOBODY, Bits.of((), rules.num_players))


def on_offer(rules: Rules, table: Table) -> Bits:
    plants = table.market.plants
    offer = when(table.step == 3, plants, plants - plants.without_lowest(rules.figures.on_offer))
    for special in rules.special:
        offer = special.on_offer(rules, table, offer)
    return offer


def numbered_up_to(money: Int) -> Bits:
    return Bits.below(money + 1, CARDS)


def as_options(rules: Rules, plants: Bits) -> Bits:
    """From plant numbers to the options of the `auction` actions."""
    numbers = rules.figures.plant_numbers
    return plants.moved(((number, i) for i, number in enumerate(numbers)), len(numbers))


def chosen_plant(rules: Rules, action: Int) -> Int:
    numbers = np.array(rules.figures.plant_numbers, np.int32)
    return lookup(numbers, rules.actions.auction.option(action))


def minimum_bid(table: Table, plant: Int) -> Int:
    return jnp.where(plant == table.market.discount, 1, plant)


def open_sale(table: Table, plant: Int) -> Table:
    auction = table.auction._replace(plant=plant, bidders=table.waiting)
    return table._replace(task=Task.BID, auction=auction)


def bid(table: Table, amount: Int) -> Table:
    return table._replace(auction=table.auction._replace(bid=amount, leader=table.mover))


def drop_out(table: Table) -> Table:
    bidders = table.auction.bidders.remove(table.mover)
    return table._replace(auction=table.auction._replace(bidders=bidders))


def sell(rules: Rules, table: Table) -> Table:
    """The high bidder pays and takes the plant, and has to discard if it is one too many."""
    plant, price, buyer, _ = table.auction
    owned = table.plants[buyer]
    slot = total(as_int(other != NO_PLANT) for other in owned)
    return table._replace(
        task=when(slot == rules.figures.max_plants, Task.DISCARD, Task.CHOOSE),
        mover=buyer,
        auction=no_auction(rules),
        buyers=table.buyers.add(buyer),
        money=table.money.add(buyer, -price),
        plants=table.plants.set(buyer, owned.add(slot, plant)),
    )


def discardable(rules: Rules) -> Bits:
    """Any slot but that of the new plant."""
    return Bits.of(range(rules.figures.max_plants), rules.figures.most_plants)


def discard(table: Table, slot: Int) -> Table:
    plants = table.plants.set(table.mover, table.plants[table.mover].without(slot))
    return table._replace(task=Task.CHOOSE, plants=plants)


def on_display(table: Table) -> list[Int]:
    """The plants of the market, ascending, filled up with NO_PLANT."""
    return [table.market.plants.without_lowest(place).lowest() for place in range(MAX_MARKET)]
