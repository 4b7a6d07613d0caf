"""Special rules about houses and the turn order."""

import dataclasses
from collections.abc import Iterator
from typing import Self

from powergrid_jax._io.entries import Entry, joined
from powergrid_jax._xla.packed import Bool
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.table import Ended


@dataclasses.dataclass(frozen=True)
class BorderCities(SpecialRule):
    """These cities behave as though they already held one house."""

    cities: tuple[int, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        cities = entry.table(required=["cities"])["cities"]
        return cls(cities.indices("city", context.board.city_names))

    def neutral_houses(self) -> tuple[int, ...]:
        return self.cities

    def describe(self, rules: Rules) -> str:
        names = ", ".join(rules.board.cities[city].name for city in self.cities)
        return f"A neutral house takes the first plot of each border city ({names})"

    def narrate(self, played: Played) -> Iterator[str]:
        if played.action.city in self.cities:
            yield "It is a border city, where a neutral house takes the cheapest plot"


class OrderAfterAuction(SpecialRule):
    """The turn order is sorted after every auction phase, and not when a round starts."""

    def turn_order_changes(self, ended: Ended, changes: Bool) -> Bool:
        return ended.auction

    def describe(self, rules: Rules) -> str:
        return "The turn order is sorted after each auction phase, and not as a round starts"

    def narrate(self, played: Played) -> Iterator[str]:
        if played.ended("auction"):
            order = joined(played.names[seat] for seat in played.after.turn_order)
            yield f"On this board the turn order is sorted after the auction: {order}"
