"""Plans: a path for each of some tickets, over own and free routes, for which the cars suffice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.packed import lookup, tied_to, total, union
from powergrid_jax.ticket_to_ride import Board, State

from .paths import Atlas, atlas

MOST_PATHS = 50  # of a ticket, that are tried
_SHORT_LIST = 64  # it is tried whole, which costs less than choosing from it
_NO_PLAN = 1 << 20  # worse than any rank

Spaces = Sequence[jax.Array]  # a set of spaces, word by word; each word may be an array of them


class Means(NamedTuple):
    """What the player to move can build with."""

    own: jax.Array  # int32[W]: spaces
    usable: jax.Array  # own or free
    cars: jax.Array
    cards: jax.Array  # int32[colours]: in the hand or face up


class RoutePlan(NamedTuple):
    """All 0 if there is none."""

    exists: jax.Array
    routes: jax.Array  # bool[R]: those still to be claimed
    need: jax.Array  # int32[colours]: their length, by colour
    length: jax.Array  # of them all
    points: jax.Array  # for them
    points_made: jax.Array  # for its other routes


class _Choices(NamedTuple):
    spaces: Spaces
    valid: jax.Array


# Lower is better.
Ranking = Callable[[Atlas, Means, Spaces], jax.Array]


def cheapest(sets: Atlas, means: Means, spaces: Spaces) -> jax.Array:
    """The squares of the cards lacking in each colour, and the grey length."""
    *need, grey = (_count(_unowned(means, spaces), color) for color in sets.colors)
    return grey + total(jnp.maximum(n - means.cards[c], 0) ** 2 for c, n in enumerate(need))


def most_points(sets: Atlas, means: Means, spaces: Spaces) -> jax.Array:
    """Own routes count too, so that a plan stays the best while it is built."""
    return -_points(sets, spaces)


def means_of(board: Board, state: State) -> Means:
    seat, routes = state.current_player, atlas(board).routes

    def spaces_of(flags: jax.Array) -> jax.Array:
        return jnp.bitwise_or.reduce(jnp.where(flags[:, None], routes, 0), axis=0)

    own, free = spaces_of(state.owners == seat), spaces_of(state.free_routes[seat])
    colors = np.arange(len(board.colors), dtype=np.int32)
    shown = (state.face_up[None, :] == colors[:, None]).sum(axis=1, dtype=jnp.int32)
    return fence(Means(own, own | free, state.cars[seat], state.hands[seat, :-1] + shown))


def best_plan(board: Board, ranking: Ranking, means: Means, tickets: jax.Array) -> RoutePlan:
    """For the tickets in bool[T]. It is exact for one or two.

    Each path of the first ticket is joined with the path of the next that suits it best, and so on.
    Until the last ticket that is the shortest, which leaves the most cars.
    """
    sets, ids = atlas(board), np.arange(len(board.tickets), dtype=np.int32)

    def next_paths(waiting: jax.Array) -> tuple[_Choices, jax.Array]:
        ticket = jnp.argmax(waiting)
        return _paths(sets, means, ticket), waiting & (ids != ticket)

    def add_ticket(carry: tuple[_Choices, jax.Array]) -> tuple[_Choices, jax.Array]:
        plans, (paths, waiting) = carry[0], next_paths(carry[1])
        both = [a[:, None] | b[None, :] for a, b in zip(plans.spaces, paths.spaces, strict=True)]
        length = _count(_unowned(means, both))
        ranks = jnp.where(fence(waiting.any()), length, ranking(sets, means, both))
        best, found = _lowest(ranks, paths.valid[None, :] & (length <= means.cars))
        spaces = [a | b[best] for a, b in zip(plans.spaces, paths.spaces, strict=True)]
        return _Choices(spaces, plans.valid & found), waiting

    start = tied_to(means.cars, next_paths(tickets))
    plans, _ = lax.while_loop(lambda carry: carry[1].any(), add_ticket, start)
    best, found = _lowest(ranking(sets, means, plans.spaces), plans.valid)
    exists = found & tickets.any()
    spaces = fence([jnp.where(exists, word[best], 0) for word in plans.spaces])
    to_claim = _unowned(means, spaces)
    plan = RoutePlan(
        exists=exists,
        routes=union(word & sets.routes[:, i] for i, word in enumerate(to_claim)) != 0,
        need=jnp.stack([_count(to_claim, color) for color in sets.colors[:-1]]),
        length=_count(to_claim),
        points=_points(sets, to_claim),
        points_made=_points(sets, spaces) - _points(sets, to_claim),
    )
    return fence(plan)


def _paths(sets: Atlas, means: Means, ticket: jax.Array) -> _Choices:
    """The first of a ticket's paths that the player could still build."""
    spaces = fence([lookup(words, ticket) for words in sets.paths])
    is_open = union(word & ~means.usable[i] for i, word in enumerate(spaces)) == 0
    valid = fence((union(spaces) != 0) & is_open & (_count(_unowned(means, spaces)) <= means.cars))
    if len(valid) <= _SHORT_LIST:
        return _Choices(spaces, valid)
    so_far, wanted = (
        fence(jnp.cumsum(valid, dtype=jnp.int16)),
        np.arange(MOST_PATHS, dtype=np.int16),
    )
    places = fence((so_far[None, :-1] <= wanted[:, None]).sum(axis=1, dtype=jnp.int16))
    return fence(_Choices([word[places] for word in spaces], so_far[-1] > wanted))


def _lowest(ranks: jax.Array, valid: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Along the last axis: the first valid place with the lowest rank, and whether there is one."""
    places = jnp.broadcast_to(np.arange(ranks.shape[-1], dtype=np.int32), ranks.shape)
    # XLA is much quicker at a minimum than at an argmin.
    lowest = fence((jnp.where(valid, ranks, _NO_PLAN) * _SHORT_LIST + places).min(axis=-1))
    return lowest % _SHORT_LIST, lowest < _NO_PLAN * _SHORT_LIST


def _unowned(means: Means, spaces: Spaces) -> Spaces:
    return [word & ~means.own[i] for i, word in enumerate(spaces)]


def _count(spaces: Spaces, among: np.ndarray | None = None) -> jax.Array:
    words = spaces if among is None else [w & m for w, m in zip(spaces, among, strict=True) if m]
    return total(map(lax.population_count, words)) if words else jnp.zeros_like(spaces[0])


def _points(sets: Atlas, spaces: Spaces) -> jax.Array:
    return total(points * _count(spaces, among) for points, among in sets.scoring.items())
