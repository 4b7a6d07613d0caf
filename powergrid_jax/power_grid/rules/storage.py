"""How much fuel a player's plants can hold.

Fuel belongs to the player, not to a plant. What the plants of its own kind have no room for is
the spill, and has to fit the room of the hybrid plants.
"""

from collections.abc import Sequence

import jax.numpy as jnp

from powergrid_jax._xla.packed import Bool, Int, Row, total
from powergrid_jax.power_grid.rules.plants import HYBRID
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.table import Table


def room(rules: Rules, table: Table, seat: Int) -> Row:
    """By fuel, then for hybrids. The spare slot counts only once a discard has closed it up."""
    plants = list(table.plants[seat])[: rules.figures.max_plants]
    if any(plant.stores for plant in rules.figures.plants):
        return total(rules.card(table, plant).stores for plant in plants)
    needs = total(rules.card(table, plant).needs for plant in plants)
    return needs + needs  # a plant stores twice what it burns


def _spill(room: Row, held: Row, fuel: int) -> Int:
    return jnp.maximum(held[fuel] - room[fuel], 0)


def _free_in_hybrids(rules: Rules, room: Row, held: Row) -> Int:
    return room[HYBRID] - total(_spill(room, held, fuel) for fuel in rules.figures.hybrid_fuels)


def free_room(rules: Rules, room: Row, held: Row, fuel: int) -> Int:
    if fuel not in rules.figures.hybrid_fuels:
        return room[fuel] - held[fuel]
    return jnp.maximum(room[fuel] - held[fuel], 0) + _free_in_hybrids(rules, room, held)


def fits_on_hybrids(rules: Rules, room: Row, held: Row, units: Sequence[int]) -> Bool:
    """Whether these of the units held can lie on the hybrids. The spill lies there already."""
    fuels = rules.figures.hybrid_fuels
    to_move = total(jnp.maximum(units[fuel] - _spill(room, held, fuel), 0) for fuel in fuels)
    return to_move <= _free_in_hybrids(rules, room, held)


def overflows(rules: Rules, room: Row, held: Row) -> Bool:
    return _free_in_hybrids(rules, room, held) < 0


def cut_each_fuel(rules: Rules, room: Row, held: Row) -> Row:
    """Keeps as much of each fuel as would fit if there were no other."""
    hybrids = rules.figures.hybrid_fuels
    most = [room[f] + room[HYBRID] if f in hybrids else room[f] for f in range(held.length)]
    return Row.of([jnp.minimum(units, limit) for units, limit in zip(held, most, strict=True)])


def cut_to_fit(rules: Rules, room: Row, held: Row) -> Row:
    """Cuts each fuel, then gives up the first hybrid fuel until both fit."""
    held = cut_each_fuel(rules, room, held)
    excess = jnp.minimum(_free_in_hybrids(rules, room, held), 0)
    return held.add(rules.figures.hybrid_fuels[0], excess)
