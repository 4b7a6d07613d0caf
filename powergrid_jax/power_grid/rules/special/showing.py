"""What a special rule shows, as plain values. `observations` and `render` give them their form."""

from collections.abc import Mapping
from typing import NamedTuple

from powergrid_jax._xla.packed import Bool, Int

Piece = tuple[str, int | str]  # what an action is about: a kind and a name, as in data-city="3"


class Share(NamedTuple):
    """A feature of an observation: `value / most`, from 0 to 1."""

    value: Int | Bool
    most: int = 1


class Offer(NamedTuple):
    """An action in words: "buy" and "2 coal for 5"."""

    verb: str
    rest: str
    price: int
    piece: Piece


class Ladder(NamedTuple):
    """A row of prices, the cheapest first. The tokens lie on the dearest."""

    name: str  # as in a `Piece`
    token: str  # a fuel, for its shape
    prices: tuple[int, ...]
    tokens: int
    note: str
    shut: int = 0  # how many of the dearest spaces cannot be bought from


class Stall(NamedTuple):
    """A market. A game has the same stalls and ladders at every move."""

    title: str
    ladders: tuple[Ladder, ...]
    notes: tuple[str, ...] = ()
    sells_fuel: bool = True


class Notice(NamedTuple):
    """Something to keep an eye on. A game has the same titles at every move."""

    title: str
    text: str
    urgent: bool = False


class Display(NamedTuple):
    stalls: tuple[Stall, ...]  # the usual fuel market first
    notices: tuple[Notice, ...] = ()
    seat_notes: tuple[tuple[str, ...], ...] = ()  # lines, each with a few words for every seat
    city_marks: Mapping[int, str] = {}  # why a city stands out

    def with_notice(self, notice: Notice) -> "Display":
        return self._replace(notices=(*self.notices, notice))

    def with_seat_notes(self, notes: list[str]) -> "Display":
        return self._replace(seat_notes=(*self.seat_notes, tuple(notes)))


def fuel_ladder(name: str, fuel: str, prices: tuple[int, ...], units: Int, refill: Int) -> Ladder:
    return Ladder(name, fuel, prices, int(units), f"{units} on sale, refill {refill}")
