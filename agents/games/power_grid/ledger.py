"""What the players of a batch of games did: the facts behind a strategy analysis."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg

from .action_encoding import usual_kind

NONE = -1


class Ledger(NamedTuple):
    """G: games. P: seats. A: actions. C: cities. N: plant numbers. F: fuels."""

    counts: np.ndarray  # int[G, P, A]: how often each action was played
    prices: np.ndarray  # int[G, P, N]: paid for each plant, or 0
    first_city: np.ndarray  # int[G, P], or NONE
    first_order: np.ndarray  # int[G, P]: the place in the first turn order
    in_play: np.ndarray  # bool[G, C]
    fuels: np.ndarray  # bool[G, N, F]: of each plant, which can depend on the regions


def numbered(env: pg.Env, kind: str) -> np.ndarray:
    """int[A]: the city or the plant of each action of this kind, or NONE for the others."""
    field = "city" if kind == "build" else "plant"
    meanings = env.action_meanings
    return np.array([getattr(m, field) if usual_kind(m.kind) == kind else NONE for m in meanings])


class StatsCollector:
    """Follows the first `count` games of a batch, move by move."""

    def __init__(self, env: pg.Env, first_states: pg.State, count: int) -> None:
        self._env, self._count, seats = env, count, (count, env.num_players)
        self._first_order = np.argsort(np.asarray(first_states.turn_order)[:count], axis=1)
        self._cities, self._plants = numbered(env, "build"), numbered(env, "auction")
        self._counts = np.zeros((*seats, env.num_actions), np.int32)
        self._prices = np.zeros((*seats, self._plants.max() + 1), np.int32)
        self._first_city = np.full(seats, NONE)

    def watch(self, before: pg.State, after: pg.State) -> jax.Array:
        return _move(before, after)

    def note(self, actions: np.ndarray, watched: np.ndarray) -> None:
        """`actions` are negative where a game waited."""
        movers, on_sale, buyers, prices = watched[:, : self._count]
        (games,) = np.nonzero(actions >= 0)
        seats, played = movers[games], actions[games]
        self._counts[games, seats, played] += 1
        first = self._first_city[games, seats]
        self._first_city[games, seats] = np.where(first == NONE, self._cities[played], first)

        (sales,) = np.nonzero(prices > 0)
        # The last player to buy gets a plant without an auction.
        plants = np.where(on_sale > 0, on_sale, self._plants[actions])
        self._prices[sales, buyers[sales], plants[sales]] = prices[sales]

    def ledger(self, last_states: pg.State) -> Ledger:
        in_play, fuels = (np.asarray(x)[: self._count] for x in _board(self._env, last_states))
        fuels = fuels[:, : self._prices.shape[-1]]
        return Ledger(
            self._counts, self._prices, self._first_city, self._first_order, in_play, fuels
        )


@jax.jit
def _move(before: pg.State, after: pg.State) -> jax.Array:
    """int32[4, G]: the mover, the plant under the hammer or 0, any buyer, and its price or 0."""
    paid = (before.money - after.money) * (before.phase == pg.PHASES.index("auction"))[:, None]
    columns = before.current_player, before.auction_plant, paid.argmax(axis=1), paid.max(axis=1)
    return jnp.stack(columns)


@jax.jit(static_argnums=0)
def _board(env: pg.Env, states: pg.State) -> tuple[jax.Array, jax.Array]:
    in_play = (states.house_prices > 0) | states.cities.any(axis=1)
    return in_play, jax.vmap(env.plant_cards)(states).fuels
