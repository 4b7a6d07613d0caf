"""Whole games between agents, with any agent in any seat of any game."""

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from powergrid_jax.core.chance import is_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import Seating
from powergrid_jax.core.wrapper import MAX_MOVES, WAIT

from ..core.progress import Interrupted
from ..core.spec import GameSpec
from .blocks import Course, Games, Programs, padded
from .schedule import Results, Schedule, batch_size

Progress = Callable[[int, float], Any]  # told the finished games, and the mean round of all

NO_LIMIT = np.iinfo(np.int32).max
_MIXER = 0x5851F42D4C957F2D  # any large odd number, for a running hash


class Played(NamedTuple):
    """One whole game."""

    number: int
    first_state: AnyState
    actions: list[int]
    seating: list[int]


class Outcome(NamedTuple):
    results: Results
    ledger: Any  # what the game's StatsCollector noted, if it was asked for
    kept: list[Played]


def play_lineup(
    spec: GameSpec,
    lineup: Seating,
    games: int,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: int = 0,
    max_moves: int | None = None,
) -> tuple[Results, list[Played]]:
    """With the seats rotating. Also returns the moves of the first `keep` games.

    Once a batch is finished, Ctrl-C raises `Interrupted`, with those so far as its result.
    """
    parts: list[Results] = []
    kept: list[Played] = []
    programs = Programs()
    for batch in Schedule.rotating(range(len(lineup.agents)), games).batches():
        done = int(batch.numbers[0])

        def show(finished: int, mean_round: float, done: int = done) -> None:
            progress(done + finished, mean_round)

        try:
            outcome = play(spec, lineup, batch, key, show, range(keep), False, max_moves, programs)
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
    spec: GameSpec,
    agents: Seating,
    batch: Schedule,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: Collection[int] = (),
    with_ledger: bool = False,
    max_moves: int | None = None,
    programs: Programs | None = None,
) -> Outcome:
    """Finishes all games of one of `Schedule.batches`, or short ones would be favoured.

    A game does not depend on the others in its batch. An illegal move raises a ValueError.
    By default `max_moves` limits only a user's game, since the built-in ones always end.
    """
    programs = programs or Programs()
    max_moves = max_moves or (NO_LIMIT if spec.is_built_in else MAX_MOVES)
    count, size = len(batch.seating), batch_size(len(batch.seating))
    numbers = padded(batch.deals, size, WAIT), padded(batch.numbers, size, WAIT)
    first_states, keys = programs.run(_deal, spec, key, *numbers)
    stats_collector = spec.stats_collector(first_states, count) if with_ledger else None
    histories = {game: list[int]() for game, n in enumerate(batch.numbers.tolist()) if n in keep}
    course = Course.begin(keys, spec.wrapper.num_players, max_moves)
    games = Games(spec, agents, batch.seating, first_states, course, stats_collector, programs)
    lengths, actions_hash = np.zeros(count, np.int32), np.zeros(count, np.int64)
    while True:
        progress(int(games.last.finished.sum()), float(games.last.rounds.mean()))
        if games.last.finished.all():
            break
        for seen in games.play_block():
            for game in np.flatnonzero(seen.illegal).tolist():
                state = jax.tree.map(operator.itemgetter(game), jax.device_get(games.states))
                name = agents.names[games.movers[game]]
                raise spec.wrapper.illegal_move(name, seen.action[game], state)
            moved = seen.action != WAIT
            lengths += moved
            actions_hash = np.where(moved, actions_hash * _MIXER + seen.action + 1, actions_hash)
            for game in histories:
                histories[game] += [int(seen.action[game])] if moved[game] else []

    ending = jax.device_get(programs.run(_ending, spec, games.states, games.course.returns))
    ending = jax.tree.map(lambda field: field[:count], ending)
    rounds = games.last.rounds if spec.has_rounds else lengths
    if not np.isfinite(ending["returns"]).all():
        raise ValueError(f"{spec.describe()} paid a reward that is NaN or infinite")
    on_host = jax.device_get(first_states)
    # A key that nothing reads would make equal deals look different. One that is read shows later.
    deals = [leaf[:count] for leaf in jax.tree.leaves(on_host) if not _may_be_key(leaf)]
    starts, courses = _hashes(batch.seating, *deals), _hashes(actions_hash, ending["returns"])
    results = Results(batch.seating, rounds=rounds, starts=starts, courses=courses, **ending)
    kept = [
        Played(
            int(batch.numbers[game]),
            jax.tree.map(operator.itemgetter(game), on_host),
            history,
            batch.seating[game].tolist(),
        )
        for game, history in histories.items()
    ]
    return Outcome(results, stats_collector.ledger(games.states) if stats_collector else None, kept)


def _may_be_key(leaf: Any) -> bool:
    return is_key(leaf) or (leaf.dtype == np.uint32 and leaf.shape[1:] == (2,))


def _hashes(*arrays: np.ndarray) -> np.ndarray:
    """int64[G], of arrays that have the games as their first axis."""
    columns = [np.ascontiguousarray(array).reshape(len(array), -1) for array in arrays]
    rows = np.hstack([column.view(np.uint8) for column in columns])
    return np.array([hash(row.tobytes()) for row in rows], np.int64)


def _deal(spec: GameSpec, key: jax.Array, deals: jax.Array, numbers: jax.Array) -> tuple[Any, ...]:
    for_each = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
    deal_key, move_key = jax.random.split(key)
    return jax.vmap(spec.wrapper.init)(for_each(deal_key, deals)), for_each(move_key, numbers)


def _ending(spec: GameSpec, states: AnyState, returns: jax.Array) -> dict[str, Any]:
    def of_one_game(state: AnyState, returns: jax.Array) -> dict[str, Any]:
        return {
            "places": spec.wrapper.places(state, returns),
            "truncated": ~spec.wrapper.status(state).terminated,
            "details": spec.details(state),
            "returns": returns,
        }

    return jax.vmap(of_one_game)(states, returns)
