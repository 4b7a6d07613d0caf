"""The numbers of one game: those of the rule set, as changed by the board and by `figures=`."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from powergrid_jax._io.entries import Entry, distinct, listing, shown
from powergrid_jax.power_grid.rules.plants import Plant, Run

T = TypeVar("T")

PLAYER_COUNTS = ["2", "3", "4", "5", "6"]
MAX_MARKET = 8
MAX_FUEL_UNITS = 255  # a byte of the fuel market


@dataclasses.dataclass(frozen=True)
class Figures:
    """docs/boards.md explains the keys of the same names. Tuples over fuels follow `fuels`."""

    start_money: int
    money_cap: int | None
    income: tuple[int, ...]  # by cities powered
    house_costs: tuple[int, ...]  # by houses already in the city
    max_cities: int | None
    step2_cities: int
    end_cities: int
    regions_used: int
    never_together: tuple[int, ...]

    fuels: tuple[str, ...]
    hybrid_fuels: tuple[int, ...]  # the two that one plant can burn
    fuel_prices: tuple[tuple[int, ...], ...]
    fuel_start: tuple[int, ...]
    refill: tuple[tuple[int, ...], ...]  # by Step, then fuel

    plants: tuple[Plant, ...]  # regional ones included
    max_plants: int
    most_plants: int  # the discards among the actions: the same for any number of players
    market_size: int
    on_offer: int
    discount: bool
    obsolete_plants: bool
    scrapped_if_unsold: int

    highest_low_plant: int
    low_backs: bool  # the back of a card shows whether it is low
    left_out: tuple[int, ...]
    start_market: tuple[int, ...]
    deck_top: tuple[int, ...]
    shuffled_near_top: tuple[int, ...]
    never_removed: tuple[int, ...]
    removed: int
    removed_low: int
    removed_high: int
    low_on_top: int

    # These differ between the revisions of the printed rules.
    hybrids_burn_own_fuel: bool  # only what can lie on them
    step2_before_step3: bool  # a Step 2 that was missed is made up as Step 3 begins
    lowest_fuel_price: int  # below which no discount takes a unit
    with_trust: bool  # on the boards that it suits

    @functools.cached_property
    def plant_numbers(self) -> tuple[int, ...]:
        return tuple(sorted({plant.number for plant in self.plants}))

    @functools.cached_property
    def runs(self) -> tuple[Run, ...]:
        return tuple(sorted({run for plant in self.plants for run in plant.runs}))


def by_players(entry: Entry, num_players: int, read: Callable[[Entry], T]) -> T | None:
    """Reads one value for all, or a table by the number of players, all of which is checked."""
    if not isinstance(entry.value, Mapping):
        return read(entry)
    rows = entry.table(PLAYER_COUNTS, kind="number of players")
    return {count: read(row) for count, row in rows.items()}.get(str(num_players))


def read_plant_number(entry: Entry, numbers: Sequence[int]) -> int:
    if isinstance(entry.value, bool | float) or entry.value not in numbers:
        entry.fail(f"unknown plant {shown(entry.value)}; valid choices: {listing(numbers)}")
    return int(entry.value)


def read_plant_numbers(entry: Entry, numbers: Sequence[int]) -> tuple[int, ...]:
    items = entry.items()
    return distinct("plant", items, [read_plant_number(item, numbers) for item in items])


def read_fuel(figures: Figures, entry: Entry, default: Sequence[int]) -> tuple[int, ...]:
    """Units by the name of the fuel, or as a list."""
    names = figures.fuels
    if isinstance(entry.value, Mapping):
        given = entry.table(names, kind="fuel")
    else:
        given = dict(zip(names, entry.items(len(names), len(names)), strict=True))
    return tuple(
        given[name].integer(0, MAX_FUEL_UNITS) if name in given else units
        for name, units in zip(names, default, strict=True)
    )
