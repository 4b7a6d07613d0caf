"""Who is ahead, and who has won."""

import itertools

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bool, Int, as_int, largest, total
from powergrid_jax.power_grid.rules.plants import HYBRID, NUM_FUELS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table
from powergrid_jax.power_grid.rules.turns import highest_plant


def capacity(rules: Rules, table: Table, seat: Int) -> Int:
    return total(rules.card(table, plant).powers for plant in table.plants[seat])


def could_power(rules: Rules, table: Table, seat: Int) -> Int:
    """The most cities that the seat's plants could power together with the fuel that it holds."""
    figures, held = rules.figures, table.fuel[seat]
    cards = [rules.card(table, table.plants[seat][slot]) for slot in range(figures.max_plants)]
    best: Int = 0
    for count in range(1, len(cards) + 1):
        for running in itertools.combinations(cards, count):
            needs = total(card.needs for card in running)
            left = [held[fuel] - needs[fuel] for fuel in range(NUM_FUELS)]
            enough = total(left[fuel] for fuel in figures.hybrid_fuels) >= needs[HYBRID]
            for units in left:
                enough &= units >= 0
            best = largest([best, jnp.where(enough, total(card.powers for card in running), 0)])
    return best


def score(rules: Rules, table: Table, seat: Int) -> Int:
    """The cities that a seat powers at the end."""
    if not rules.printed:
        return table.powered[seat]
    return jnp.minimum(could_power(rules, table, seat), table.num_cities[seat])


def places(rules: Rules, table: Table) -> list[Int]:
    """For each seat, how many are ahead of it at the end."""
    keys = [[score(rules, table, seat), table.money[seat]] for seat in rules.seats]
    if rules.printed:
        for seat, key in enumerate(keys):
            key += [table.num_cities[seat], highest_plant(rules, table, seat)]
    return [total(as_int(_beats(other, key)) for other in keys if other is not key) for key in keys]


def _beats(first: list[Int], second: list[Int]) -> Bool:
    ahead = first[-1] > second[-1]
    for a, b in zip(first[-2::-1], second[-2::-1], strict=True):
        ahead = (a > b) | (a == b) & ahead
    return ahead
