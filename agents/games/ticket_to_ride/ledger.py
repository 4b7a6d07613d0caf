"""What the players of a batch of games did: the facts behind a strategy analysis."""

from typing import NamedTuple

import jax
import numpy as np

from powergrid_jax import ticket_to_ride

KINDS = ("draw_pile", "draw_face_up", "draw_tickets", "keep", "claim")  # of moves


class Ledger(NamedTuple):
    """G: games. P: seats. R: routes. T: tickets."""

    moves: np.ndarray  # int[G, P, kinds]
    routes: np.ndarray  # bool[G, P, R]: owned at the end
    done_tickets: np.ndarray  # int[G, P, T]
    open_tickets: np.ndarray  # int[G, P, T]


class StatsCollector:
    """Follows the first `count` games of a batch, move by move."""

    def __init__(self, env: ticket_to_ride.Env, count: int) -> None:
        self._kinds = np.array([KINDS.index(meaning.kind) for meaning in env.action_meanings])
        self._moves = np.zeros((count, env.num_players, len(KINDS)), np.int32)

    def watch(self, before: ticket_to_ride.State, after: ticket_to_ride.State) -> jax.Array:
        return _movers(before)

    def note(self, actions: np.ndarray, watched: np.ndarray) -> None:
        """`actions` are negative where a game waited."""
        (games,) = np.nonzero(actions >= 0)
        self._moves[games, watched[games], self._kinds[actions[games]]] += 1

    def ledger(self, last_states: ticket_to_ride.State) -> Ledger:
        count, seats, _ = self._moves.shape
        owners, *tickets = (np.asarray(field)[:count] for field in _holdings(last_states))
        return Ledger(self._moves, owners[:, None] == np.arange(seats)[:, None], *tickets)


@jax.jit
def _movers(states: ticket_to_ride.State) -> jax.Array:
    return states.current_player


@jax.jit
def _holdings(states: ticket_to_ride.State) -> tuple[jax.Array, ...]:
    return states.owners, states.done_tickets, states.open_tickets
