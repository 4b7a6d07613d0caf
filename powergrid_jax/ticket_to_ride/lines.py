"""The longest line, by a search through all lines. Only games that have just ended pay for it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax._xla.kernels import one_kernel
from powergrid_jax._xla.loops import on_gpu
from powergrid_jax._xla.masked_vmap import only_if
from powergrid_jax._xla.packed import (
    Bits,
    Bool,
    Catalogue,
    Int,
    PerSeat,
    as_int,
    lookup,
    tied_to,
    when,
)
from powergrid_jax._xla.states import as_stored
from powergrid_jax.ticket_to_ride.rules import Rules


def longest_lines(rules: Rules, routes: PerSeat[Bits], wanted: Bool) -> jax.Array:
    """int32[P], in cars. All 0 unless wanted."""
    search = functools.partial(_search, rules)
    return only_if(wanted, search if on_gpu() else one_kernel(search), routes, block=1)


def _search(rules: Rules, routes: PerSeat[Bits]) -> jax.Array:
    def each(function: Callable[[jax.Array], jax.Array], count: int) -> jax.Array:
        numbers = jnp.arange(count, dtype=jnp.int32)
        # Side by side, all walks take as long as the longest. Only a GPU has the lanes to spare.
        return jax.vmap(function)(numbers) if on_gpu() else lax.map(function, numbers)

    def of_seat(seat: jax.Array) -> jax.Array:
        from_city = functools.partial(_longest_from, rules, routes[seat])
        return each(from_city, len(rules.board.cities)).max()

    return each(of_seat, rules.num_players)


class _Walk(NamedTuple):
    city: Int
    unused: Bits
    trail: jax.Array  # uint8: the routes walked, in order
    steps: Int  # how many those are; -1 once all lines have been tried
    tried: Int  # from this city, the routes below this id have been
    length: Int
    best: Int


def _longest_from(rules: Rules, own: Bits, start: Int) -> jax.Array:
    """Depth first: each pass walks the next untried route, or else back over the last."""
    board = rules.board
    cities, size = range(len(board.cities)), len(board.routes)
    ends = [route[:2] for route in board.routes]
    at = Catalogue([Bits.of([r for r in range(size) if c in ends[r]], size) for c in cities])
    crossing = Catalogue([(route.first + route.second, route.length) for route in board.routes])
    places = np.arange(min(board.cars, size) + 1, dtype=np.int32)

    def go_on(walk: _Walk) -> _Walk:
        ways = (walk.unused & at[walk.city]) - Bits.below(walk.tried, size)
        forward = ways.any()
        route = when(forward, ways.lowest(), as_int(lookup(walk.trail, walk.steps - 1)))
        both_cities, cars = crossing[route]
        length = walk.length + when(forward, cars, -cars)
        return _Walk(
            city=both_cities - walk.city,
            unused=when(forward, walk.unused.remove(route), walk.unused.add(route)),
            trail=jnp.where(places == walk.steps, jnp.uint8(route), walk.trail),
            steps=walk.steps + when(forward, 1, -1),
            tried=when(forward, 0, route + 1),
            length=length,
            best=jnp.maximum(walk.best, length),
        )

    first = _Walk(start, own, jnp.zeros(len(places), jnp.uint8), 0, 0, 0, 0)
    first = tied_to(own.words[0], jax.tree.map(as_stored, first))
    return jnp.asarray(lax.while_loop(lambda walk: walk.steps >= 0, go_on, first).best)
