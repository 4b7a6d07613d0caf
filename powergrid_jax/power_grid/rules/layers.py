"""Reads the figures from their layers: `figures=`, the board file, then the rule set."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from powergrid_jax._io.entries import Entry, distinct
from powergrid_jax.power_grid.boards.load import MAX_CITIES
from powergrid_jax.power_grid.rules.figures import (
    MAX_FUEL_UNITS,
    MAX_MARKET,
    Figures,
    by_players,
    read_plant_number,
    read_plant_numbers,
)
from powergrid_jax.power_grid.rules.houses import SLOTS
from powergrid_jax.power_grid.rules.plants import Plant

T = TypeVar("T")
Layer = Mapping[str, Entry]

MAX_MONEY = 100_000_000  # with MAX_INCOME in each of a million rounds, money still fits 32 bits
MAX_START_MONEY = 1_000_000
MAX_INCOME = 2000
MAX_HOUSE_COST = 1000  # with the longest route, a price still fits 16 bits
MAX_FUEL_PRICE = 255  # a byte of the observation
MAX_PLANTS = 4  # with the spare slot, they fill a word
MAX_NEEDS = 7  # what four such plants store fits six bits
MAX_POWERS = 50  # the capacity of five such plants fits a byte
MAX_REGIONS_USED = 7

_PLANT_LISTS = ("left_out", "start_market", "deck_top", "shuffled_near_top", "never_removed")
# What a board file of format 1 could change, and what format 2 added.
FORMAT_1_KEYS = (
    *("fuel_start", "refill", "regions_used", "never_together", "step2_cities", "end_cities"),
    *("market_size", "on_offer", "discount", "obsolete_plants", "scrapped_if_unsold"),
    *("removed", "removed_low", "removed_high", "low_on_top", "regional_plants", *_PLANT_LISTS),
)
FORMAT_2_KEYS = (
    *("start_money", "money_cap", "income", "house_costs", "fuel_prices", "max_plants", "plants"),
)
FIGURE_KEYS = (*FORMAT_2_KEYS, *FORMAT_1_KEYS)
RULE_SET_KEYS = (
    *("players", "max_cities", "fuels", "highest_low_plant", "low_backs", *FIGURE_KEYS),
    *("hybrids_burn_own_fuel", "step2_before_step3", "lowest_fuel_price", "with_trust"),
)


def read_figures(layers: Sequence[Layer], regions: Sequence[str], num_players: int) -> Figures:
    """Each figure comes from the first layer that has it. The last layer is the rule set's."""

    def first(entries: Sequence[Entry | None], read: Callable[[Entry], T], default: T) -> T:
        values = [by_players(entry, num_players, read) for entry in entries if entry]
        return next((value for value in values if value is not None), default)

    def find(key: str, read: Callable[[Entry], T], default: T) -> T:
        return first([layer.get(key) for layer in layers], read, default)

    def count(key: str, lowest: int, highest: int) -> int:
        return find(key, lambda entry: entry.integer(lowest, highest), 0)

    def per_fuel(key: str, read: Callable[[Entry], T], default: T) -> tuple[T, ...]:
        tables = [layer[key].table(fuels, kind="fuel") for layer in layers if key in layer]
        return tuple(first([table.get(fuel) for table in tables], read, default) for fuel in fuels)

    base = {key: entry.value for key, entry in layers[-1].items()}
    fuels, most_cities = base["fuels"], base.get("max_cities", MAX_CITIES)
    plants, hybrid_fuels = _read_plants(layers, fuels, regions)
    numbers = [plant.number for plant in plants if plant.region is None]
    none: tuple[int, ...] = ()
    lists = {key: find(key, lambda e: read_plant_numbers(e, numbers), none) for key in _PLANT_LISTS}
    refill = per_fuel("refill", read_refill, none)

    return Figures(
        start_money=count("start_money", 0, MAX_START_MONEY),
        money_cap=count("money_cap", 1, MAX_MONEY) or None,
        income=find("income", lambda e: amounts(e.items(1, MAX_CITIES + 1), 0, MAX_INCOME), none),
        house_costs=find("house_costs", _read_house_costs, none),
        max_cities=base.get("max_cities"),
        step2_cities=count("step2_cities", 1, most_cities),
        end_cities=count("end_cities", 1, most_cities),
        regions_used=count("regions_used", 1, MAX_REGIONS_USED),
        never_together=find("never_together", lambda e: e.indices("region", regions), ()),
        fuels=tuple(fuels),
        hybrid_fuels=hybrid_fuels,
        fuel_prices=per_fuel("fuel_prices", read_ladder, none),
        fuel_start=per_fuel("fuel_start", lambda entry: entry.integer(0, MAX_FUEL_UNITS), 0),
        refill=tuple(zip(*refill, strict=True)),
        plants=plants,
        max_plants=count("max_plants", 1, MAX_PLANTS),
        most_plants=_most_plants(layers),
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
        hybrids_burn_own_fuel=find("hybrids_burn_own_fuel", Entry.flag, False),
        step2_before_step3=find("step2_before_step3", Entry.flag, False),
        lowest_fuel_price=count("lowest_fuel_price", 0, MAX_FUEL_PRICE),
        with_trust=find("with_trust", Entry.flag, False),
    )


def check_figures(figures: Figures, printed: bool) -> None:
    """Raises a ValueError if figures contradict each other, or would have no effect."""
    if figures.money_cap and figures.start_money > figures.money_cap:
        raise ValueError(
            f"start_money, {figures.start_money}, is above money_cap, {figures.money_cap}; "
            "raise that figure too"
        )
    ladders = zip(figures.fuels, figures.fuel_prices, figures.fuel_start, strict=True)
    for fuel, prices, on_sale in ladders:
        if on_sale > len(prices):
            raise ValueError(
                f"fuel_start puts {on_sale} {fuel} on sale, but fuel_prices has a price for only "
                f"{len(prices)} units"
            )
    for key in ("obsolete_plants", "scrapped_if_unsold"):
        if getattr(figures, key) and not printed:
            raise ValueError(f"{key} needs the printed rules: the paper's engine has no such rule")


def write_figures(figures: Figures, regions: Sequence[str]) -> dict[str, Any]:
    """All that a layer can give, in its form. Plants go by number."""

    def card(plant: Plant) -> dict[str, Any]:
        burns = [figures.fuels[fuel] for fuel in plant.fuels]
        stores = {"stores": plant.stores} if plant.stores else {}
        return {"fuels": burns, "needs": plant.needs, "powers": plant.powers, **stores}

    regional: dict[str, list[dict[str, Any]]] = {}
    for plant in figures.plants:
        if plant.region is not None:
            listed = regional.setdefault(regions[plant.region], [])
            listed.append({"number": plant.number, **card(plant)})
    special = {
        "fuel_prices": dict(zip(figures.fuels, figures.fuel_prices, strict=True)),
        "fuel_start": dict(zip(figures.fuels, figures.fuel_start, strict=True)),
        "refill": dict(zip(figures.fuels, zip(*figures.refill, strict=True), strict=True)),
        "never_together": [regions[region] for region in figures.never_together],
        "plants": {plant.number: card(plant) for plant in figures.plants if plant.region is None},
        "regional_plants": regional,
    }
    return {key: special[key] if key in special else getattr(figures, key) for key in FIGURE_KEYS}


def amounts(items: Sequence[Entry], lowest: int, highest: int) -> tuple[int, ...]:
    return tuple(item.integer(lowest, highest) for item in items)


def _read_house_costs(entry: Entry) -> tuple[int, ...]:
    # No house is free, since a price of 0 marks a city as closed.
    return amounts(entry.items(SLOTS, SLOTS), 1, MAX_HOUSE_COST)


def read_refill(entry: Entry) -> tuple[int, ...]:
    return amounts(entry.items(3, 3), 0, MAX_FUEL_UNITS)


def read_ladder(entry: Entry) -> tuple[int, ...]:
    prices = amounts(entry.items(1, MAX_FUEL_UNITS), 0, MAX_FUEL_PRICE)
    if list(prices) != sorted(prices):
        entry.fail("expected a price for each unit in the game, the cheapest first")
    return prices


def _most_plants(layers: Sequence[Layer]) -> int:
    """Over all layers and numbers of players, so that they all have the same actions."""
    given = [layer["max_plants"].value for layer in layers if "max_plants" in layer]
    return int(max(max(n.values(), default=0) if isinstance(n, Mapping) else n for n in given))


def _read_plants(
    layers: Sequence[Layer], fuels: Sequence[str], regions: Sequence[str]
) -> tuple[tuple[Plant, ...], tuple[int, ...]]:
    """The usual plants and then the regional ones, and the two fuels of the hybrids."""
    usual = {
        card["number"]: Plant(
            **card | {"fuels": tuple(sorted(fuels.index(fuel) for fuel in card["fuels"]))}
        )
        for card in layers[-1]["plants"].value
    }
    hybrid_fuels = max((plant.fuels for plant in usual.values()), key=len)

    def read_all(items: Sequence[Entry]) -> list[Plant]:
        plants = [_read_plant(item, usual, fuels, hybrid_fuels) for item in items]
        distinct("plant", items, [plant.number for plant in plants])
        return plants

    for layer in reversed(layers[:-1]):
        if "plants" in layer:
            usual |= {plant.number: plant for plant in read_all(_cards(layer["plants"], usual))}

    entry = next((layer["regional_plants"] for layer in layers if "regional_plants" in layer), None)
    tables = entry.table(regions, kind="region") if entry else {}
    homes = [regions.index(region) for region, listed in tables.items() for _ in listed.items()]
    plants = read_all([item for listed in tables.values() for item in listed.items()])
    regional = (plant._replace(region=home) for plant, home in zip(plants, homes, strict=True))
    return (*usual.values(), *regional), hybrid_fuels


def _cards(entry: Entry, usual: Mapping[int, Plant]) -> list[Entry]:
    """A list of cards, or a table of them by number."""
    if not isinstance(entry.value, Mapping):
        return entry.items()
    cards = []
    for number, card in entry.table([str(number) for number in usual], kind="plant").items():
        fields = card.table(["number", "fuels", "needs", "powers", "stores"])
        if "number" in fields and fields["number"].value != int(number):
            fields["number"].fail(f"expected {number}, the number that it is listed under")
        values = {key: field.value for key, field in fields.items()} | {"number": int(number)}
        cards.append(dataclasses.replace(card, value=values))
    return cards


def _read_plant(
    entry: Entry, usual: Mapping[int, Plant], fuels: Sequence[str], hybrid_fuels: tuple[int, ...]
) -> Plant:
    """What the entry leaves out is as on the usual card of its number."""
    fields = entry.table(["fuels", "needs", "powers", "stores"], required=["number"])
    plant = usual[read_plant_number(fields["number"], list(usual))]
    if "fuels" in fields:
        burns = tuple(sorted(fields["fuels"].indices("fuel", fuels)))
        if len(burns) > 1 and burns != hybrid_fuels:
            pair = " and ".join(fuels[fuel] for fuel in hybrid_fuels)
            fields["fuels"].fail(f"a plant burns nothing, one fuel, or {pair}")
        plant = plant._replace(fuels=burns, needs=plant.needs if burns else 0)
    if "needs" in fields:
        fewest, most = (1, MAX_NEEDS) if plant.fuels else (0, 0)
        plant = plant._replace(needs=fields["needs"].integer(fewest, most))
    elif plant.fuels and not plant.needs:
        entry.fail("the key 'needs' is missing")
    if "powers" in fields:
        plant = plant._replace(powers=fields["powers"].integer(1, MAX_POWERS))
    if "stores" in fields:
        plant = plant._replace(stores=fields["stores"].integer(plant.needs, 2 * MAX_NEEDS))
        if plant.stores and not plant.fuels:
            fields["stores"].fail("a plant that burns nothing stores nothing")
    elif not plant.fuels:
        plant = plant._replace(stores=None)
    elif plant.room < plant.needs:
        entry.fail(f"needs {plant.needs} units, and stores only {plant.room}; give 'stores' too")
    return plant
