"""The plant market of the paper's engine. A move changes it once at most."""

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, Bool, Int, as_int, when
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Market, Table


def update(rules: Rules, table: Table, sold: Int, step2_begins: Bool, round_ends: Bool) -> Table:
    market = table.market
    # Once the lower row is used up, nothing is scrapped any more.
    scraps = step2_begins | round_ends & (table.step == 3) & (market.lower_row > 0)
    buries = round_ends & (table.step < 3)
    highest = market.plants.highest()
    market = _remove(market, when(buries, highest, when(scraps, market.plants.lowest(), sold)))
    market = market._replace(pile=when(buries, piles.put_under(market.pile, highest), market.pile))
    table = table._replace(market=market)
    return when((sold != NO_PLANT) | step2_begins | round_ends, _draw(rules, table), table)


def _remove(market: Market, plant: Int) -> Market:
    place = (market.plants & Bits.below(plant, CARDS)).count()
    from_lower_row = (plant != NO_PLANT) & (place < market.lower_row)
    lower_row = market.lower_row - as_int(from_lower_row)
    return market._replace(plants=market.plants.remove(plant), lower_row=lower_row)


def _draw(rules: Rules, table: Table) -> Table:
    pile, card = piles.draw(table.market.pile)
    market = table.market._replace(pile=pile)
    full_row = rules.figures.on_offer - as_int(table.step == 3)
    with_plant = market._replace(
        plants=market.plants.add(card),
        lower_row=market.lower_row + as_int(market.lower_row < full_row),
        discount=when(card < market.discount, NO_PLANT, market.discount),
    )
    # Step 3 starts at once, even in the middle of a phase, and the pile is not shuffled.
    in_step3 = market._replace(
        plants=market.plants.without_lowest(),
        lower_row=jnp.maximum(market.lower_row - 1, 0),
        discount=NO_PLANT,
    )
    market = when(card == STEP3_CARD, in_step3, when(card != NO_PLANT, with_plant, market))
    return table._replace(market=market, step=when(card == STEP3_CARD, 3, table.step))
