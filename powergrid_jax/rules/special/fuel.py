"""Special rules about fuel."""

import dataclasses
from typing import Self

import jax.numpy as jnp

from powergrid_jax.core.entries import Entry
from powergrid_jax.core.packed import Bits, Int, Row, when
from powergrid_jax.rules.figures import read_plant_number
from powergrid_jax.rules.fuel import reserve
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.special.base import Context, SpecialRule
from powergrid_jax.rules.table import Table

COAL, OIL, GARBAGE, URANIUM = range(4)  # as in printed.toml


@dataclasses.dataclass(frozen=True)
class CoalReserve(SpecialRule):
    """Once no coal is on sale, it can be bought from the reserve."""

    price: int

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(entry.table(required=["price"])["price"].integer(0, 100))

    def fuel_available(self, rules: Rules, table: Table, fuel: int, units: Int) -> Int:
        return units + reserve(rules, table)[COAL] if fuel == COAL else units

    def fuel_price(self, rules: Rules, table: Table, fuel: int, units: Int, price: Int) -> Int:
        if fuel != COAL:
            return price
        return price + self.price * jnp.maximum(units - table.fuel_market[COAL], 0)


@dataclasses.dataclass(frozen=True)
class CheapGarbage(SpecialRule):
    """A house in this city takes 1 off the price of each unit of garbage."""

    city: int

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        if 0 in context.figures.fuel_prices[GARBAGE]:
            entry.fail("cannot take 1 off garbage that fuel_prices makes free")
        return cls(entry.table(required=["city"])["city"].index("city", context.board.city_names))

    def fuel_price(self, rules: Rules, table: Table, fuel: int, units: Int, price: Int) -> Int:
        if fuel != GARBAGE:
            return price
        return when(table.cities[table.mover].has(self.city), price - units, price)


@dataclasses.dataclass(frozen=True)
class UraniumEnds(SpecialRule):
    """Once anybody has bought this plant, uranium is never refilled."""

    plant: int
    remembers = ("uranium_ended",)

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        plant = entry.table(required=["plant"])["plant"]
        return cls(read_plant_number(plant, context.figures.plant_numbers))

    def plant_bought(self, rules: Rules, table: Table, plant: Int) -> Table:
        ended = table.memory["uranium_ended"] | (plant == self.plant)
        return table._replace(memory=table.memory | {"uranium_ended": ended})

    def refill(self, rules: Rules, table: Table, units: Row) -> Row:
        return when(table.memory["uranium_ended"], units.set(URANIUM, 0), units)


@dataclasses.dataclass(frozen=True)
class NuclearBan(SpecialRule):
    """Only a player with a city in one of these regions may buy a plant that burns uranium."""

    allowed_regions: tuple[int, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        regions = entry.table(required=["allowed_regions"])["allowed_regions"]
        return cls(regions.indices("region", context.board.regions))

    def barred_plants(self, rules: Rules, table: Table) -> Bits:
        allowed = Bits.of(rules.board.cities_in(self.allowed_regions), rules.num_cities)
        barred = ~(table.cities[table.mover] & allowed).any()
        return rules.cards.burning(table.regions, URANIUM).only_if(barred)
