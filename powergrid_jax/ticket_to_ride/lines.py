"""The longest line, by a search through all lines. Only games that have just ended pay for it."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap

from powergrid_jax.core.kernels import one_kernel
from powergrid_jax.core.loops import by_device
from powergrid_jax.core.packed import Bits, Bool, Catalogue, Int, as_int, lookup, tied_to, when
from powergrid_jax.core.states import as_stored
from powergrid_jax.ticket_to_ride.rules import Rules

_GAMES_AT_ONCE = 256  # on a GPU


def longest_lines(rules: Rules, owners: jax.Array, wanted: Bool) -> jax.Array:
    """int32[P], in cars, from a table's `owners`. All 0 unless wanted."""

    @custom_vmap
    def in_games(owners: jax.Array, wanted: jax.Array) -> jax.Array:
        cpu, gpu = functools.partial(_one_by_one, rules), functools.partial(_in_blocks, rules)
        return by_device(owners, wanted, cpu=cpu, gpu=gpu)

    # Left to itself, `vmap` would keep all games busy for as long as any of them searches.
    @in_games.def_vmap
    def in_more_games(size: int, is_batched: list[bool], *arguments: jax.Array) -> Any:
        owners, wanted = (
            argument if batched else jnp.broadcast_to(argument, (size, *argument.shape))
            for argument, batched in zip(arguments, is_batched, strict=True)
        )
        lines = in_games(owners.reshape(wanted.size, owners.shape[-1]), wanted.ravel())
        return lines.reshape(*wanted.shape, rules.num_players), True

    return in_games(owners[None], jnp.asarray(wanted)[None])[0]


def _one_by_one(rules: Rules, owners: jax.Array, wanted: jax.Array) -> jax.Array:
    games = len(wanted)
    numbers = jnp.arange(games, dtype=jnp.int32)

    def next_after(game: Int) -> jax.Array:
        return jnp.where(wanted & (numbers > game), numbers, games).min(initial=games)

    @one_kernel
    def of_game(owners: jax.Array) -> jax.Array:
        def of_seat(seat: jax.Array) -> jax.Array:
            def from_city(city: Int, best: Int) -> jax.Array:
                return jnp.maximum(best, _longest_from(rules, own, city))

            own = Bits.pack(owners == seat + 1, len(rules.board.routes))
            nothing = tied_to(own.words[0], jnp.int32(0))
            return lax.fori_loop(np.int32(0), np.int32(len(rules.board.cities)), from_city, nothing)

        return lax.map(of_seat, np.arange(rules.num_players, dtype=np.uint8))

    def search(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        game, lines = carry
        found = of_game(lookup(owners, game))
        return next_after(game), lax.dynamic_update_index_in_dim(lines, found, game, 0)

    if not games:
        return _no_lines(rules, wanted)
    start = next_after(-1), _no_lines(rules, wanted)
    return lax.while_loop(lambda carry: carry[0] < games, search, start)[1]


def _in_blocks(rules: Rules, owners: jax.Array, wanted: jax.Array) -> jax.Array:
    """All seats and cities of some games side by side. The host waits for each step of a walk."""

    def of_game(owners: jax.Array, wanted: jax.Array) -> jax.Array:
        def of_seat(seat: jax.Array) -> jax.Array:
            own = Bits.pack((owners == seat + 1) & wanted, len(rules.board.routes))
            cities = np.arange(len(rules.board.cities), dtype=np.int32)
            return jax.vmap(lambda city: _longest_from(rules, own, city))(cities).max()

        return jax.vmap(of_seat)(np.arange(rules.num_players, dtype=np.uint8))

    def search(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        waiting, lines = carry
        _, games = lax.top_k(as_int(waiting), min(len(waiting), _GAMES_AT_ONCE))
        found = jax.vmap(of_game)(owners[games], waiting[games])
        return waiting.at[games].set(False), lines.at[games].max(found)

    start = wanted, _no_lines(rules, wanted)
    return lax.while_loop(lambda carry: carry[0].any(), search, start)[1]


def _no_lines(rules: Rules, wanted: jax.Array) -> jax.Array:
    return jnp.zeros_like(wanted, jnp.int32, shape=(len(wanted), rules.num_players))


class _Walk(NamedTuple):
    city: Int
    unused: Bits
    trail: jax.Array  # uint8: the routes walked, in order
    steps: Int  # how many those are; -1 once all lines have been tried
    tried: Int  # from this city, the routes below this id have been
    length: Int
    best: Int


@jax.jit(static_argnums=0)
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
            trail=jnp.where(places == walk.steps, route.astype(jnp.uint8), walk.trail),
            steps=walk.steps + when(forward, 1, -1),
            tried=when(forward, 0, route + 1),
            length=length,
            best=jnp.maximum(walk.best, length),
        )

    first = _Walk(start, own, jnp.zeros(len(places), jnp.uint8), 0, 0, 0, 0)
    first = tied_to(own.words[0], jax.tree.map(as_stored, first))
    return jnp.asarray(lax.while_loop(lambda walk: walk.steps >= 0, go_on, first).best)
