"""A set-up: every card and every ticket of one game, in the order in which they are drawn."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from powergrid_jax._io.entries import Entry
from powergrid_jax.ticket_to_ride import engine
from powergrid_jax.ticket_to_ride.rules import Rules
from powergrid_jax.ticket_to_ride.state import State
from powergrid_jax.ticket_to_ride.table import Chance

MAX_DRAWS = 1 << 20
_SHORTEST_RECORD = 512  # each length is compiled anew, so there are few


def start(rules: Rules, reward: str, setup: Entry) -> State:
    fields = setup.table(required=["cards", "tickets"])
    cards, tickets = (fields[key].items(most=MAX_DRAWS) for key in ("cards", "tickets"))
    lists = (
        [card.index("card", rules.board.cards) for card in cards],
        [ticket.integer(0, rules.num_tickets - 1) for ticket in tickets],
    )
    seeds = np.arange(4, dtype=np.uint32).reshape(2, 2)
    state = _recording(rules, reward, seeds, lists, _room_for(max(map(len, lists))))

    for key, items, listed, dealt in zip(
        ("cards", "tickets"), (cards, tickets), lists, _drawn(state), strict=True
    ):
        for item, wanted, came in zip(items, listed, dealt, strict=False):
            if wanted != came:
                item.fail(f"{item.value!r} is not in the pile when it is to be drawn")
        if len(listed) < len(dealt):
            fields[key].fail(f"the first deal needs at least {len(dealt)}, not {len(listed)}")
    return state


def read(first: State, reward: str, actions: Sequence[int] | None) -> dict[str, Any]:
    """Deals the same game again with room for a record, and plays it."""
    rules, sources = first._rules, _sources(first)
    seeds = np.array([source.seed for source in sources], np.uint32)
    known = [[] if s.record is None else _noted(s.record) for s in sources]
    room = _room_for(max(map(len, known)))
    while True:
        state = _recording(rules, reward, seeds, known, room)
        if not all(map(np.array_equal, _without_records(state), _without_records(first))):
            raise ValueError(
                "a set-up, and so a saved game, needs the first state of a game; moves have been "
                "played in this one, or its hidden things have been dealt again"
            )
        for number, action in enumerate(actions or ()):
            state = engine.step(state, np.int32(action))
            if not state._moved:
                name = list(rules.action_meanings)[action]
                raise ValueError(f"actions[{number}]: {name!r} cannot be played at that point")
        draws = max(int(source.drawn) for source in _sources(state))
        if draws <= room:
            break
        room = _room_for(draws)
    cards, tickets = known if actions is None and any(known) else _drawn(state)
    return {"cards": [rules.board.cards[card] for card in cards], "tickets": tickets}


def _room_for(draws: int) -> int:
    return max(_SHORTEST_RECORD, 1 << draws.bit_length())


def _recording(
    rules: Rules, reward: str, seeds: np.ndarray, lists: Sequence[Sequence[int]], room: int
) -> State:
    sources = []
    for (first, second), listed in zip(seeds, lists, strict=True):
        record: Any = np.zeros(room, np.uint8)
        record[: len(listed)] = np.add(listed, 1)
        sources.append(Chance((first, second), 0, record))
    return engine.start(rules, reward, *sources)


def _sources(state: State) -> tuple[Chance, Chance]:
    return state._table.cards.chance, state._table.tickets.chance


def _noted(record: Any) -> list[int]:
    return [number - 1 for number in np.asarray(record).tolist() if number]


def _drawn(state: State) -> list[list[int]]:
    return [_noted(source.record)[: int(source.drawn)] for source in _sources(state)]


def _without_records(state: State) -> list[Any]:
    def bare(node: Any) -> Any:
        return node._replace(record=None) if isinstance(node, Chance) else node

    table = jax.tree.map(bare, state._table, is_leaf=lambda node: isinstance(node, Chance))
    return jax.tree.leaves(table)
