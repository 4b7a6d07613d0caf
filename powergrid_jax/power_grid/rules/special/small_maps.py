"""Special rules for regions that may hold too few cities for the usual thresholds."""

from collections.abc import Iterator

from powergrid_jax._xla.packed import Bool
from powergrid_jax.power_grid.rules import building
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.base import SpecialRule
from powergrid_jax.power_grid.rules.special.telling import Played, phase
from powergrid_jax.power_grid.rules.table import Table


class Step2WhenFull(SpecialRule):
    """Step 2 also begins once every city in play has a house."""

    def step2_is_due(self, rules: Rules, table: Table, due: Bool) -> Bool:
        return due | ~(rules.cities_in_play(table) - building.occupied(rules, table)).any()

    def describe(self, rules: Rules) -> str:
        return "Step 2 also begins once every city in play has a house"

    def narrate(self, played: Played) -> Iterator[str]:
        began = (played.before.step, played.after.step) == (1, 2)
        if began and max(played.after.num_cities) < played.rules.figures.step2_cities:
            yield "Every city in play has a house, which is enough for Step 2"


class EndWhenEverywhere(SpecialRule):
    """With fewer cities in play than end a game, a house in each of them ends it."""

    def end_cities(self, cities_in_play: int, cities: int) -> int:
        return min(cities_in_play, cities)

    def describe(self, rules: Rules) -> str:
        return "The game also ends once a player has a house in every city in play"

    def narrate(self, played: Played) -> Iterator[str]:
        most = max(played.after.num_cities)
        if phase(played.after) == "over" and most < played.rules.figures.end_cities:
            yield f"A player has a house in all {most} cities in play, which ends the game"
