"""Reads what the players of a position own."""

from collections.abc import Sequence
from typing import NamedTuple

from powergrid_jax._io.entries import Entry, distinct, listing
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.positions.fields import Fields, plants_in_game
from powergrid_jax.power_grid.rules.figures import read_fuel, read_plant_number
from powergrid_jax.power_grid.rules.layers import MAX_MONEY
from powergrid_jax.power_grid.rules.plants import NUM_FUELS, Plant
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import special_rules


class Holding(NamedTuple):
    """What one seat owns."""

    money: int | None  # None if it is hidden
    plants: tuple[Plant, ...]
    fuel: tuple[int, ...]
    cities: tuple[int, ...]
    overflows: bool  # its hybrids have room for either of their fuels, but not for both
    aside: tuple[int, ...]  # plants that take no slot

    def could_power(self, plants: Sequence[Plant]) -> int:
        return min(sum(plant.powers for plant in plants), len(self.cities))


def read_networks(rules: Rules, fields: Fields) -> list[tuple[int, ...]]:
    """By seat: city ids. A position may also name the cities."""
    networks = []
    for entry in fields.by_seat("cities", []):
        items = entry.items(most=rules.figures.max_cities or rules.num_cities)
        networks.append(distinct("city", items, list(map(rules.board.read_city, items))))
    return networks


def read_holdings(
    rules: Rules, fields: Fields, regions: RegionSet, networks: Sequence[tuple[int, ...]]
) -> list[Holding]:
    figures, numbers = rules.figures, plants_in_game(rules)
    # Regional plants come last, and so replace the usual ones.
    cards = {p.number: p for p in figures.plants if p.region is None or p.region in regions}
    owned = [entry.items(most=figures.max_plants + 1) for entry in fields.by_seat("plants", [])]
    every = [item for items in owned for item in items]
    distinct("plant", every, [read_plant_number(item, numbers) for item in every])

    holdings = []
    asides = [rule.read_plants_aside(rules, fields.given) for rule in special_rules(rules)]
    money, stores = fields.by_seat("money", figures.start_money), fields.by_seat("fuel", {})
    for seat in rules.seats:
        plants = tuple(cards[item.value] for item in owned[seat])
        fuel = read_fuel(figures, stores[seat], [0] * NUM_FUELS)
        overflows = _check_storage(rules, stores[seat], plants[: figures.max_plants], fuel)
        cash = _read_money(rules, money[seat])
        aside = tuple(plant for by_seat in asides for plant in by_seat[seat])
        holdings.append(Holding(cash, plants, fuel, networks[seat], overflows, aside))
    return holdings


def _read_money(rules: Rules, entry: Entry) -> int | None:
    if entry.value is None and rules.hidden_money:
        return None
    return entry.integer(0, rules.figures.money_cap or MAX_MONEY)


def _check_storage(
    rules: Rules, entry: Entry, plants: Sequence[Plant], held: Sequence[int]
) -> bool:
    """Each fuel has to fit on its own. Returns whether the two hybrid fuels do not fit together."""

    def room(*fuels: int) -> int:
        return sum(plant.room for plant in plants if set(fuels) & set(plant.fuels))

    for fuel, units in enumerate(held):
        if units > room(fuel):
            entry.fail(
                f"{units} {rules.figures.fuels[fuel]} do not fit: the seat's plants "
                f"({listing(plant.number for plant in plants)}) store {room(fuel)}"
            )
    hybrids = rules.figures.hybrid_fuels
    return sum(held[fuel] for fuel in hybrids) > room(*hybrids)
