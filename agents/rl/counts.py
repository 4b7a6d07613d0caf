"""What a rollout counts for the log and for the league: moves, finished games and wins."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from .games import TrainingGame
from .in_progress import CUT, Games, Turns
from .moves import Moves


class Counts(NamedTuple):
    moves: jax.Array
    steps: jax.Array  # moves by the learner
    illegal: jax.Array
    truncated: jax.Array
    rounds: jax.Array  # of the finished games
    returns: jax.Array  # likewise
    games: jax.Array  # [members]: finished, truncated ones included
    wins: jax.Array  # [members]: by the learner's own seat


class Tally(NamedTuple):
    """[B] each: what a tick adds to the counts. A result counts only if the game has finished."""

    moves: jax.Array
    steps: jax.Array
    illegal: jax.Array
    staggered: jax.Array  # its end is no result
    truncated: jax.Array
    rounds: jax.Array
    returns: jax.Array
    member: jax.Array
    won: jax.Array


def tally(game: TrainingGame, turns: Turns, before: Games, played: Moves) -> Tally:
    states, status = before.batch.states, turns.status(before.batch.states)
    return Tally(
        moves=played.moves,
        steps=played.steps,
        illegal=played.refused != before.refused,
        staggered=(before.decisions == CUT) & ~status.finished,
        truncated=~status.terminated,
        rounds=jax.vmap(game.spec.rounds)(states),
        returns=before.returns,
        member=before.member,
        won=turns.of_own_seat(jax.vmap(game.wrapper.wins)(states, before.totals), before),
    )


def count(ticks: Tally, finished: jax.Array, num_members: int) -> Counts:
    """`ticks` and `finished` are [T, B], with a row for each tick."""
    finished = finished.at[-1].set(False)  # the next rollout begins with that row
    finished &= ~ticks.staggered
    members = jnp.arange(num_members)[:, None, None]
    against = finished[None] & (ticks.member[None] == members)
    return Counts(
        moves=ticks.moves.sum(),
        steps=ticks.steps.sum(),
        illegal=ticks.illegal.sum(),
        truncated=(finished & ticks.truncated).sum(),
        rounds=(finished * ticks.rounds).sum(),
        returns=(finished * ticks.returns).sum(),
        games=against.sum(axis=(1, 2)),
        wins=(against * ticks.won[None]).sum(axis=(1, 2)),
    )
