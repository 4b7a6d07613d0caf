"""What it costs to grow a network, and where there is room for it."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax._xla.fences import fence
from powergrid_jax._xla.loops import least

from .view import UNAVAILABLE, View, closed

HORIZON = 7  # houses planned ahead
_FORGOTTEN = 1 << 20  # more than any price


class Expansion(NamedTuple):
    """The mover's next houses, each in the cheapest city given those before it."""

    first: jax.Array  # int32: a city
    costs: tuple[jax.Array, ...]  # of 1 to HORIZON houses; UNAVAILABLE or more if there is no room

    def houses_for(self, money: jax.Array) -> jax.Array:
        return sum(((cost <= money).astype(jnp.int32) for cost in self.costs), jnp.int32(0))

    def cost_of(self, houses: jax.Array) -> jax.Array:
        """Houses beyond the horizon are left out."""
        total = jnp.zeros_like(houses)
        for before, cost in enumerate(self.costs):
            total = jnp.where(houses > before, cost, total)
        return total


def expand(view: View) -> Expansion:
    state, prices = view.state, view.build_prices
    cities = np.arange(prices.shape[0], dtype=np.int32)
    bits = len(cities).bit_length()
    houses = view.open_house_prices
    by_route = view.own(view.everyones_route_prices) if view.restricts_building else prices
    jumps = view.own(view.everyones_jump_prices) if "start_cities" in view.special_rules else None
    spent, order, costs = jnp.int32(0), [], []
    for built in range(HORIZON):
        cheapest = least(prices << bits | cities)  # much quicker than argmin and a gather
        city = fence(cheapest & (1 << bits) - 1)
        spent += cheapest >> bits
        order.append(city)
        costs.append(spent)
        houses = fence(closed(houses, cities == city))
        from_city = houses + view.env.routes_from(state, city)
        starts = (view.num_cities == 0) & (built == 0)
        if jumps is not None:
            # After a first house the other start cities are a jump away, and in round 1 only so.
            jumps = jnp.where(
                starts, prices, jnp.where(jumps[city] < UNAVAILABLE, UNAVAILABLE, jumps)
            )
            jumps = jnp.where(cities == city, UNAVAILABLE, jumps)
            from_city = jnp.where(state.round == 1, UNAVAILABLE, from_city)
        # A first house leaves only the routes from its own city.
        forgotten = fence(starts * _FORGOTTEN) | (cities == city) * _FORGOTTEN
        by_route = fence(jnp.minimum(by_route | forgotten, from_city))
        prices = by_route if jumps is None else jnp.minimum(by_route, jumps)
    return fence(Expansion(order[0], tuple(costs)))


def room(env: pg.Env, worth: jax.Array, radius: int) -> jax.Array:
    """float32[C]: the `worth` of the other cities around each, fading to nothing at `radius`."""
    distances = _distances(len(env.cities), tuple(env.connections))
    closeness = np.maximum(1 - distances / radius, 0) - np.eye(len(distances))
    return worth.astype(jnp.float32) @ closeness.astype(np.float32)


@functools.lru_cache(maxsize=32)
def _distances(cities: int, connections: tuple[tuple[int, int, int], ...]) -> np.ndarray:
    """Over the whole board: a constant, which is close enough whatever regions are in play."""
    distances = np.where(np.eye(cities), 0, np.inf)
    for a, b, cost in connections:
        distances[a, b] = distances[b, a] = cost
    for via in range(cities):
        distances = np.minimum(distances, distances[:, via, None] + distances[via])
    return distances
