"""Who moves: the turn order, the waiting list, and the way from phase to phase."""

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bits, Bool, Int, Row, as_int, largest, total, when
from powergrid_jax.power_grid.rules.plants import CARDS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Ended, Table, Task, row_of_seats


def everybody(rules: Rules) -> Bits:
    return Bits.of(rules.seats, rules.num_players)


def clockwise(rules: Rules) -> Row:
    return row_of_seats(rules.seats)


def most_cities(table: Table) -> Int:
    return largest(table.num_cities)


def plants_aside(rules: Rules, table: Table, seat: Int) -> list[Bits]:
    """The seat's plants that take no slot. Usually there is no such set."""
    return [plants for special in rules.special for plants in special.plants_aside(table, seat)]


def highest_plant(rules: Rules, table: Table, seat: Int) -> Int:
    aside = (plants.highest() for plants in plants_aside(rules, table, seat))
    return largest([*table.plants[seat], *aside])


def sort_turn_order(rules: Rules, table: Table) -> Table:
    """Most cities first, then the highest plant, then the lowest seat."""
    # One more city outweighs any plant.
    keys = [table.num_cities[s] * CARDS + highest_plant(rules, table, s) for s in rules.seats]
    order = row_of_seats([0] * rules.num_players)
    for seat, key in enumerate(keys):
        ahead = [other >= key for other in keys[:seat]] + [k > key for k in keys[seat + 1 :]]
        order = order.add(total(map(as_int, ahead)), seat)
    return table._replace(turn_order=order)


def first_of(order: list[Int], seats: Bits) -> Int:
    """The first of `seats` in this order; the last of the order if there is none."""
    first = order[-1]
    for seat in reversed(order[:-1]):
        first = jnp.where(seats.has(seat), seat, first)
    return first


def next_after(order: Row, seat: Int, seats: Bits) -> Int:
    """The next of `seats` after `seat` in this order, wrapping round."""
    places, later = list(order), Bits.of((), seats.size)
    passed: Bool = False
    for other in places:
        later |= Bits.single(other, seats.size).only_if(passed)
        passed |= other == seat
    return first_of(places, when((later & seats).any(), later & seats, seats))


def in_reverse(table: Table) -> Bool:
    return (table.task == Task.BUY) | (table.task == Task.BUILD)


def head_of_waiting_list(table: Table) -> Int:
    order = list(table.turn_order)
    backwards = first_of(order[::-1], table.waiting)
    return when(in_reverse(table), backwards, first_of(order, table.waiting))


def end_turn(rules: Rules, table: Table, done: Bool) -> tuple[Table, Ended]:
    """Takes a mover who is `done` off the waiting list. After the last, the next phase begins."""
    waiting = when(done, table.waiting.remove(table.mover), table.waiting)
    last = ~waiting.any()
    tasks = (Task.CHOOSE, Task.BUY, Task.BUILD, Task.RUN)
    ended = Ended(*(last & (table.task == task) for task in tasks))
    task = table.task
    for now, following in zip(ended, (*tasks[1:], Task.CHOOSE), strict=True):
        task = jnp.where(now, following, task)
    table = table._replace(
        task=task,
        waiting=when(last, everybody(rules), waiting),
        slots_run=table.slots_run.only_if(~done),
        powered=when(ended.build, Row.of([0] * rules.num_players), table.powered),
    )
    return table, ended


def next_round(rules: Rules, table: Table) -> Table:
    return table._replace(
        round=table.round + 1,
        buyers=Bits.of((), rules.num_players),
        truncated=table.round >= rules.max_rounds,
    )
