"""What the players of a batch of games did: the facts behind a strategy analysis."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg

NONE = -1


class Ledger(NamedTuple):
    """G: games. P: seats. A: actions. C: cities. N: plant numbers. F: fuels."""

    counts: np.ndarray  # int[G, P, A]: how often each action was played
    prices: np.ndarray  # int[G, P, N]: paid for each plant, or 0
    first_city: np.ndarray  # int[G, P], or NONE
    first_order: np.ndarray  # int[G, P]: the place in the first turn order
    in_play: np.ndarray  # bool[G, C]
    fuels: np.ndarray  # bool[G, N, F]: of each plant, which can depend on the regions


class Move(NamedTuple):
    """[G] each: all that the host needs to know after a move."""

    mover: Any  # of the next one
    choices: Any
    finished: Any
    illegal: Any
    round: Any
    plant: Any  # that was under the hammer, or 0
    buyer: Any
    price: Any  # 0 unless a sale ended

    @staticmethod
    def between(before: pg.State, after: pg.State) -> "Move":
        paid = (before.money - after.money) * (before.phase == pg.PHASES.index("auction"))[:, None]
        return Move(
            mover=after.current_player,
            choices=after.num_legal_actions,
            finished=after.terminated | after.truncated,
            illegal=after.illegal,
            round=after.round,
            plant=before.auction_plant,
            buyer=jnp.argmax(paid, axis=1),
            price=paid.max(axis=1),
        )


def numbered(env: pg.Env, prefix: str) -> np.ndarray:
    """int[A]: the number after `prefix` in each action's name, or NONE for other actions."""
    return np.array(
        [
            int(name.removeprefix(prefix).split("_")[0]) if name.startswith(prefix) else NONE
            for name in env.action_names
        ]
    )


class Scribe:
    """Follows the first `count` games of a batch, move by move."""

    def __init__(self, env: pg.Env, first_states: pg.State, count: int) -> None:
        self.first_states, seats = first_states, (count, env.num_players)
        self._cities, self._plants = numbered(env, "build_city_"), numbered(env, "auction_plant_")
        self._counts = np.zeros((*seats, env.num_actions), np.int32)
        self._prices = np.zeros((*seats, self._plants.max() + 1), np.int32)
        self._first_city = np.full(seats, NONE)
        self._movers = np.zeros(count, int)
        self._history: list[np.ndarray] = []

    def note(self, actions: np.ndarray, move: Move) -> None:
        """`actions` are negative where a game waited."""
        (games,) = np.nonzero(actions >= 0)
        seats, played = self._movers[games], actions[games]
        self._counts[games, seats, played] += 1
        first = self._first_city[games, seats]
        self._first_city[games, seats] = np.where(first == NONE, self._cities[played], first)

        (sales,) = np.nonzero(move.price > 0)
        # The last player to buy gets a plant without an auction.
        plants = np.where(move.plant > 0, move.plant, self._plants[actions])
        self._prices[sales, move.buyer[sales], plants[sales]] = move.price[sales]
        self._movers = move.mover
        self._history.append(actions.astype(np.int16))

    def actions(self, game: int) -> list[int]:
        return [int(actions[game]) for actions in self._history if actions[game] >= 0]

    def ledger(self, in_play: np.ndarray, fuels: np.ndarray) -> Ledger:
        order = np.argsort(np.asarray(self.first_states.turn_order)[: len(in_play)], axis=1)
        fuels = fuels[:, : self._prices.shape[-1]]
        return Ledger(self._counts, self._prices, self._first_city, order, in_play, fuels)
