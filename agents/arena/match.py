"""Whole games between agents, with any agent in any seat of any game."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from powergrid_jax.core.game import AnyState
from powergrid_jax.core.referee import WAIT, Referee
from powergrid_jax.core.seating import Seating

from ..core.kit import Kit
from ..core.progress import Interrupted
from .blocks import Games, compiled, padded
from .schedule import Results, Schedule, batch_size

Progress = Callable[[int, float], Any]  # told the finished games, and the mean round of all


class Played(NamedTuple):
    """One whole game."""

    number: int
    first_state: AnyState
    actions: list[int]
    seating: list[int]


class Outcome(NamedTuple):
    results: Results
    ledger: Any  # that of the game's scribe, if it was asked for
    kept: list[Played]


def play_lineup(
    kit: Kit,
    lineup: Seating,
    games: int,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: int = 0,
) -> tuple[Results, list[Played]]:
    """With the seats rotating. Also returns the moves of the first `keep` games.

    Once a batch is finished, Ctrl-C raises `Interrupted`, with those so far as its result.
    """
    parts: list[Results] = []
    kept: list[Played] = []
    for batch in Schedule.rotating(range(len(lineup.agents)), games).batches():
        done = int(batch.numbers[0])

        def show(finished: int, mean_round: float, done: int = done) -> None:
            progress(done + finished, mean_round)

        try:
            outcome = play(kit, lineup, batch, key, show, range(keep))
        except KeyboardInterrupt:
            if parts:
                raise Interrupted((joined(parts), kept)) from None
            raise
        parts.append(outcome.results)
        kept += outcome.kept
    return joined(parts), kept


def joined(batches: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *fields: np.concatenate(fields), *batches)


def play(
    kit: Kit,
    agents: Seating,
    batch: Schedule,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: Collection[int] = (),
    with_ledger: bool = False,
) -> Outcome:
    """Finishes all games of one of `Schedule.batches`, or short ones would be favoured.

    A game does not depend on the others in its batch. An illegal move raises a ValueError.
    """
    count, size = len(batch.seating), batch_size(len(batch.seating))
    numbers = padded(batch.deals, size, WAIT), padded(batch.numbers, size, WAIT)
    first_states, keys = compiled(_deal)(kit.referee, key, *numbers)
    scribe = kit.scribe(first_states, count) if with_ledger else None
    histories = {game: list[int]() for game, n in enumerate(batch.numbers.tolist()) if n in keep}
    games = Games(kit, agents, batch.seating, first_states, keys, scribe)
    lengths = np.zeros(count, np.int32)
    while True:
        progress(int(games.last.finished.sum()), float(games.last.rounds.mean()))
        if games.last.finished.all():
            break
        for seen in games.play_block():
            for game in np.flatnonzero(seen.illegal).tolist():
                state = jax.tree.map(operator.itemgetter(game), jax.device_get(games.states))
                name = agents.names[games.movers[game]]
                raise kit.referee.illegal_move(name, seen.action[game], state)
            moved = seen.action != WAIT
            lengths += moved
            for game in histories:
                histories[game] += [int(seen.action[game])] if moved[game] else []

    ending = jax.device_get(compiled(_ending)(kit, games.states))
    ending = jax.tree.map(lambda field: field[:count], ending)
    rounds = games.last.rounds if kit.has_rounds else lengths
    results = Results(seating=batch.seating, rounds=rounds, **ending)
    on_host = jax.device_get(first_states) if histories else None
    kept = [
        Played(
            int(batch.numbers[game]),
            jax.tree.map(operator.itemgetter(game), on_host),
            history,
            batch.seating[game].tolist(),
        )
        for game, history in histories.items()
    ]
    return Outcome(results, scribe.ledger(games.states) if scribe else None, kept)


def _deal(
    referee: Referee, key: jax.Array, deals: jax.Array, numbers: jax.Array
) -> tuple[Any, ...]:
    for_each = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
    deal_key, move_key = jax.random.split(key)
    return jax.vmap(referee.init)(for_each(deal_key, deals)), for_each(move_key, numbers)


def _ending(kit: Kit, states: AnyState) -> dict[str, Any]:
    def of_one_game(state: AnyState) -> dict[str, Any]:
        places, truncated = kit.referee.places(state), ~kit.referee.status(state).terminated
        return {"places": places, "truncated": truncated, "details": kit.details(state)}

    return jax.vmap(of_one_game)(states)
