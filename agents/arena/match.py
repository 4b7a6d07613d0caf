"""Whole games between agents, with any agent in any seat of any game.

The loop runs on the host. So each agent is compiled once, whatever its line-ups, and policies with
the same network share one program.
"""

import functools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.referee import WAIT, Referee
from powergrid_jax.core.seating import NOBODY, Seating, act_where

from ..core.compiling import compiler_options
from ..core.kit import Kit
from ..core.progress import Interrupted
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


class _Seen(NamedTuple):
    """[G] each: all that the host needs to know after a move."""

    mover: Any
    choices: Any
    finished: Any
    illegal: Any
    rounds: Any
    at_random: Any  # an action for the next move, which also serves where that is forced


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

    def padded(values: np.ndarray, filler: int) -> np.ndarray:
        return np.pad(values.astype(np.int32), (0, size - count), constant_values=filler)

    numbers = padded(batch.deals, WAIT), padded(batch.numbers, WAIT)
    first_states, keys = _compiled(_deal)(kit.referee, key, *numbers)
    scribe = kit.scribe(first_states, count) if with_ledger else None
    histories = {game: list[int]() for game, n in enumerate(batch.numbers.tolist()) if n in keep}
    games, lengths = np.arange(count), np.zeros(count, np.int32)
    states, actions, moves = first_states, np.full(count, WAIT), np.zeros(count, bool)
    while True:
        before = states
        states, keys, on_device = _compiled(_move)(kit, states, keys, padded(actions, WAIT))
        seen = _Seen(*np.asarray(on_device)[:, :count])
        movers = batch.seating[games, seen.mover]
        for game in np.flatnonzero(moves & (seen.illegal > 0)).tolist():
            state = jax.tree.map(operator.itemgetter(game), jax.device_get(states))
            raise kit.referee.illegal_move(agents.names[movers[game]], actions[game], state)
        if scribe:
            scribe.note(before, actions, states)
        for game in histories:
            histories[game] += [int(actions[game])] if moves[game] else []
        lengths += moves
        progress(int(seen.finished.sum()), float(seen.rounds.mean()))
        if seen.finished.all():
            break

        asked = np.where(seen.choices > 1, movers, NOBODY)
        moves = agents.moves_now(asked, seen.finished == 0)
        asked = padded(np.where(moves, asked, NOBODY), NOBODY)
        chosen = agents.act(keys, states, asked, padded(seen.at_random, 0), _act_where)
        actions = np.where(moves, np.asarray(chosen)[:count], WAIT)

    ending = jax.tree.map(lambda x: np.asarray(x)[:count], _compiled(_ending)(kit, states))
    rounds = seen.rounds if kit.has_rounds else lengths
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
    return Outcome(results, scribe.ledger(states) if scribe else None, kept)


def _act_where(agent: BaseAgent, *batch: Any) -> Any:
    return (act_where if agent.traits.on_host else _compiled(act_where))(agent, *batch)


@functools.cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """An agent is a pytree, whose leaves are any weights. A game is static."""
    static = () if function is act_where else 0
    return jax.jit(function, static_argnums=static, compiler_options=compiler_options())


def _deal(
    referee: Referee, key: jax.Array, deals: jax.Array, numbers: jax.Array
) -> tuple[Any, ...]:
    for_each = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
    deal_key, move_key = jax.random.split(key)
    return jax.vmap(referee.init)(for_each(deal_key, deals)), for_each(move_key, numbers)


def _move(kit: Kit, states: AnyState, keys: jax.Array, actions: jax.Array) -> tuple[Any, ...]:
    def in_one_game(state: AnyState, key: jax.Array, action: jax.Array) -> tuple[Any, ...]:
        after, _, illegal = kit.referee.play(state, action)
        key = jnp.where(action == WAIT, key, jax.random.fold_in(key, 1 << 30))
        status, at_random = kit.referee.status(after), kit.referee.random_action(key, after)
        rounds = kit.rounds(after)
        return (
            after,
            key,
            _Seen(status.mover, status.choices, status.finished, illegal, rounds, at_random),
        )

    after, keys, seen = jax.vmap(in_one_game)(states, keys, actions)
    return after, keys, jnp.stack(seen, dtype=jnp.int32)


def _ending(kit: Kit, states: AnyState) -> dict[str, Any]:
    def of_one_game(state: AnyState) -> dict[str, Any]:
        places, truncated = kit.referee.places(state), ~kit.referee.status(state).terminated
        return {"places": places, "truncated": truncated, "details": kit.details(state)}

    return jax.vmap(of_one_game)(states)
