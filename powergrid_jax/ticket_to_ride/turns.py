"""The set-up, a move, and whose turn comes next."""

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._xla.fences import fenced
from powergrid_jax._xla.loops import seldom
from powergrid_jax._xla.packed import Bits, Bool, Int, PerSeat, as_int, tied_to, union, when
from powergrid_jax.ticket_to_ride import cards, routes, tickets
from powergrid_jax.ticket_to_ride.actions import DRAW_PILE, DRAW_TICKETS, FIRST_FACE_UP, FIRST_KEEP
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.table import (
    OVER,
    SECOND_CARD,
    SETUP,
    TICKETS,
    TURN,
    Chance,
    Table,
)


def set_up(rules: Rules, for_cards: Chance, for_tickets: Chance) -> Table:
    seats = rules.num_players
    left, hands = cards.deal(rules, for_cards)
    return Table(
        mover=0,
        phase=SETUP,
        turn=0,
        last_turn=rules.options.max_turns,
        cards=left,
        tickets=tickets.deal_offer(rules, tickets.first_pile(rules, for_tickets), True),
        hands=hands,
        cars=PerSeat((rules.board.cars,) * seats),
        route_points=PerSeat((0,) * seats),
        held=jnp.zeros((seats, rules.num_tickets), jnp.uint16),
        routes=PerSeat((Bits.of((), len(rules.board.routes)),) * seats),
        networks=jnp.asarray(routes.first_networks(rules)),
        closed=PerSeat((jnp.zeros(rules.action_words, jnp.int32),) * seats),
        lines=jnp.zeros(seats, jnp.int32) if rules.options.longest_bonus else None,
    )


def play(rules: Rules, table: Table, action: Int) -> Table:
    """`action` is legal, or `rules.no_action`."""
    mover, in_setup = table.mover, table.phase == SETUP
    places = rules.places_kept[action]
    claims = (action >= rules.first_claim) & (action != rules.no_action)
    table = routes.claim(rules, table, action)
    table, takes_card, is_last_card = _take_card(rules, table, action)
    table = tickets.keep(rules, table, places)

    next_chooses = places.any() & in_setup & (mover < rules.num_players - 1)
    offers = next_chooses | (action == DRAW_TICKETS)
    table = table._replace(tickets=tickets.deal_offer(rules, table.tickets, offers))

    passes_on = claims | is_last_card | places.any()
    phase = when(takes_card, SECOND_CARD, when(action == DRAW_TICKETS, TICKETS, table.phase))
    turn = table.turn + (passes_on & ~in_setup)
    # A later claim cannot put the end off again.
    end = turn + (rules.num_players if rules.options.last_round else 0)
    brings_end = claims & (table.cars[mover] <= rules.options.end_cars)
    table = table._replace(
        mover=_seat_after(rules, mover, as_int(passes_on)),
        phase=when(passes_on & ~next_chooses, TURN, phase),
        turn=turn,
        last_turn=when(brings_end, jnp.minimum(end, table.last_turn), table.last_turn),
    )
    if not rules.options.endless_piles:
        table = _skip_those_stuck(rules, table)
    return table._replace(phase=when(table.turn >= table.last_turn, OVER, table.phase))


def _take_card(rules: Rules, table: Table, action: Int) -> tuple[Table, Bool, Bool]:
    """Also fills the row after a claim. Says if a card was taken, and if that ends the turn."""
    from_pile, from_row = action == DRAW_PILE, (action >= FIRST_FACE_UP) & (action < DRAW_TICKETS)
    left, shown = cards.take_face_up(rules, table.cards, action - FIRST_FACE_UP, from_row)
    left, drawn = cards.draw_and_turn_up(rules, left, from_pile)
    takes = from_pile | from_row
    hand = table.hands[table.mover].add(when(from_row, shown, drawn), as_int(takes))

    has_second = cards.can_draw(rules, left) | union(card < rules.wild for card in left.face_up)
    is_last = (table.phase == SECOND_CARD) | from_row & (shown == rules.wild) | ~has_second
    table = table._replace(cards=left, hands=table.hands.set(table.mover, hand))
    return table, takes, takes & is_last


def _skip_those_stuck(rules: Rules, table: Table) -> Table:
    """With no card or ticket left to take, whoever can claim no route is skipped."""
    seats = rules.num_players

    @jax.jit
    @fenced
    def try_next(table: Table, skipped: Int) -> tuple[Int, Bool]:
        seat = _seat_after(rules, table.mover, skipped)
        is_stuck = ~routes.possible_claims(rules, table, seat).any()
        return skipped + is_stuck, is_stuck & (skipped < seats - 1)

    has_cards = union(card != rules.no_card for card in table.cards.face_up)
    only_claims = (table.phase == TURN) & ~has_cards & (tickets.pile_size(table.tickets) == 0)
    start = tied_to(table.turn, (jnp.int32(0), only_claims))
    skipped, _ = seldom(seats, lambda s: s[1], lambda s: try_next(table, s[0]), start)

    all_stuck = skipped == seats
    counted = jnp.where(all_stuck, 0, jnp.minimum(skipped, table.last_turn - table.turn))
    return table._replace(
        mover=_seat_after(rules, table.mover, counted),
        turn=table.turn + counted,
        last_turn=when(all_stuck, table.turn, table.last_turn),
    )


def _seat_after(rules: Rules, seat: Int, steps: Int) -> Int:
    return seat + steps - when(seat + steps >= rules.num_players, rules.num_players, 0)


def legal(rules: Rules, table: Table) -> jax.Array:
    """The set of the legal actions. A finished game has the first, so that none is without."""
    starts_turn, in_setup = table.phase == TURN, table.phase == SETUP
    takes_card = starts_turn | (table.phase == SECOND_CARD)
    allowed = {
        DRAW_PILE: takes_card & cards.can_draw(rules, table.cards) | (table.phase == OVER),
        DRAW_TICKETS: starts_turn & (tickets.pile_size(table.tickets) > 0),
    }
    for slot, card in enumerate(table.cards.face_up):
        is_wild = card == rules.wild
        allowed[FIRST_FACE_UP + slot] = takes_card & (card < rules.wild) | starts_turn & is_wild
    for action in range(FIRST_KEEP, rules.first_claim):
        places = rules.meanings[action].places or ()
        allowed[action] = table.tickets.offer[places[-1]] > 0
        if len(places) < rules.options.tickets_kept_at_start:
            allowed[action] &= ~in_setup

    words = jnp.where(starts_turn, routes.possible_claims(rules, table, table.mover), 0)
    for index, word in enumerate(Bits.where(allowed, rules.first_claim).words):
        words |= jnp.where(np.arange(rules.action_words) == index, word, 0)
    return words
