"""China's plant market."""

import dataclasses
from collections.abc import Iterator
from typing import Self

from powergrid_jax._io.entries import Entry
from powergrid_jax._xla.packed import Bits, Bool, Int, when
from powergrid_jax.power_grid.rules.draws import Before, Draw
from powergrid_jax.power_grid.rules.figures import Figures
from powergrid_jax.power_grid.rules.plants import STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.stack import Section, Stack
from powergrid_jax.power_grid.rules.table import Market, Table, Task

LAST_IN_ORDER = 30
LAST_WITH_STEP3_CARD = 35
LARGEST_MARKET = 6


@dataclasses.dataclass(frozen=True)
class PlannedEconomy(SpecialRule):
    """Plants come in order, all are on offer, and before Step 3 they come only in a restock."""

    restock_at_least: int
    restock_to: int
    step3_market_size: int

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        def size(field: Entry) -> int:
            return context.for_players(field, lambda e: e.integer(1, LARGEST_MARKET))

        fields = entry.table(required=[field.name for field in dataclasses.fields(cls)])
        return cls(**{name: size(field) for name, field in fields.items()})

    def own_stack(self, figures: Figures, num_players: int) -> Stack:
        plants = [plant for plant in figures.plant_numbers if plant not in figures.left_out]
        in_order = [Section.of(plant) for plant in plants if plant <= LAST_IN_ORDER]
        if len(in_order) < num_players:
            raise ValueError(f"left_out leaves too few plants up to {LAST_IN_ORDER} for a market")
        middle = [plant for plant in plants if LAST_IN_ORDER < plant <= LAST_WITH_STEP3_CARD]
        last = [plant for plant in plants if plant > LAST_WITH_STEP3_CARD]
        sections = (*in_order, Section.of(*middle, STEP3_CARD), Section.of(*last))
        return Stack(removed=(), sections=sections, market_size=num_players)

    def on_offer(self, rules: Rules, table: Table, offer: Bits) -> Bits:
        return table.market.plants

    def after_sale(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        return [draw.only_if(table.step == 3) for draw in draws]

    def end_of_early_round(self, rules: Rules, table: Table, draws: list[Draw]) -> list[Draw]:
        return []

    def before_bureaucracy(self, rules: Rules, table: Table) -> list[Draw]:
        draws = [
            Draw(Before.NOTHING, self.restock_at_least, lambda market: ~market.step3_drawn),
            Draw(Before.NOTHING, self.restock_to, lambda m: ~m.step3_drawn & self._is_short(m)),
        ]
        return [draw.only_if(table.step < 3) for draw in draws]

    def after_step3_card(self, rules: Rules, table: Table) -> list[Draw]:
        return [Draw(Before.NOTHING, LARGEST_MARKET, self._is_short).only_if(table.step < 3)]

    def bureaucracy_opens(self, rules: Rules, table: Table) -> Table:
        plants, surplus = table.market.plants, self._surplus(table.market)
        largest = max(rules.num_players, self.restock_to) + 1 + self.restock_at_least
        for scrapped in range(largest - min(self.restock_to, self.step3_market_size)):
            plants = when((table.step < 3) & (scrapped < surplus), plants.without_lowest(), plants)
        return table._replace(market=table.market._replace(plants=plants))

    def describe(self, rules: Rules) -> str:
        return (
            f"Planned economy: the plants up to {LAST_IN_ORDER} come in order, and all in the "
            "market are on offer. Before Step 3 a sold plant is not replaced. Instead each "
            f"bureaucracy draws at least {self.restock_at_least}, and fills or cuts the market to "
            f"{self.restock_to}. In Step 3 it holds {self.step3_market_size}"
        )

    def narrate(self, played: Played) -> Iterator[str]:
        before, after = played.before, played.after
        if before.step == 3:
            return
        if len(after.buyers.members()) > len(before.buyers.members()):
            yield "The planned economy replaces no plant until the bureaucracy"
        if played.ended("build") and after.task == Task.RUN:
            size = len(after.market.plants.members())
            yield f"The planned economy restocked the market, to a size of {size}"

    def _is_short(self, market: Market) -> Bool:
        return self._surplus(market) < 0

    def _surplus(self, market: Market) -> Int:
        size = when(market.step3_drawn, self.step3_market_size, self.restock_to)
        return market.plants.count() - size
