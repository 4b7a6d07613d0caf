"""Japan's cities with plots of their own."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from powergrid_jax._io.entries import Entry, distinct, joined
from powergrid_jax.power_grid.rules.houses import SLOTS, Spaces
from powergrid_jax.power_grid.rules.layers import MAX_HOUSE_COST, amounts
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import Context, SpecialRule
from powergrid_jax.power_grid.rules.special.showing import Share
from powergrid_jax.power_grid.rules.special.telling import Played


class Group(NamedTuple):
    cities: tuple[int, ...]
    house_costs: tuple[int, ...]
    houses_by_step: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class CitySpaces(SpecialRule):
    """Each group of cities has its own house prices, and its own number of houses in each Step."""

    groups: tuple[Group, ...]

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        groups, named = [], []
        for item in entry.table(required=["groups"])["groups"].items(1, len(context.board.cities)):
            fields = item.table(required=Group._fields)
            named += fields["cities"].items(least=1)
            costs = amounts(fields["house_costs"].items(1, SLOTS), 1, MAX_HOUSE_COST)
            houses = amounts(fields["houses_by_step"].items(3, 3), 0, len(costs))
            if list(houses) != sorted(houses) or houses[-1] != len(costs):
                fields["houses_by_step"].fail(
                    f"expected numbers that never fall, and end at {len(costs)}: a house for each "
                    "of the house_costs"
                )
            groups.append(Group(context.cities(fields["cities"]), costs, houses))
        distinct("city", named, [city for group in groups for city in group.cities])
        return cls(tuple(groups))

    def spaces(self, city: int, spaces: Spaces) -> Spaces:
        own = (Spaces(g.house_costs, g.houses_by_step) for g in self.groups if city in g.cities)
        return next(own, spaces)

    def city_features(self, rules: Rules) -> dict[str, Share]:
        houses = np.array([own.houses_by_step for own in rules.spaces]).T
        return {f"houses_in_step_{i + 1}": Share(row, SLOTS) for i, row in enumerate(houses)}

    def describe(self, rules: Rules) -> str:
        return ". ".join(
            f"In {joined(rules.board.cities[city].name for city in group.cities)}, houses cost "
            f"{joined(group.house_costs)}, and Steps 1 to 3 allow {joined(group.houses_by_step)}"
            for group in self.groups
        )

    def narrate(self, played: Played) -> Iterator[str]:
        if (city := played.action.city) is None:
            return
        plot = len(played.owners[city])
        own = played.rules.spaces[city].house_costs[plot]
        if own != (usual := played.rules.figures.house_costs[plot]):
            yield f"This plot costs {own}, and not the usual {usual}"
