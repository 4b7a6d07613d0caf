"""Threats: free routes that would join two parts of the watched opponent's network."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence
from powergrid_jax.ticket_to_ride import Board, State

LONG_CHAINS = 15  # cars
_PER_CAR = 256  # a distance is its cars times this, plus its number of routes
_FAR = 1 << 20


def threats(board: Board, state: State) -> jax.Array:
    """bool[R]."""
    seat, (first, second) = _watched(state), _ends(board)
    parts = state.networks[seat]
    is_reached = fence((parts[:, None] == parts[None, :]).sum(axis=1) > 1)
    joins = is_reached[first] & is_reached[second] & (parts[first] != parts[second])
    return fence(joins & state.free_routes[seat])


def blocking_bonus(board: Board, state: State) -> jax.Array:
    """float32[R]: what `combined` adds to a claim's value."""
    if board.cars <= LONG_CHAINS:
        return jnp.zeros(len(board.routes), jnp.float32)
    seat, (first, second) = _watched(state), _ends(board)
    cars, routes = divmod(_farthest(board, state.owners == seat), _PER_CAR)
    chains = cars[first] + cars[second]
    is_single = ~np.isin(np.arange(len(board.routes)), board.twins)
    counts = threats(board, state) & is_single & (chains > LONG_CHAINS)
    urgency = 4 * (board.cars - state.cars[seat]) - 20 * (counts.sum() - 1)
    bonus = 0.03 * (urgency + 0.05 * chains + routes[first] ** 2 + routes[second] ** 2)
    return fence(jnp.where(counts, jnp.maximum(bonus, 0), 0))


def _farthest(board: Board, owned: jax.Array) -> jax.Array:
    """int32[C]: the distance over these routes to the farthest city, by Floyd and Warshall."""
    size, (first, second) = len(board.cities), _ends(board)
    lengths = np.array([route.length * _PER_CAR + 1 for route in board.routes], np.int32)
    direct = jnp.asarray(_FAR * (1 - np.eye(size, dtype=np.int32)))
    direct = direct.at[first, second].min(jnp.where(owned, lengths, _FAR))

    def by_way_of(city: jax.Array, distances: jax.Array) -> jax.Array:
        row = fence(distances[city])
        return jnp.minimum(distances, row[:, None] + row[None, :])

    distances = lax.fori_loop(0, size, by_way_of, jnp.minimum(direct, direct.T))
    return fence(jnp.where(distances < _FAR, distances, 0).max(axis=1))


def _watched(state: State) -> jax.Array:
    """The lowest seat but the mover's."""
    return jnp.where(state.current_player == 0, 1, 0)


def _ends(board: Board) -> np.ndarray:
    return np.array([route[:2] for route in board.routes], np.int32).T
