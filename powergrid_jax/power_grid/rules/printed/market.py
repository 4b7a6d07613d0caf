"""The plant market of the printed rules.

Events queue their draws for one short loop, since under `vmap` each copy of the draw in the code
would be paid on every move.
"""

import functools
from collections.abc import Sequence

import jax.numpy as jnp
from jax import lax

from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.loops import by_device, while_at_most
from powergrid_jax._xla.packed import Bits, Bool, Int, union, when
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules import turns
from powergrid_jax.power_grid.rules.draws import Before, Draw, Queue
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Market, Table


def scrap_lowest(market: Market) -> Market:
    # The token can only lie on the lowest plant.
    return market._replace(
        plants=market.plants.without_lowest(),
        discount=NO_PLANT,
        discount_unsold=market.discount_unsold | (market.discount != NO_PLANT),
    )


def begin_step2(rules: Rules, market: Market) -> Market:
    """What a board adds to the change, before its cycle."""
    for special in rules.special:
        market = special.step2_begins(market)
    return market


def carry_out(
    rules: Rules,
    table: Table,
    phases: Sequence[list[Draw]],
    in_auction: Bool,
    last: Sequence[Draw] = (),
) -> Table:
    """Works through the draws in order. A move has only those of one phase, and the `last`."""
    draws = [draw for phase in (*phases, last) for draw in phase]
    outgrown = turns.most_cities(table) if rules.figures.obsolete_plants else 0

    def due(queue: Queue) -> list[Bool]:
        return [(queue.times[i] > 0) & draw.wanted(queue.market) for i, draw in enumerate(draws)]

    def draw_one(queue: Queue, skip_obsolete: bool = False) -> Queue:
        market, times, busy = queue
        starts = dict.fromkeys(Before, jnp.bool_(False))
        for i, is_due in enumerate(due(queue)):
            starts[draws[i].before] |= is_due & ~busy
            # A draw that is passed over is not wanted later either.
            times = when(busy, times, times.set(i, when(is_due, times[i] - 1, 0)))
            busy |= is_due
        scraps = starts[Before.SCRAP_LOWEST]
        if any(draw.before is Before.MISSED_STEP2 for draw in draws):
            # In the auction phase, the Step 3 card has yet to take the lowest plant.
            missed = starts[Before.MISSED_STEP2]
            market = when(missed & in_auction, scrap_lowest(market), market)
            market, scraps = when(missed, begin_step2(rules, market), market), scraps | missed
        market = when(scraps, scrap_lowest(market), market)
        market = when(starts[Before.HIGHEST_UNDER_PILE], _put_under(rules, market), market)
        if skip_obsolete:
            market = market._replace(pile=piles.scrap_from_top(market.pile, outgrown))
        market, again = _draw(market, outgrown, in_auction)
        return Queue(market, times, again)

    def unfinished(queue: Queue) -> Bool:
        return union([queue.again, *due(queue)])

    def on_cpu(queue: Queue) -> Queue:
        return lax.while_loop(unfinished, fenced(draw_one), queue)

    def on_gpu(queue: Queue) -> Queue:
        # With obsolete plants out of the way, only one that undercuts the discount needs another.
        passes = max(sum(draw.times for draw in phase) for phase in phases) + rules.figures.discount
        passes += sum(draw.times for draw in last)
        one = functools.partial(draw_one, skip_obsolete=rules.figures.obsolete_plants)
        return while_at_most(passes, unfinished, one, queue)

    queue = by_device(Queue.of(table.market, draws), cpu=on_cpu, gpu=on_gpu)
    return table._replace(market=queue.market)


def _put_under(rules: Rules, market: Market) -> Market:
    candidates = market.plants
    for special in rules.special:
        candidates = special.may_go_under_pile(candidates)
    plant = candidates.highest()
    pile = when(candidates.any(), piles.put_under(market.pile, plant), market.pile)
    return market._replace(plants=market.plants.remove(plant), pile=pile)


def _draw(market: Market, outgrown: Int, in_auction: Bool) -> tuple[Market, Bool]:
    """Turns up one card. Also returns whether it was scrapped, so that another is due."""
    pile, card = piles.draw(market.pile)
    is_step3 = card == STEP3_CARD
    is_plant = (card != NO_PLANT) & ~is_step3
    obsolete = is_plant & (card <= outgrown)
    undercuts = is_plant & ~obsolete & (card < market.discount)
    market = market._replace(
        pile=pile,
        plants=market.plants | Bits.single(card, CARDS).only_if(is_plant & ~obsolete & ~undercuts),
        discount=when(undercuts, NO_PLANT, market.discount),
        step3_drawn=market.step3_drawn | is_step3,
    )
    # In the auction phase this scrapping waits for the end of the phase.
    return when(is_step3 & ~in_auction, scrap_lowest(market), market), obsolete | undercuts
