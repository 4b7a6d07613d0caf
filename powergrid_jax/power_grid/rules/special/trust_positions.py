"""The Trust's part of a set-up and of a position, in plain values."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from powergrid_jax._io.entries import Entry, distinct, listing
from powergrid_jax._xla.packed import Bits, Row
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.rules import building, fuel
from powergrid_jax.power_grid.rules.figures import read_fuel, read_plant_numbers
from powergrid_jax.power_grid.rules.houses import TRUST, Houses
from powergrid_jax.power_grid.rules.plants import NO_PLANT, NUM_FUELS
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Given
from powergrid_jax.power_grid.rules.table import Table, Task, TrustPieces, row_of_plants

_KEYS = ("plants", "fuel", "cities", "first_plots", "houses_left")


def write_setup(rules: Rules, trust: TrustPieces) -> list[int]:
    """Its first cities. Before a draft, all cities by their rank."""
    if not rules.draft:
        return trust.cities.members()
    return sorted(range(rules.num_cities), key=lambda c: [bool(b.has(c)) for b in trust.ranks])


def read_ranks(rules: Rules, regions: RegionSet, entry: Entry, count: int) -> np.ndarray:
    """int32[cities]. Those that `entry` lists come first, and the others follow by their id."""
    first = _read_cities(rules, entry, None if rules.draft else regions)
    if first and not rules.draft and not is_start(rules, first, count):
        entry.fail(f"expected {count} cities, each connected to another of them, in one group")
    order = [*first, *(city for city in range(rules.num_cities) if city not in first)]
    return np.argsort(order).astype(np.int32)


def is_start(rules: Rules, cities: Collection[int], count: int) -> bool:
    return len(cities) == count and len(rules.board.groups(cities)) == 1


def write_position(rules: Rules, table: Table, full: bool) -> dict[str, Any]:
    trust = table.memory["trust"]
    written = {
        "plants": [int(plant) for plant in trust.plants if plant != NO_PLANT],
        "fuel": dict(zip(rules.figures.fuels, map(int, trust.fuel), strict=True)),
        "cities": trust.cities.members(),
        "houses_left": int(trust.houses_left),
    }
    if full:
        owners = building.owners(rules, table)
        written["first_plots"] = [c for c in trust.cities.members() if owners[c][0] == TRUST]
    return written


def read_plants(rules: Rules, given: Given, most: int) -> tuple[int, ...]:
    entry = _fields(given).get("plants", Entry([]))
    entry.items(most=most)
    return read_plant_numbers(entry, rules.stack.cards[:-1])


def read_position(
    rules: Rules, table: Table, given: Given, houses: int, start_houses: int, max_plants: int
) -> Table:
    """`table` has all else. Where no house stands yet, the Trust's are left for chance to place."""
    fields, regions = _fields(given), frozenset(table.regions.members())
    numbers = sorted(read_plants(rules, given, max_plants))
    listed = fields.get("cities", Entry([]))
    cities = _read_cities(rules, listed, regions)
    if cities and table.task == Task.DRAFT:
        listed.fail("no house is built during the draft")
    listed.items(most=houses)

    left = houses - max(len(cities), start_houses)
    if not (cities or any(table.num_cities)) and (table.task == Task.DRAFT or not fields):
        left = houses
    if "houses_left" in fields:
        left = fields["houses_left"].integer(0, left)
    table = _with_houses(rules, table, listed, cities, fields.get("first_plots"))
    trust = table.memory["trust"]._replace(
        plants=row_of_plants([*[NO_PLANT] * (max_plants - len(numbers)), *numbers], 0),
        cities=Bits.of(cities, rules.num_cities),
        houses_left=left,
    )
    table = table.remember(trust=trust)
    return _with_fuel(rules, table, fields["fuel"], given) if "fuel" in fields else table


def _fields(given: Given) -> Mapping[str, Entry]:
    fields = given["trust"].table(_KEYS) if "trust" in given else {}
    return {key: entry for key, entry in fields.items() if entry.value is not None}


def _read_cities(rules: Rules, entry: Entry, regions: RegionSet | None) -> tuple[int, ...]:
    items = entry.items(most=rules.num_cities)
    cities = distinct("city", items, list(map(rules.board.read_city, items)))
    for item, city in zip(items, cities, strict=True):
        if regions and rules.board.cities[city].region not in regions:
            names = listing(rules.board.region_names(regions))
            item.fail(f"{rules.board.cities[city].name} is outside the regions in play, {names}")
    return cities


def _with_houses(
    rules: Rules, table: Table, listed: Entry, cities: Collection[int], first_plots: Entry | None
) -> Table:
    """By default the Trust has the second plot wherever a player has a house too."""
    owners = list(map(list, building.owners(rules, table)))
    first = _read_cities(rules, first_plots, None) if first_plots else ()
    if first_plots and (others := set(first).difference(cities)):
        first_plots.fail(f"the Trust has no house in the cities {listing(sorted(others))}")
    for city in cities:
        # Only its house on a second plot can stand there before the Step allows that.
        most = max(table.step - 1, int(city not in first))
        if len(owners[city]) > most:
            listed.fail(
                f"beside the Trust's house, {rules.board.cities[city].name} has room for {most} "
                f"in Step {table.step}, not for {len(owners[city])}"
            )
        owners[city].insert(0 if city in first else 1, TRUST)
    return table._replace(houses=Houses.of(owners, rules.padded_cities))


def _with_fuel(rules: Rules, table: Table, entry: Entry, given: Given) -> Table:
    """It comes from the reserve, or from a fuel market that the position leaves out."""
    held, spare = read_fuel(rules.figures, entry, [0] * NUM_FUELS), fuel.reserve(rules, table)
    on_sale = list(map(int, table.fuel_market))
    if any(held) and table.task not in (Task.BUY, Task.BUILD, Task.RUN, Task.NONE):
        entry.fail("the Trust holds fuel only from the fuel phase to the end of the round")
    for kind, name in enumerate(rules.figures.fuels):
        lacking = max(held[kind] - int(spare[kind]), 0)
        if lacking > (0 if "fuel_market" in given else on_sale[kind]):
            entry.fail(f"the players and the market leave only {spare[kind]} {name}")
        on_sale[kind] -= lacking
    trust = table.memory["trust"]._replace(fuel=Row.of(held))
    return table._replace(fuel_market=Row.of(on_sale)).remember(trust=trust)
