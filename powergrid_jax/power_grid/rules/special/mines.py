"""Australia's uranium mines, and the market that they export to."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax._io.entries import Entry, distinct, joined, listing
from powergrid_jax._xla.packed import Bits, Int, PerSeat, as_int, lookup, pick, total, when
from powergrid_jax.power_grid.rules.figures import MAX_FUEL_UNITS, Figures, read_plant_number
from powergrid_jax.power_grid.rules.layers import MAX_MONEY, amounts, read_ladder
from powergrid_jax.power_grid.rules.plants import CARDS, NO_PLANT, Plant, Purpose
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, Given, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Display, Ladder, Share, Stall
from powergrid_jax.power_grid.rules.special.telling import Played, phase, plants
from powergrid_jax.power_grid.rules.table import Move, Table, Task


@dataclasses.dataclass(frozen=True)
class Mines(SpecialRule):
    """These plants take no slot and power nothing. Their owners sell what they yield."""

    plants: tuple[int, ...]
    yields: tuple[int, ...]  # of each: what its card would power
    export_prices: tuple[int, ...]
    export_demand: tuple[int, ...]  # by Step
    position_keys = ("mines", "export_market")

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        fields = entry.table(required=["plants", "export_prices", "export_demand"])
        mines, cards = tuple(sorted(context.plants(fields["plants"]))), context.figures.plants
        if not 0 < len(mines) < len(context.figures.plant_numbers):
            fields["plants"].fail("expected at least one plant, and not all of them")
        if both := [p.number for p in cards if p.number in mines and p.region is not None]:
            fields["plants"].fail(f"plants {listing(both)} are also among the regional_plants")
        powers = {plant.number: plant.powers for plant in cards}
        demand = context.for_players(
            fields["export_demand"], lambda e: amounts(e.items(3, 3), 0, MAX_FUEL_UNITS)
        )
        prices = context.for_players(fields["export_prices"], read_ladder)
        return cls(mines, tuple(powers[mine] for mine in mines), prices, demand)

    def change_figures(self, figures: Figures) -> Figures:
        mines = {
            mine: Plant(mine, (), 0, 0, purpose=Purpose("mine", "exports", amount))
            for mine, amount in zip(self.plants, self.yields, strict=True)
        }
        cards = tuple(mines.get(plant.number, plant) for plant in figures.plants)
        return dataclasses.replace(figures, plants=cards)

    def _yield(self, mines: Bits) -> Int:
        each = zip(self.plants, self.yields, strict=True)
        return total(as_int(mines.has(mine)) * amount for mine, amount in each)

    def _price(self, tokens: Int) -> Int:
        """That of the dearest empty space."""
        return lookup(np.array([*self.export_prices[::-1], 0], np.int32), tokens)

    def _exports(self, table: Table) -> tuple[list[tuple[Int, Int]], Int]:
        """Each seat with its pay, in reverse turn order, and the tokens that then lie there."""
        tokens, payments = table.memory["export_market"], []
        for seat in reversed(list(table.turn_order)):
            mines = table.memory["mines"][seat]
            payments.append((seat, self._price(tokens) * self._yield(mines)))
            tokens = jnp.minimum(tokens + mines.count(), len(self.export_prices))
        return payments, tokens

    # The game

    def own_pieces(self, rules: Rules) -> dict[str, Any]:
        nobodys = PerSeat((Bits.of((), CARDS),) * rules.num_players)
        return {"mines": nobodys, "export_market": len(self.export_prices)}

    def plants_aside(self, table: Table, seat: Int) -> list[Bits]:
        return [table.memory["mines"][seat]]

    def plant_bought(self, rules: Rules, table: Table, plant: Int) -> Table:
        buyer, mines = table.mover, table.memory["mines"]
        slots = table.plants[buyer]
        last = total(as_int(owned != NO_PLANT) for owned in slots) - 1
        aside = table._replace(
            task=Task.CHOOSE, plants=table.plants.set(buyer, slots.add(last, -plant))
        ).remember(mines=mines.set(buyer, mines[buyer].add(plant)))
        return when(Bits.of(self.plants, CARDS).has(plant), aside, table)

    def after_move(self, rules: Rules, table: Table, move: Move) -> Table:
        payments, tokens = self._exports(move.before)
        money = table.money
        for seat, amount in payments:
            money = money.add(seat, amount)
        # Income alone may pass MAX_MONEY, and still fits a word. Both together might not.
        limit = rules.figures.money_cap or MAX_MONEY
        capped = (
            jnp.minimum(new, jnp.maximum(old, limit))
            for old, new in zip(table.money, money, strict=True)
        )
        demand = when(move.ends_game, 0, pick(self.export_demand, move.before.step - 1))
        sold = table._replace(money=PerSeat(tuple(capped)))
        sold = sold.remember(export_market=jnp.maximum(tokens - demand, 0))
        return when(move.ended.bureaucracy | move.ends_game, sold, table)

    # Positions and observations

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {
            "mines": [mines.members() for mines in table.memory["mines"]],
            "export_market": int(table.memory["export_market"]),
        }

    def read_plants_aside(self, rules: Rules, given: Given) -> list[tuple[int, ...]]:
        if "mines" not in given:
            return super().read_plants_aside(rules, given)
        owned = [own.items() for own in given["mines"].items(rules.num_players, rules.num_players)]
        every = [item for items in owned for item in items]
        in_game = [mine for mine in self.plants if mine not in rules.figures.left_out]
        distinct("mine", every, [read_plant_number(item, in_game) for item in every])
        return [tuple(int(item.value) for item in items) for items in owned]

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        if astray := [n for slots in table.plants for n in slots if n in self.plants]:
            given["plants"].fail(f"mines take no slot; list {listing(astray)} under 'mines'")
        mines = PerSeat(tuple(Bits.of(own, CARDS) for own in self.read_plants_aside(rules, given)))
        tokens = spaces = len(self.export_prices)
        if "export_market" in given:
            tokens = given["export_market"].integer(0, spaces)
        return table.remember(mines=mines, export_market=tokens)

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        mines, tokens = table.memory["mines"], table.memory["export_market"]
        pay = PerSeat[Int]((0,) * rules.num_players)
        for seat, amount in self._exports(table)[0]:
            pay = pay.add(seat, amount)
        owned = [jnp.stack([own.has(mine) for mine in self.plants]) for own in mines]
        return {
            "mines": jnp.stack(owned),
            "export_market": jnp.asarray(tokens),
            "export_price": jnp.asarray(self._price(tokens)),
            "export_income": jnp.stack(list(pay)),
        }

    def table_features(self, rules: Rules, table: Table) -> dict[str, Share]:
        tokens, for_sale = table.memory["export_market"], Bits.single(table.auction.plant, CARDS)
        return {
            "export_market": Share(tokens, len(self.export_prices)),
            "export_price": Share(self._price(tokens), max(self.export_prices[-1], 1)),
            "yield_at_auction": Share(self._yield(for_sale), max(self.yields)),
        }

    def seat_features(self, rules: Rules, table: Table, seat: Int) -> dict[str, Share]:
        mines = table.memory["mines"][seat]
        owns = {f"mine_{mine}": Share(mines.has(mine)) for mine in self.plants}
        return {"mines_yield": Share(self._yield(mines), sum(self.yields)), **owns}

    def plant_features(self, rules: Rules) -> dict[str, Share]:
        yields = dict(zip(self.plants, self.yields, strict=True))
        by_plant = np.array([yields.get(number, 0) for number in rules.figures.plant_numbers])
        return {"yield": Share(by_plant, max(self.yields))}

    # Words and picture

    def describe(self, rules: Rules) -> str:
        return (
            f"The mines, {plants(self.plants)}, take no slot and power no city. As a round ends, "
            "in reverse turn order, each owner is paid the export price for all that their mines "
            "yield. Each mine then covers a price, and the demand uncovers some"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = played.before, played.after
        for old, new in zip(before.memory["mines"], after.memory["mines"], strict=True):
            for mine in (new - old).members():
                yield f"Plant {mine} is a mine, and takes no slot"
        if played.ended("bureaucracy") or phase(after) == "over":
            paid = [
                f"{played.arrays['export_income'][seat]} to {played.names[int(seat)]}"
                for seat in reversed(list(before.turn_order))
                if before.memory["mines"][seat].any()
            ]
            if paid:
                yield f"Exports paid {joined(paid)}"

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        tokens, demand = table.memory["export_market"], self.export_demand[table.step - 1]
        note = f"price {arrays['export_price']}, demand {demand}"
        ladder = Ladder("exports", "uranium", self.export_prices, tokens, note)
        stall = Stall(
            "Export market", (ladder,), ("pays the dearest empty space",), sells_fuel=False
        )
        owned = (mines.members() for mines in table.memory["mines"])
        notes = [f"mines {', '.join(map(str, own))}" if own else "no mines" for own in owned]
        pay = [
            f"exports would pay {amount}" if amount else "" for amount in arrays["export_income"]
        ]
        display = display._replace(stalls=(*display.stalls, stall))
        return display.with_seat_notes(notes).with_seat_notes(pay)
