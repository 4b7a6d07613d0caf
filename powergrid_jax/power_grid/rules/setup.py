"""Laying out the table for a deal."""

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, PerSeat, Row, union, width_for
from powergrid_jax.power_grid.rules import pile as piles
from powergrid_jax.power_grid.rules import turns
from powergrid_jax.power_grid.rules.auction import no_auction
from powergrid_jax.power_grid.rules.deal import Deal, lay_out_special
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, NUM_FUELS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import (
    Market,
    Pile,
    Table,
    Task,
    row_of_plants,
    row_of_seats,
)


def set_up(rules: Rules, deal: Deal) -> Table:
    figures, players = rules.figures, rules.num_players
    market = Bits.pack(deal.market, CARDS)
    size = (deal.ring != NO_PLANT).sum(dtype=jnp.int32)
    pile = Pile(
        ring=piles.pack_ring(deal.ring),
        top=len(deal.ring) - size,
        size=size,
        unseen=Bits.of(rules.stack.cards, CARDS) - market,
        under=Bits.of((), CARDS),
        reshuffle=piles.pack_ranks(deal.reshuffle) if rules.printed else (),
    )
    if buried := rules.stack.under_step3:
        under = union(Bits.single(card, CARDS) for card in deal.ring[-buried:])
        pile = pile._replace(size=size - buried, under=under)
    table = Table(
        round=1,
        step=1,
        task=Task.DRAFT if rules.draft else Task.CHOOSE,
        mover=deal.turn_order[0],
        turn_order=row_of_seats(list(deal.turn_order)),
        waiting=turns.everybody(rules),
        regions=deal.regions,
        market=Market(
            plants=market,
            pile=pile,
            discount=market.lowest() if figures.discount and rules.printed else NO_PLANT,
            lower_row=figures.on_offer,
            step3_drawn=False,
            discount_unsold=False,
        ),
        auction=no_auction(rules),
        buyers=Bits.of((), players),
        fuel_market=Row.of(figures.fuel_start),
        houses=rules.first_houses(),
        routes=jnp.zeros((players, rules.padded_cities), rules.routes.dtype),
        money=PerSeat((figures.start_money,) * players),
        plants=PerSeat((row_of_plants((), figures.max_plants + 1),) * players),
        fuel=PerSeat((Row.of([0] * NUM_FUELS),) * players),
        cities=PerSeat((Bits.of((), rules.num_cities),) * players),
        num_cities=Row.of([0] * players),
        slots_run=Bits.of((), figures.max_plants),
        powered=Row.of([0] * players),
        income=Row.of([0] * players, width_for(max(figures.income))),
        memory=rules.first_memory(),
        truncated=False,
    )
    return lay_out_special(rules, table, deal.special)
