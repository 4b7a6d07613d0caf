"""The numbers of one game: those of the rule set, as changed by the board."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from powergrid_jax.core.entries import Entry, distinct, listing
from powergrid_jax.rules.plants import Plant, Run

T = TypeVar("T")
Layer = Mapping[str, Entry]

PLAYER_COUNTS = ["2", "3", "4", "5", "6"]
MAX_MARKET = 8
MAX_NEEDS = 3
MAX_POWERS = 9
_PLANT_LISTS = ("left_out", "start_market", "deck_top", "shuffled_near_top", "never_removed")
# What a board file may change.
BOARD_KEYS = (
    *("fuel_start", "refill", "regions_used", "never_together", "step2_cities", "end_cities"),
    *("market_size", "on_offer", "discount", "obsolete_plants", "scrapped_if_unsold"),
    *("removed", "removed_low", "removed_high", "low_on_top", "regional_plants", *_PLANT_LISTS),
)
RULE_SET_KEYS = (
    *("players", "start_money", "money_cap", "income", "house_costs", "max_cities", "max_plants"),
    *("fuels", "fuel_prices", "plants", "highest_low_plant", "low_backs"),
)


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
    fuel_prices: tuple[tuple[int, ...], ...]
    fuel_start: tuple[int, ...]
    refill: tuple[tuple[int, ...], ...]  # by Step, then fuel

    plants: tuple[Plant, ...]  # regional ones included
    max_plants: int
    most_plants: int  # the largest `max_plants` for any number of players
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

    @functools.cached_property
    def plant_numbers(self) -> tuple[int, ...]:
        return tuple(sorted({plant.number for plant in self.plants}))

    @functools.cached_property
    def runs(self) -> tuple[Run, ...]:
        return tuple(sorted({run for plant in self.plants for run in plant.runs}))

    @functools.cached_property
    def hybrid_fuels(self) -> tuple[int, ...]:
        return max((plant.fuels for plant in self.plants), key=len)


def by_players(entry: Entry, num_players: int, read: Callable[[Entry], T]) -> T | None:
    """Reads one value for all, or a table by the number of players, all of which is checked."""
    if not isinstance(entry.value, Mapping):
        return read(entry)
    rows = entry.table(PLAYER_COUNTS, kind="number of players")
    return {count: read(row) for count, row in rows.items()}.get(str(num_players))


def read_plant_number(entry: Entry, numbers: Sequence[int]) -> int:
    if isinstance(entry.value, bool | float) or entry.value not in numbers:
        entry.fail(f"unknown plant {entry.value!r}; valid choices: {listing(numbers)}")
    return int(entry.value)


def read_plant_numbers(entry: Entry, numbers: Sequence[int]) -> tuple[int, ...]:
    items = entry.items()
    return distinct("plant", items, [read_plant_number(item, numbers) for item in items])


def read_figures(layers: Sequence[Layer], regions: Sequence[str], num_players: int) -> Figures:
    """Each figure comes from the first layer that has it. The last layer is the rule set's."""

    def first(entries: Sequence[Entry | None], read: Callable[[Entry], T], default: T) -> T:
        values = [by_players(entry, num_players, read) for entry in entries if entry]
        return next((value for value in values if value is not None), default)

    def find(key: str, read: Callable[[Entry], T], default: T) -> T:
        return first([layer.get(key) for layer in layers], read, default)

    def count(key: str, lowest: int, highest: int) -> int:
        return find(key, lambda entry: entry.integer(lowest, highest), 0)

    def per_fuel(key: str, fuel: str) -> list[Entry | None]:
        return [layer[key].table(fuels, kind="fuel").get(fuel) for layer in layers if key in layer]

    def start(fuel: str) -> int:
        return first(per_fuel("fuel_start", fuel), lambda e: e.integer(0, len(prices[fuel])), 0)

    def refill(fuel: str) -> list[int]:
        def by_step(entry: Entry) -> list[int]:
            return [item.integer(0, len(prices[fuel])) for item in entry.items(3, 3)]

        return first(per_fuel("refill", fuel), by_step, [])

    base = {key: entry.value for key, entry in layers[-1].items()}
    fuels, prices = base["fuels"], base["fuel_prices"]
    plants = [_read_plant(item, fuels) for item in layers[-1]["plants"].items()]
    numbers = [plant.number for plant in plants]
    regional = next(
        (layer["regional_plants"] for layer in layers if "regional_plants" in layer), None
    )
    if regional:
        plants += _read_regional_plants(regional, plants, fuels, regions)
    none: tuple[int, ...] = ()
    lists = {key: find(key, lambda e: read_plant_numbers(e, numbers), none) for key in _PLANT_LISTS}
    most_cities = base.get("max_cities", 21)
    max_plants = base["max_plants"]

    return Figures(
        start_money=base["start_money"],
        money_cap=base.get("money_cap"),
        income=tuple(base["income"]),
        house_costs=tuple(base["house_costs"]),
        max_cities=base.get("max_cities"),
        step2_cities=count("step2_cities", 1, most_cities),
        end_cities=count("end_cities", 1, most_cities),
        regions_used=count("regions_used", 1, 6),
        never_together=find("never_together", lambda e: e.indices("region", regions), ()),
        fuels=tuple(fuels),
        fuel_prices=tuple(tuple(prices[fuel]) for fuel in fuels),
        fuel_start=tuple(map(start, fuels)),
        refill=tuple(zip(*map(refill, fuels), strict=True)),
        plants=tuple(plants),
        max_plants=count("max_plants", 1, 4),
        most_plants=max(max_plants.values()) if isinstance(max_plants, dict) else max_plants,
        market_size=count("market_size", 2, MAX_MARKET),
        on_offer=count("on_offer", 1, MAX_MARKET),
        discount=find("discount", Entry.flag, False),
        obsolete_plants=find("obsolete_plants", Entry.flag, False),
        scrapped_if_unsold=count("scrapped_if_unsold", 0, 4),
        highest_low_plant=base["highest_low_plant"],
        low_backs=find("low_backs", Entry.flag, False),
        left_out=lists["left_out"],
        start_market=lists["start_market"],
        deck_top=lists["deck_top"],
        shuffled_near_top=lists["shuffled_near_top"],
        never_removed=lists["never_removed"],
        removed=count("removed", 0, 20),
        removed_low=count("removed_low", 0, 13),
        removed_high=count("removed_high", 0, 20),
        low_on_top=count("low_on_top", 0, 13),
    )


def _read_plant(entry: Entry, fuels: Sequence[str], region: int | None = None) -> Plant:
    fields = entry.table(required=["number", "fuels", "needs", "powers"])
    burns = tuple(sorted(fields["fuels"].indices("fuel", fuels)))
    needs = fields["needs"].integer(1, MAX_NEEDS) if burns else fields["needs"].integer(0, 0)
    powers = fields["powers"].integer(1, MAX_POWERS)
    return Plant(fields["number"].integer(3, 50), burns, needs, powers, region)


def _read_regional_plants(
    entry: Entry, usual: Sequence[Plant], fuels: Sequence[str], regions: Sequence[str]
) -> list[Plant]:
    items, plants = [], []
    for region, listed in entry.table(regions, kind="region").items():
        for item in listed.items():
            plant = _read_plant(item, fuels, regions.index(region))
            read_plant_number(
                dataclasses.replace(item, value=plant.number), [p.number for p in usual]
            )
            if all(plant.fuels != other.fuels for other in usual):
                item.fail("a plant burns nothing, one fuel, or coal and oil")
            items.append(item)
            plants.append(plant)
    distinct("plant", items, [plant.number for plant in plants])
    return plants
