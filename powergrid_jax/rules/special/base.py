"""What every special rule is: an entry of a board file, and hooks into the game."""

import dataclasses
from typing import NamedTuple, Self

from powergrid_jax.boards.board import Board
from powergrid_jax.core.entries import Entry
from powergrid_jax.rules.figures import Figures, read_plant_numbers
from powergrid_jax.rules.hooks import Hooks
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.stack import Stack


class Context(NamedTuple):
    """What a special rule's entry in a board file can refer to."""

    board: Board
    figures: Figures
    num_players: int

    def plants(self, entry: Entry) -> tuple[int, ...]:
        return read_plant_numbers(entry, self.figures.plant_numbers)


@dataclasses.dataclass(frozen=True)
class SpecialRule(Hooks[Rules]):
    """These methods serve `make`. Those of `Hooks` serve the game."""

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        entry.table()
        return cls()

    def change_figures(self, figures: Figures) -> Figures:
        return figures

    def own_stack(self, figures: Figures, num_players: int) -> Stack | None:
        return None
