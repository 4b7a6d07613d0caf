"""Special rules about fuel."""

import dataclasses
from collections.abc import Iterator
from typing import Self

import jax.numpy as jnp

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits, Int, Row, when
from powergrid_jax.power_grid.rules.figures import read_plant_number
from powergrid_jax.power_grid.rules.fuel import reserve
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.telling import Played, plants
from powergrid_jax.power_grid.rules.table import Table

COAL, OIL, GARBAGE, URANIUM = range(4)  # as in printed.toml


@dataclasses.dataclass(frozen=True)
class CoalReserve(SpecialRule):
    """Once no coal is on sale, it can be bought from the reserve."""

    price: int
    suits_trust = True

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(entry.table(required=["price"])["price"].integer(0, 100))

    def fuel_available(self, rules: Rules, table: Table, fuel: int, units: Int) -> Int:
        return units + reserve(rules, table)[COAL] if fuel == COAL else units

    def fuel_price(self, rules: Rules, table: Table, fuel: int, units: Int, price: Int) -> Int:
        if fuel != COAL:
            return price
        return price + self.price * jnp.maximum(units - table.fuel_market[COAL], 0)

    def describe(self, rules: Rules) -> str:
        return f"Once no coal is on sale, it is sold from the reserve at {self.price} a unit"

    def narrate(self, played: Played) -> Iterator[str]:
        if (units := played.bought(COAL) - played.before.fuel_market[COAL]) > 0:
            yield f"The market ran out, so {units} came from the reserve at {self.price} a unit"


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
        discount = self._discount(rules, table, units)
        return when(table.cities[table.mover].has(self.city), price - discount, price)

    def _discount(self, rules: Rules, table: Table, units: Int) -> Int:
        """The cheapest units come first, and those at the lowest price get nothing off."""
        figures = rules.figures
        dearer = sum(price > figures.lowest_fuel_price for price in figures.fuel_prices[GARBAGE])
        return jnp.maximum(units - jnp.maximum(table.fuel_market[GARBAGE] - dearer, 0), 0)

    def describe(self, rules: Rules) -> str:
        city, lowest = rules.board.cities[self.city].name, rules.figures.lowest_fuel_price
        floor = f", down to a price of {lowest}" if lowest else ""
        return f"A house in {city} takes 1 off each unit of garbage{floor}"

    def narrate(self, played: Played) -> Iterator[str]:
        units, before = played.bought(GARBAGE), played.before
        if units and self.city in before.cities[before.mover].members():
            city = played.rules.board.cities[self.city].name
            is_usual_market = played.action.kind == "buy"
            off = int(self._discount(played.rules, before, units)) if is_usual_market else None
            if off != 0:
                yield f"The house in {city} took {off or 'its discount'} off the price"


@dataclasses.dataclass(frozen=True)
class UraniumEnds(SpecialRule):
    """Once anybody has bought this plant, uranium is never refilled."""

    plant: int
    remembers = ("uranium_ended",)
    suits_trust = True

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        plant = entry.table(required=["plant"])["plant"]
        return cls(read_plant_number(plant, context.figures.plant_numbers))

    def plant_bought(self, rules: Rules, table: Table, plant: Int) -> Table:
        ended = table.memory["uranium_ended"] | (plant == self.plant)
        return table.remember(uranium_ended=ended)

    def refill(self, rules: Rules, table: Table, units: Row) -> Row:
        return when(table.memory["uranium_ended"], units.set(URANIUM, 0), units)

    def describe(self, rules: Rules) -> str:
        return f"Once plant {self.plant} has been bought, uranium is never refilled"

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (table.memory["uranium_ended"] for table in (played.before, played.after))
        if after and not before:
            yield f"With plant {self.plant} sold, uranium is never refilled again"
        if before and played.ended("bureaucracy"):
            yield f"Uranium was not refilled, since plant {self.plant} has been sold"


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

    def describe(self, rules: Rules) -> str:
        return f"A plant that burns uranium can be bought only with {self._needed(rules)}"

    def narrate(self, played: Played) -> Iterator[str]:
        before, needed = played.before, self._needed(played.rules)
        barred, plant = played.barred[before.mover], played.action.plant
        if played.action.kind == "auction":
            seats = [seat for seat in before.waiting.members() if plant in played.barred[seat]]
            if seats:
                names = joined(played.names[seat] for seat in seats)
                yield f"It burns uranium, so {names} may not bid without {needed}"
        elif before.auction.plant in barred:
            yield f"It burns uranium, which needs {needed}"
        elif played.declined and (closed := barred.intersection(played.offered)):
            yield f"{played.player} could not choose {plants(closed)}: uranium needs {needed}"

    def _needed(self, rules: Rules) -> str:
        regions = [rules.board.regions[region] for region in self.allowed_regions]
        return f"a city in the region {joined(regions, 'or')}" if regions else "a permitted city"
