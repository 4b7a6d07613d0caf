"""Special rules about houses and the turn order."""

import dataclasses
from typing import Self

from powergrid_jax.core.entries import Entry
from powergrid_jax.core.packed import Bool
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.special.base import Context, SpecialRule
from powergrid_jax.rules.table import Ended, Table


@dataclasses.dataclass(frozen=True)
class BorderCities(SpecialRule):
    """These cities behave as though they already held one house."""

    cities: tuple[int, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        cities = entry.table(required=["cities"])["cities"]
        return cls(cities.indices("city", context.board.city_names))

    def set_up(self, rules: Rules, table: Table) -> Table:
        return table._replace(houses=table.houses.with_neutral(self.cities))


class OrderAfterAuction(SpecialRule):
    """The turn order is sorted after every auction phase, and not when a round starts."""

    def turn_order_changes(self, ended: Ended, changes: Bool) -> Bool:
        return ended.auction
