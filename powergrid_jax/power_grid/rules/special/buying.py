"""Special rules that hold for every purchase of fuel."""

import dataclasses
from collections.abc import Iterator
from typing import ClassVar, Self

import jax.numpy as jnp

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits, Int, pick, when
from powergrid_jax.power_grid.rules import turns
from powergrid_jax.power_grid.rules.layers import MAX_FUEL_PRICE, amounts
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Stall
from powergrid_jax.power_grid.rules.special.telling import AfterStep, Played
from powergrid_jax.power_grid.rules.table import Move, Table, Task, row_of_seats


@dataclasses.dataclass(frozen=True)
class Step3FuelTax(SpecialRule):
    """In Step 3 every unit costs this much more."""

    tax: int

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        return cls(entry.table(required=["tax"])["tax"].integer(1, MAX_FUEL_PRICE))

    def fuel_price(self, rules: Rules, table: Table, fuel: int, units: Int, price: Int) -> Int:
        return price + when(table.step == 3, self.tax, 0) * units

    def describe(self, rules: Rules) -> str:
        return f"In Step 3 a tax adds {self.tax} to the price of every unit of fuel"

    def narrate(self, played: Played) -> Iterator[str]:
        if played.before.step < played.after.step == 3:
            yield AfterStep(f"From now on a tax adds {self.tax} to every unit of fuel")

    def show_fuel_stall(self, table: Table, stall: Stall) -> Stall:
        if table.step < 3:
            return stall
        ladders = tuple(
            ladder._replace(prices=tuple(price + self.tax for price in ladder.prices))
            for ladder in stall.ladders
        )
        return stall._replace(ladders=ladders, notes=(*stall.notes, f"tax of {self.tax} included"))


@dataclasses.dataclass(frozen=True)
class MaxFuelPrice(SpecialRule):
    """A unit whose price on the market is above the Step's limit cannot be bought."""

    by_step: tuple[int, ...]

    excludes: ClassVar = {"coal_reserve": "the units above the limit would keep the reserve shut"}

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        limits = entry.table(required=["by_step"])["by_step"]
        return cls(amounts(limits.items(3, 3), 0, MAX_FUEL_PRICE))

    def fuel_available(self, rules: Rules, table: Table, fuel: int, units: Int) -> Int:
        prices = rules.figures.fuel_prices[fuel]
        too_dear = [sum(price > limit for price in prices) for limit in self.by_step]
        return jnp.maximum(units - pick(too_dear, table.step - 1), 0)

    def describe(self, rules: Rules) -> str:
        return f"In Steps 1, 2 and 3, fuel is sold only up to a price of {joined(self.by_step)}"

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (self.by_step[table.step - 1] for table in (played.before, played.after))
        if before != after:
            yield AfterStep(f"Fuel is now sold up to a price of {after}")

    def show_fuel_stall(self, table: Table, stall: Stall) -> Stall:
        limit = self.by_step[table.step - 1]
        ladders = tuple(
            ladder._replace(shut=sum(price > limit for price in ladder.prices))
            for ladder in stall.ladders
        )
        return stall._replace(ladders=ladders, notes=(*stall.notes, f"sold up to {limit}"))


class OneUnitPerTurn(SpecialRule):
    """The fuel phase goes round and round, one unit at a time, until all have passed."""

    def legal(self, rules: Rules, table: Table, actions: Bits) -> Bits:
        buy = rules.actions.buy
        several = (buy.start + i for i, meaning in enumerate(buy.meanings) if meaning.units != 1)
        return actions - Bits.of(several, actions.size)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        moved = rules.actions.buy.holds(move.action) | rules.actions.pass_round.holds(move.action)
        goes_on = moved & (move.before.task == Task.BUY) & ~move.ended.fuel
        backwards = row_of_seats(list(move.before.turn_order)[::-1])
        following = turns.next_after(backwards, move.before.mover, table.waiting)
        return table._replace(mover=when(goes_on, following, table.mover))

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        # Those before the mover need not have passed.
        if table.task == Task.BUY and "waiting" not in given:
            return table._replace(waiting=turns.everybody(rules))
        return table

    def describe(self, rules: Rules) -> str:
        return "Players take turns to buy one unit of fuel, until all of them have passed"

    def narrate(self, played: Played) -> Iterator[str]:
        if played.ended("auction"):
            yield "Fuel is bought one unit at a time"
