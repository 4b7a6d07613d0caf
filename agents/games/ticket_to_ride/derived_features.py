"""What one seat can work out from the table: its shortest ways, and the cards that they take.

It reads nothing that the seat cannot see, and no heuristic, so that editing one changes no policy.
C: cities. R: routes. K: colours, without wild. S: tickets in view, open ones and then the offer.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from powergrid_jax import ticket_to_ride
from powergrid_jax._xla.fences import fence

MOST_OPEN = 5  # tickets in view; of more, those with the most points
OPEN, OFFERED = slice(None, MOST_OPEN), slice(MOST_OPEN, None)
_ROW = 32  # rows of bytes are padded to a multiple of this, which a CPU's vectors like


class Tables(NamedTuple):
    """A board, as constants."""

    ends: np.ndarray  # int32[2, R]
    touches: np.ndarray  # float32[R, C]: 1 at both ends
    lengths: np.ndarray  # float32[R]
    points: np.ndarray  # float32[R]
    colours: np.ndarray  # float32[R, K]: one-hot, and all 0 for grey
    tickets: np.ndarray  # int32[T, 3]: two cities, and points
    between: np.ndarray  # int32[most, C, C padded]: the routes between two cities, or else R
    claims: np.ndarray  # int32[R, K, wilds]: the action that pays so; 0 if there is none
    far: np.unsignedinteger[Any]  # a distance that stands for no way at all; its type holds two


@functools.lru_cache(maxsize=32)
def tables_of(env: ticket_to_ride.Env) -> Tables:
    board = env.board
    cities, routes = len(board.cities), board.routes
    ends = np.array([(route.first, route.second) for route in routes], np.int32).T
    lengths = np.array([route.length for route in routes])

    pairs: dict[frozenset[int], list[int]] = {}
    for number, pair in enumerate(ends.T.tolist()):
        pairs.setdefault(frozenset(pair), []).append(number)
    shape = max(map(len, pairs.values())), cities, cities + -cities % _ROW
    between = np.full(shape, len(routes), np.int32)
    for (a, b), numbers in pairs.items():
        between[: len(numbers), a, b] = between[: len(numbers), b, a] = numbers

    claims = np.zeros((len(routes), len(board.colors), lengths.max() + 1), np.int32)
    for action, meaning in enumerate(env.action_meanings):
        if meaning.kind == "claim":
            colours = slice(None) if meaning.color is None else meaning.color
            claims[meaning.route, colours, meaning.wilds] = action
    # Bytes are quicker, and serve where no way that a player's cars can pay for is too long.
    longest_way = 2 * board.cars + min(board.cars, cities - 1)
    return Tables(
        ends=ends,
        touches=np.eye(cities, dtype=np.float32)[ends].sum(axis=0),
        lengths=lengths.astype(np.float32),
        points=np.array(board.route_points, np.float32)[lengths - 1],
        colours=np.array([[r.color == name for name in board.colors] for r in routes], np.float32),
        tickets=np.array(board.tickets, np.int32),
        between=between,
        claims=claims,
        far=np.uint8(127) if longest_way < 127 else np.uint16(32_767),
    )


class DerivedFeatures:
    def __init__(self, env: ticket_to_ride.Env, state: ticket_to_ride.State, seat: jax.Array):
        self.env, self.state, self.seat, self.tables = env, state, seat, tables_of(env)
        tables, far = self.tables, int(self.tables.far)
        hand, cars, owners = fence((state.hands[seat], state.cars[seat], state.owners))
        self.hand, self.wilds = jnp.float32(hand[:-1]), jnp.float32(hand[-1])
        self.cars, self.rival = jnp.float32(cars), (seat + 1) % env.num_players
        self.own, self.theirs = owners == seat, (owners >= 0) & (owners != seat)
        self.free = fence(state.free_routes[seat] & (tables.lengths <= self.cars))

        # A route costs two for each car, and one for its turn.
        self.costs = 2 * tables.lengths + 1
        costs = jnp.where(self.own, 0, jnp.where(self.free, self.costs, far))
        tickets, self.in_view = self._tickets_in_view()
        self.ticket_points = jnp.float32(tickets[:, 2]) * self.in_view  # [S]
        self.distance, detour = _ways(tables, _distances(tables, costs), tickets)
        self.reachable = self.in_view & (self.distance < far)  # [S]
        # [S, R]: how much longer a ticket's way gets if it takes the route.
        usable = self.reachable[:, None] & self.free[None]
        self.detour = fence(jnp.where(usable, detour + self.costs - self.distance[:, None], far))
        self.ways = jnp.float32(self.detour == 0)

        self.plan = fence(self.ways[OPEN].max(axis=0))  # [R]: on a way of an open ticket
        self.plan_length = self.plan @ tables.lengths
        self.needs = (self.plan * tables.lengths) @ tables.colours  # [K]

    def _tickets_in_view(self) -> tuple[jax.Array, jax.Array]:
        """int32[S, 3], and bool[S]: which of them are there."""
        state, tickets = self.state, jnp.asarray(self.tables.tickets)
        offer = jnp.where(state.current_player == self.seat, state.offer, -1)
        worth = jnp.where(state.open_tickets[self.seat] > 0, 1.0 + tickets[:, 2], 0)
        worth, held = lax.top_k(fence(jnp.pad(worth, (0, MOST_OPEN))), MOST_OPEN)
        numbers = jnp.concatenate([jnp.where(worth > 0, held, -1), offer])
        return fence((tickets[numbers.clip(0)], numbers >= 0))


def _distances(tables: Tables, costs: jax.Array) -> jax.Array:
    """[C, C padded], by Floyd and Warshall."""
    cities, far = tables.between.shape[1], tables.far
    costs = fence(jnp.append(costs, far).astype(far.dtype))
    direct = functools.reduce(jnp.minimum, (costs[routes] for routes in tables.between))
    direct = jnp.where(np.eye(cities, direct.shape[1], dtype=np.bool_), far.dtype.type(0), direct)

    def by_way_of(city: jax.Array, known: jax.Array) -> jax.Array:
        row = fence(lax.dynamic_index_in_dim(known, city, keepdims=False))
        # XLA does not vectorise a kernel that writes over its input, so the old value is kept.
        return fence((jnp.minimum(known, row[:cities, None] + row[None]), known))[0]

    return lax.fori_loop(0, cities, by_way_of, direct)


def _ways(tables: Tables, distances: jax.Array, tickets: jax.Array) -> tuple[jax.Array, jax.Array]:
    """float32[S]: between a ticket's cities. [S, R]: from those to the two ends of each route."""
    from_first, from_second = fence((distances[tickets[:, 0]], distances[tickets[:, 1]]))
    one, other = tables.ends
    forth = from_first[:, one] + from_second[:, other]
    back = from_first[:, other] + from_second[:, one]
    whole = jnp.take_along_axis(from_first, tickets[:, 1:2], axis=1)[:, 0]
    return fence((jnp.float32(whole), jnp.float32(jnp.minimum(forth, back))))
