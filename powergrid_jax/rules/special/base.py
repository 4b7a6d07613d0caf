"""What every special rule is: an entry of a board file, hooks into the game, and its words."""

import abc
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple, Self

from powergrid_jax.boards.board import Board
from powergrid_jax.core.entries import Entry
from powergrid_jax.rules.figures import Figures, read_plant_numbers
from powergrid_jax.rules.hooks import Hooks
from powergrid_jax.rules.ruleset import Rules
from powergrid_jax.rules.special.telling import Played
from powergrid_jax.rules.stack import Stack


class Context(NamedTuple):
    """What a special rule's entry in a board file can refer to."""

    board: Board
    figures: Figures
    num_players: int

    def plants(self, entry: Entry) -> tuple[int, ...]:
        return read_plant_numbers(entry, self.figures.plant_numbers)


@dataclasses.dataclass(frozen=True)
class SpecialRule(Hooks[Rules], abc.ABC):
    """These methods serve `make` and the pages. Those of `Hooks` serve the game."""

    @classmethod
    def read(cls, entry: Entry, context: Context) -> Self:
        entry.table()
        return cls()

    def change_figures(self, figures: Figures) -> Figures:
        return figures

    def own_stack(self, figures: Figures, num_players: int) -> Stack | None:
        return None

    @abc.abstractmethod
    def describe(self, rules: Rules) -> str:
        """The rule as one sentence, without its full stop."""

    @abc.abstractmethod
    def narrate(self, played: Played) -> Iterator[str]:
        """Such a sentence for each thing that the rule did in this move."""
