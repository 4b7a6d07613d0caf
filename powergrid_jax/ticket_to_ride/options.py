"""The options of the rules. A rule set is a choice of them."""

from collections.abc import Mapping
from typing import NamedTuple

from powergrid_jax._io.entries import Entry
from powergrid_jax.ticket_to_ride.board import FIRST_HAND, MAX_POINTS, ROW, Board

MAX_OFFER = 5
MAX_TURNS = 10_000  # with endless piles, the copies of a card or a ticket then still fit 16 bits


class Options(NamedTuple):
    """The defaults are the paper's.

    Attributes:
        endless_piles: a pile that has run out is replaced by a complete new set.
        tickets_dealt: the size of an offer.
        tickets_kept_at_start: the fewest to keep of the first offer.
        return_tickets: those that are not kept go under the pile, not out of the game.
        three_wilds: three face-up wilds clear the row.
        own_both_twins: from four players up, one may own both halves of a double route.
        end_cars: the end comes when a player has this many cars or fewer.
        last_round: everyone then has one more turn.
        longest_bonus: points for the longest line.
        tie_breaks: equal scores go by done tickets, then by the bonus.
        max_turns: a game ends and is scored after this many turns.
    """

    endless_piles: bool = False
    tickets_dealt: int = 3
    tickets_kept_at_start: int = 2
    return_tickets: bool = False
    three_wilds: bool = False
    own_both_twins: bool = True
    end_cars: int = 3
    last_round: bool = False
    longest_bonus: int = 0
    tie_breaks: bool = False
    max_turns: int = 1000


RULE_SETS = {
    "engine": Options(endless_piles=True),
    "paper": Options(),
    "printed": Options(
        return_tickets=True,
        three_wilds=True,
        own_both_twins=False,
        end_cars=2,
        last_round=True,
        longest_bonus=10,
        tie_breaks=True,
    ),
}


def read_options(rules: str, board: Board, given: Mapping[str, Entry]) -> Options:
    """The rule set's options, with the given ones in their place."""
    entries = {name: Entry(value, name) for name, value in RULE_SETS[rules]._asdict().items()}
    entries |= given
    dealt = entries["tickets_dealt"].integer(1, MAX_OFFER)
    if "tickets_kept_at_start" not in given and dealt == 1:
        entries["tickets_kept_at_start"] = Entry(1)
    ranges = {
        "tickets_dealt": (1, MAX_OFFER),
        "tickets_kept_at_start": (1, dealt),
        "end_cars": (0, board.cars - 1),
        "longest_bonus": (0, MAX_POINTS),
        "max_turns": (1, MAX_TURNS),
    }
    return Options._make(
        entry.integer(*ranges[name]) if name in ranges else entry.flag()
        for name, entry in entries.items()
    )


def check_supply(board: Board, options: Options, num_players: int) -> None:
    """The set-up must not run out of cards or tickets."""
    supplies = {
        "cards": (sum(board.deck), ROW + FIRST_HAND * num_players),
        "tickets": (len(board.tickets), options.tickets_dealt * num_players),
    }
    for things, (there, needed) in supplies.items():
        if there < needed and not options.endless_piles:
            raise ValueError(
                f"the board {board.name!r} has {there} {things}, and the set-up for "
                f"{num_players} players needs {needed}"
            )
