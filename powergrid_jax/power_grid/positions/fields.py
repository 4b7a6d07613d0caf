"""The entries of a position, any of which may be left out."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from powergrid_jax._io.entries import Entry, distinct, fold
from powergrid_jax.power_grid.rules.figures import read_plant_number
from powergrid_jax.power_grid.rules.plants import CARDS, STEP3_CARD
from powergrid_jax.power_grid.rules.ruleset import Rules


class Fields:
    """A table of a position. A value of None counts as left out."""

    def __init__(self, rules: Rules, entry: Entry, keys: Sequence[str]) -> None:
        self._rules, self._entry, self._given = rules, entry, entry.table(keys)

    def __contains__(self, key: str) -> bool:
        return key in self._given and self._given[key].value is not None

    @property
    def given(self) -> dict[str, Entry]:
        return {key: entry for key, entry in self._given.items() if key in self}

    def mentions(self, key: str) -> bool:
        return key in self._given

    def supposing(self, key: str, value: Any) -> "Fields":
        changed = copy.copy(self)
        changed._given = self._given | {key: dataclasses.replace(self.get(key), value=value)}
        return changed

    def get(self, key: str, default: Any = None) -> Entry:
        """The default is checked like a given value, and errors name its key."""
        if key in self:
            return self._given[key]
        return Entry(default, self._entry.source, f"{self._entry.path}.{key}".lstrip("."))

    def by_seat(self, key: str, default: Any) -> list[Entry]:
        players = self._rules.num_players
        return self.get(key, [default] * players).items(players, players)

    def seat(self, key: str, default: int) -> int:
        return self.get(key, default).integer(0, self._rules.num_players - 1)

    def seats(self, key: str, default: Sequence[int], least: int = 0) -> tuple[int, ...]:
        players = self._rules.num_players
        items = self.get(key, default).items(least, players)
        return distinct("seat", items, [item.integer(0, players - 1) for item in items])

    def cards(self, key: str, default: Sequence[int] = ()) -> tuple[int, ...]:
        """Different plants, and perhaps the Step 3 card."""
        items = self.get(key, write_cards(default)).items(most=CARDS)
        return distinct("card", items, [self._card(item) for item in items])

    def _card(self, entry: Entry) -> int:
        if isinstance(entry.value, str) and fold(entry.value) == "step3":
            return STEP3_CARD
        return read_plant_number(entry, plants_in_game(self._rules))


def write_cards(cards: Sequence[int]) -> list[int | str]:
    return ["step3" if card == STEP3_CARD else card for card in cards]


def held_back(rules: Rules) -> list[int]:
    return [plant for special in rules.special for plant in special.held_back()]


def plants_in_game(rules: Rules) -> list[int]:
    return sorted({*rules.stack.cards, *held_back(rules)} - {STEP3_CARD})
