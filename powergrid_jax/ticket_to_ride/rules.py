"""All that is fixed in a game, with the constant tables that follow from it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from powergrid_jax._xla.packed import WORD, Bits, Catalogue, Row
from powergrid_jax.ticket_to_ride.actions import FIRST_KEEP, Meaning, list_actions
from powergrid_jax.ticket_to_ride.board import Board
from powergrid_jax.ticket_to_ride.options import Options

FEWEST_FOR_TWINS = 4  # players; with fewer, only one half of a double route can be claimed


class Claim(NamedTuple):
    """What an action claims and pays. For any other action it is nothing, for nothing."""

    payment: Row  # route, colour, cards of that colour, wilds
    route: Row  # its two cities, and its points


@dataclasses.dataclass(frozen=True, repr=False)
class Rules:
    board: Board
    options: Options
    num_players: int

    def __repr__(self) -> str:
        return f"Ticket to Ride on {self.board.name}, {self.num_players} players"

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """Leaves out what is cached: in another process, the hash of a text is another."""
        return shared_rules, (self.board, self.options, self.num_players)

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.board, self.options, self.num_players))

    @property
    def seats(self) -> range:
        return range(self.num_players)

    @property
    def wild(self) -> int:
        """Cards are numbered: the colours, then the wild, then none."""
        return len(self.board.colors)

    @property
    def no_card(self) -> int:
        return self.wild + 1

    @property
    def num_tickets(self) -> int:
        return len(self.board.tickets)

    @functools.cached_property
    def longest_route(self) -> int:
        return max(route.length for route in self.board.routes)

    @functools.cached_property
    def deck(self) -> Row:
        return Row.of(self.board.deck, 16 if self.options.endless_piles else 8)

    @functools.cached_property
    def no_cards(self) -> Row:
        return self.deck - self.deck

    @functools.cached_property
    def all_tickets(self) -> Bits:
        return Bits.of(range(self.num_tickets), self.num_tickets)

    @functools.cached_property
    def twin(self) -> np.ndarray:
        """For each route its twin, or itself."""
        twin = np.arange(len(self.board.routes))
        for first, second in self.board.twins:
            twin[[first, second]] = second, first
        return twin

    @property
    def twin_closes_to_others(self) -> bool:
        return self.num_players < FEWEST_FOR_TWINS

    @property
    def twin_closes_to_owner(self) -> bool:
        return self.twin_closes_to_others or not self.options.own_both_twins

    @functools.cached_property
    def action_meanings(self) -> dict[str, Meaning]:
        return list_actions(self.board, self.options.tickets_dealt)

    @functools.cached_property
    def meanings(self) -> tuple[Meaning, ...]:
        return tuple(self.action_meanings.values())

    @property
    def first_claim(self) -> int:
        return FIRST_KEEP + (1 << self.options.tickets_dealt) - 1

    @property
    def no_action(self) -> int:
        """It matches no rule, and has an empty entry in the tables by action."""
        return len(self.action_meanings)

    @functools.cached_property
    def claims(self) -> Catalogue[Claim]:
        """By action."""

        def entry(meaning: Meaning) -> Claim:
            if meaning.route is None:
                return Claim(Row.of([len(self.board.routes), 0, 0, 0]), Row.of([0, 0, 0]))
            first, second, length, _ = self.board.routes[meaning.route]
            payment = [meaning.route, meaning.color or 0, meaning.cards or 0, meaning.wilds or 0]
            points = self.board.route_points[length - 1]
            return Claim(Row.of(payment), Row.of([first, second, points]))

        return Catalogue([entry(meaning) for meaning in (*self.meanings, Meaning(""))])

    @functools.cached_property
    def places_kept(self) -> Catalogue[Bits]:
        """By action."""
        meanings, size = (*self.meanings, Meaning("")), self.options.tickets_dealt
        return Catalogue([Bits.of(meaning.places or (), size) for meaning in meanings])

    @property
    def action_words(self) -> int:
        """A set of actions is an array of so many words. XLA is quicker with a multiple of 4."""
        return padded(len(self.action_meanings), 4 * WORD) // WORD

    @functools.cached_property
    def claims_within(self) -> np.ndarray:
        """[K + 1, longest + 1, words]: the claims that take at most so many of a card, or cars."""
        needs = np.zeros((self.no_card + 1, len(self.meanings)), int)
        for action, (_, _, _, route, color, cards, wilds) in enumerate(self.meanings):
            if route is not None:
                length = self.board.routes[route].length
                needs[[color or 0, self.wild, -1], action] = np.array([cards, wilds, length])
        is_claim, counts = needs[-1] > 0, range(self.longest_route + 1)
        return np.array(
            [[self._action_set(is_claim & (row <= n)) for n in counts] for row in needs]
        )

    @functools.cached_property
    def claims_closed(self) -> tuple[np.ndarray, np.ndarray]:
        """[routes + 1, words], twice: what taking a route closes to its owner, and to others."""
        routes = np.array([-1 if m.route is None else m.route for m in self.meanings])
        own = np.stack([self._action_set(routes == route) for route in range(len(self.twin) + 1)])
        both = own | own[[*self.twin, -1]]
        return (
            both if self.twin_closes_to_owner else own,
            both if self.twin_closes_to_others else own,
        )

    def _action_set(self, flags: Sequence[bool] | np.ndarray) -> np.ndarray:
        flags = np.pad(flags, (0, self.action_words * WORD - len(flags)))
        return np.packbits(flags, bitorder="little").view("<i4")


@functools.lru_cache(maxsize=256)
def shared_rules(board: Board, options: Options, num_players: int) -> Rules:
    """One object for equal rules, so that jit finds them equal at once."""
    return Rules(board, options, num_players)


def padded(size: int, multiple: int = 32) -> int:
    return -(-size // multiple) * multiple
