"""Korea's second fuel market."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bits, Int, Row, total, when
from powergrid_jax.power_grid.rules import fuel as fuels
from powergrid_jax.power_grid.rules.actions import Kind, Meaning, purchases
from powergrid_jax.power_grid.rules.figures import MAX_FUEL_UNITS
from powergrid_jax.power_grid.rules.layers import read_ladder, read_refill
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Display, Offer, Share, Stall, fuel_ladder
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.table import Move, Table, Task

UNDECIDED, SOUTH, NORTH = range(3)
SIDES = (None, "south", "north")


@dataclasses.dataclass(frozen=True)
class NorthMarket(SpecialRule):
    """A second market, with the same reserve. A turn's first purchase fixes the player's side."""

    fuel_prices: tuple[tuple[int, ...], ...]  # by fuel; empty for one that is not sold here
    fuel_start: tuple[int, ...]
    fuel_refill: tuple[tuple[int, ...], ...]  # by Step, then fuel

    excludes: ClassVar = {
        "coal_reserve": "neither market is the one whose end opens the reserve",
        "one_unit_per_turn": "a side is fixed for one turn, which would be a single unit",
    }
    position_keys = ("north_market", "fuel_side")

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        names = context.figures.fuels
        fields = entry.table(required=["fuel_prices", "fuel_start", "refill"])
        ladders = fields["fuel_prices"].table(names, kind="fuel")
        if not ladders:
            fields["fuel_prices"].fail("expected the prices of at least one fuel")
        starts, refills = (
            fields[key].table(required=list(ladders), kind="fuel")
            for key in ("fuel_start", "refill")
        )

        def read_fuel(name: str, south: int) -> tuple[tuple[int, ...], int, tuple[int, ...]]:
            if name not in ladders:
                return (), 0, (0, 0, 0)
            prices = context.for_players(ladders[name], read_ladder)
            if 0 in prices:  # another rule may take 1 off
                ladders[name].fail("expected prices of at least 1")
            if len(prices) + south > MAX_FUEL_UNITS:
                ladders[name].fail(f"both markets together hold at most {MAX_FUEL_UNITS} units")
            start = context.for_players(starts[name], lambda e: e.integer(0, len(prices)))
            return prices, start, context.for_players(refills[name], read_refill)

        rows = map(read_fuel, names, map(len, context.figures.fuel_prices))
        prices, start, refill = zip(*rows, strict=True)
        return cls(prices, start, tuple(zip(*refill, strict=True)))

    @property
    def _sold(self) -> list[int]:
        return [fuel for fuel, prices in enumerate(self.fuel_prices) if prices]

    def _options(self, rules: Rules) -> list[tuple[int, int]]:
        return [option for option in purchases(rules.figures.fuels) if option[0] in self._sold]

    def _north(self, rules: Rules, table: Table) -> tuple[Rules, Table]:
        """The game as if this were its only market, so that the usual rules serve for it."""
        on_sale = table.memory["north_market"]
        return _as_only_market(self, rules), table._replace(fuel_market=on_sale)

    # The game

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        return {"north_market": Row.of(self.fuel_start), "fuel_side": UNDECIDED}

    def own_actions(self, rules: Rules) -> list[Kind]:
        members = {
            f"buy_north_{rules.figures.fuels[fuel]}_{units}": {"fuel": fuel, "units": units}
            for fuel, units in self._options(rules)
        }
        return [Kind("buy_north", "resource_buy", members)]

    def legal(self, rules: Rules, table: Table, actions: Bits) -> Bits:
        possible = fuels.possible_purchases(*self._north(rules, table), self._options(rules))
        is_open = (table.task == Task.BUY) & (table.memory["fuel_side"] != SOUTH)
        return actions | rules.actions.special["buy_north"].allow(is_open, possible)

    def fuel_available(self, rules: Rules, table: Table, fuel: int, units: Int) -> Int:
        return when(table.memory["fuel_side"] == NORTH, 0, units)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        group, (north_rules, north) = rules.actions.special["buy_north"], self._north(rules, table)
        buys, option = group.holds(move.action), group.option(move.action)
        north = when(buys, fuels.buy(north_rules, north, option, self._options(rules)), north)
        side = when(rules.actions.buy.holds(move.action), SOUTH, table.memory["fuel_side"])
        side = when(rules.actions.pass_round.holds(move.action), UNDECIDED, side)
        table = table._replace(money=north.money, fuel=north.fuel)
        return table.remember(north_market=north.fuel_market, fuel_side=when(buys, NORTH, side))

    def extra_fuel(self, fuel: int) -> int:
        return len(self.fuel_prices[fuel])

    def reserve(self, table: Table, units: Row) -> Row:
        return units - table.memory["north_market"]

    def before_refill(self, rules: Rules, table: Table) -> Table:
        due = fuels.refill_due(*self._north(rules, table))
        on_sale = table.memory["north_market"] + fuels.at_most(due, fuels.reserve(rules, table))
        return table.remember(north_market=_cut_to(self.fuel_prices, on_sale))

    def after_refill(self, rules: Rules, table: Table) -> Table:
        return table._replace(fuel_market=_cut_to(rules.figures.fuel_prices, table.fuel_market))

    # Positions and observations

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        names, on_sale = rules.figures.fuels, table.memory["north_market"]
        return {
            "north_market": {names[fuel]: int(on_sale[fuel]) for fuel in self._sold},
            "fuel_side": SIDES[table.memory["fuel_side"]],
        }

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        names, sold = rules.figures.fuels, [rules.figures.fuels[fuel] for fuel in self._sold]
        told = given["north_market"].table(sold, kind="fuel") if "north_market" in given else {}
        left = Row.of(rules.fuel_totals) - table.fuel_market - total(table.fuel)
        on_sale = [min(self.fuel_start[fuel], int(left[fuel])) for fuel in fuels.FUELS]
        for name, entry in told.items():
            fuel = names.index(name)
            on_sale[fuel] = entry.integer(0, len(self.fuel_prices[fuel]))
            if on_sale[fuel] > left[fuel]:
                entry.fail(f"the players and the south market leave only {left[fuel]} {name}")
        side = UNDECIDED
        if "fuel_side" in given:
            side = SIDES.index(given["fuel_side"].choice("side", ["south", "north"]))
            if table.task != Task.BUY:
                given["fuel_side"].fail("a side is chosen only in the fuel phase")
        return table.remember(north_market=Row.of(on_sale), fuel_side=side)

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        side, prices = table.memory["fuel_side"], fuels.price_list(*self._north(rules, table))
        return {
            "north_market": table.memory["north_market"].unpack(),
            "north_prices": jnp.where(side == SOUTH, -1, prices),
            "north_refill": fuels.refill_due(*self._north(rules, table)).unpack(),
            "fuel_side": jnp.asarray(side),
        }

    def table_features(self, rules: Rules, table: Table) -> dict[str, Share]:
        side, ladders = table.memory["fuel_side"], _as_only_market(self, rules).ladders
        features = {"buying_south": Share(side == SOUTH), "buying_north": Share(side == NORTH)}
        for fuel in self._sold:
            name, prices = rules.figures.fuels[fuel], self.fuel_prices[fuel]
            units = table.memory["north_market"][fuel]
            features[f"north_{name}_on_sale"] = Share(units, len(prices))
            features[f"north_{name}_price"] = Share(ladders[fuel][units][0], prices[-1])
        return features

    # Words and picture

    def describe(self, rules: Rules) -> str:
        sold = joined(rules.figures.fuels[fuel] for fuel in self._sold)
        return (
            f"A second market, the north, sells {sold}, and is refilled first. A player buys from "
            "one market only in each round"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = (table.memory["fuel_side"] for table in (played.before, played.after))
        if before == UNDECIDED != after:
            yield f"That ties {played.player} to the {SIDES[after]} market for this round"

    def offer(self, rules: Rules, table: Table, arrays: Any, action: Meaning) -> Offer | None:
        match action:
            case Meaning("buy_north", fuel=int(fuel), units=int(units)):
                name, price = rules.figures.fuels[fuel], arrays["north_prices"][fuel][units - 1]
                words = f"{units} {name} in the north for {price}"
                return Offer("buy", words, price, ("fuel", f"north {name}")) if price >= 0 else None
        return None

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        names, side = rules.figures.fuels, table.memory["fuel_side"]
        on_sale, due = arrays["north_market"], arrays["north_refill"]
        ladders = tuple(
            fuel_ladder(f"north {names[f]}", names[f], self.fuel_prices[f], on_sale[f], due[f])
            for f in self._sold
        )
        south, *others = display.stalls
        closed = "closed for this turn"
        north = Stall("North market", ladders, (closed,) if side == SOUTH else ())
        south = Stall("South market", south.ladders, (closed,) if side == NORTH else ())
        return display._replace(stalls=(south, north, *others))


@functools.lru_cache(maxsize=64)
def _as_only_market(north: NorthMarket, rules: Rules) -> Rules:
    figures = dataclasses.replace(
        rules.figures, fuel_prices=north.fuel_prices, refill=north.fuel_refill
    )
    others = tuple(rule for rule in rules.special if rule != north)
    return dataclasses.replace(rules, figures=figures, special=others)


def _cut_to(ladders: tuple[tuple[int, ...], ...], units: Row) -> Row:
    """What a market has no room for stays in the reserve."""
    return fuels.at_most(units, Row.of([len(prices) for prices in ladders]))
