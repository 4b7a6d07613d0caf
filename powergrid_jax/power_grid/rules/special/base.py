"""What every special rule is: an entry of a board file, hooks into the game, and how it shows."""

import abc
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import jax

from powergrid_jax._io.entries import Entry
from powergrid_jax._xla.packed import Int
from powergrid_jax.power_grid.boards.board import Board
from powergrid_jax.power_grid.boards.regions import RegionSet
from powergrid_jax.power_grid.rules.actions import Meaning
from powergrid_jax.power_grid.rules.figures import Figures, by_players, read_plant_numbers
from powergrid_jax.power_grid.rules.hooks import Hooks
from powergrid_jax.power_grid.rules.ruleset import Rules
from powergrid_jax.power_grid.rules.special.showing import Display, Offer, Share, Stall
from powergrid_jax.power_grid.rules.special.telling import Played
from powergrid_jax.power_grid.rules.stack import Stack
from powergrid_jax.power_grid.rules.table import Table

T = TypeVar("T")
Given = Mapping[str, Entry]  # the keys that a position has


class Context(NamedTuple):
    """What a special rule's entry in a board file can refer to."""

    board: Board
    figures: Figures
    num_players: int

    def plants(self, entry: Entry) -> tuple[int, ...]:
        return read_plant_numbers(entry, self.figures.plant_numbers)

    def cities(self, entry: Entry) -> tuple[int, ...]:
        return entry.indices("city", self.board.city_names)

    def for_players(self, entry: Entry, read: Callable[[Entry], T]) -> T:
        """One value for all, or a table by the number of players."""
        value = by_players(entry, self.num_players, read)
        return entry.fail(f"no value for {self.num_players} players") if value is None else value


@dataclasses.dataclass(frozen=True)
class SpecialRule(Hooks[Rules], abc.ABC):
    """These methods serve `make`, users and the pages. Those of `Hooks` serve the game."""

    # Other special rules by name, each with the reason.
    excludes: ClassVar[Mapping[str, str]] = {}
    requires: ClassVar[Mapping[str, str]] = {}
    suits_trust: ClassVar[bool] = False  # or else a game for two does without the Trust
    setup_keys: ClassVar[Sequence[str]] = ()
    position_keys: ClassVar[Sequence[str]] = ()

    # The board file

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        entry.table()
        return cls()

    def change_board(self, board: Board) -> Board:
        return board

    def change_figures(self, figures: Figures) -> Figures:
        return figures

    def own_stack(self, figures: Figures, num_players: int) -> Stack | None:
        return None

    def change_stack(self, stack: Stack) -> Stack:
        return stack

    def why_unplayable(self, rules: Rules) -> str | None:
        return None

    # Set-ups and positions, on tables of plain values

    def write_setup(self, rules: Rules, table: Table) -> dict[str, Any]:
        return {}

    def read_setup(self, rules: Rules, regions: RegionSet, given: Given) -> dict[str, Any]:
        """What `draw` would have given."""
        return {}

    def as_dealt(self, rules: Rules, usual: Table, table: Table) -> Table:
        """The `usual` first table, with what chance decided for this rule in `table`."""
        return usual

    def write_position(self, rules: Rules, table: Table, full: bool) -> dict[str, Any]:
        return {}

    def read_plants_aside(self, rules: Rules, given: Given) -> list[tuple[int, ...]]:
        """By seat. They are read first, since the market and the pile depend on them."""
        return [()] * rules.num_players

    def read_own_plants(self, rules: Rules, given: Given) -> tuple[int, ...]:
        """The same for plants that belong to this rule, and to no seat."""
        return ()

    def own_plants(self, table: Table) -> list[int]:
        return []

    def read_position(self, rules: Rules, table: Table, given: Given) -> Table:
        """`table` has all else, and this rule's memory as at the start."""
        return table

    # What programs see

    def arrays(self, rules: Rules, table: Table) -> dict[str, jax.Array]:
        """Its part of `State.special`."""
        return {}

    def table_features(self, rules: Rules, table: Table) -> dict[str, Share]:
        return {}

    def seat_features(self, rules: Rules, table: Table, seat: Int) -> dict[str, Share]:
        return {}

    def city_features(self, rules: Rules) -> dict[str, Share]:
        """Constants by city, for networks that play several boards."""
        return {}

    def plant_features(self, rules: Rules) -> dict[str, Share]:
        """The same by plant, in the order of their numbers."""
        return {}

    # What people see, on tables of plain values

    @abc.abstractmethod
    def describe(self, rules: Rules) -> str:
        """The rule as one sentence, without its full stop."""

    @abc.abstractmethod
    def narrate(self, played: Played) -> Iterator[str]:
        """Such a sentence for each thing that the rule did in this move."""

    def offer(self, rules: Rules, table: Table, arrays: Any, action: Meaning) -> Offer | None:
        """For one of its own actions, if that is open to the mover. `arrays` are as lists."""
        return None

    def show(self, rules: Rules, table: Table, arrays: Any, display: Display) -> Display:
        """Adds its pieces to the picture and the text."""
        return display

    def show_fuel_stall(self, table: Table, stall: Stall) -> Stall:
        """Comes after all of those, for each market that sells fuel."""
        return stall


def special_rules(rules: Rules) -> list[SpecialRule]:
    return [rule for rule in rules.special if isinstance(rule, SpecialRule)]


def special_arrays(rules: Rules, table: Table) -> dict[str, jax.Array]:
    own = (rule.arrays(rules, table) for rule in special_rules(rules))
    return {name: array for arrays in own for name, array in arrays.items()}
