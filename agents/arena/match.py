"""A fixed number of whole games between a line-up of agents."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import powergrid_jax as pg
from agents.loading import Agent, load
from agents.search.batched import Searcher

WAIT = -1  # not an action, so it changes nothing
GAMES_AT_ONCE = 1024
_MOVES_PER_CALL = 32  # short enough for a progress bar and for Ctrl-C


class Played(NamedTuple):
    """One whole game."""

    first_state: pg.State
    actions: list[int]
    places: list[int]  # by seat: the place in the line-up


class Results(NamedTuple):
    """G: games. P: places in the line-up, not seats."""

    wins: np.ndarray  # float[G, P]: those who share first place share the win
    rounds: np.ndarray  # int[G]
    truncated: np.ndarray  # bool[G]: nobody won
    kept: tuple[Played, ...] = ()


def load_lineup(names: Sequence[str], env: pg.Env) -> list[Agent]:
    """Equal names get one function, so that `act_in_turn` runs it once."""
    agents = {name: load(name, env) for name in names}
    return [agents[name] for name in names]


def act_in_turn(lineup: Sequence[Agent], key: jax.Array, state: pg.State, place: Any) -> jax.Array:
    """The action of `lineup[place]`, or WAIT if there is no such place."""
    action = jnp.int32(WAIT)
    for agent in dict.fromkeys(lineup):
        to_move = _is_among(place, [i for i, other in enumerate(lineup) if other == agent])
        told = (to_move,) if isinstance(agent, Searcher) else ()
        action = jnp.where(to_move, agent(key, state, *told), action)
    return action


def _is_among(place: jax.Array, places: Sequence[int]) -> jax.Array:
    return (place[..., None] == np.array(places, np.int32)).any(axis=-1)


class Match:
    """In game `g`, the first of the line-up has seat `g % P`, and the others follow clockwise.

    `lineup(params)` gives the agents, so that a policy in training is compiled only once.
    """

    def __init__(self, env: pg.Env, lineup: Callable[[Any], Sequence[Agent]], games: int) -> None:
        self._env, self._lineup, self._games = env, lineup, games
        self._size = -(-games // -(-games // GAMES_AT_ONCE))
        self._deal = jax.jit(jax.vmap(self._first_state, in_axes=(None, 0)))
        self._play = jax.jit(self._play_some)

    def play(
        self,
        key: jax.Array,
        params: Any = None,
        progress: Callable[..., Any] = lambda *_: None,
        keep: int = 0,
    ) -> Results:
        """Deals all games beforehand and finishes them all, or short games would be favoured.

        `progress` is told how many have finished, and the mean round of those now being played.
        The moves of the first `keep` games are kept. An illegal move raises a ValueError.
        """
        deal_key, move_key = jax.random.split(key)
        parts, kept = [], []
        for first in range(0, self._games, self._size):
            numbers = np.arange(first, first + self._size, dtype=np.int32)
            states, wanted = self._deal(deal_key, numbers), numbers < self._games
            finished, dealt, moves = ~wanted, states, []
            keeping = numbers[wanted & (numbers < keep)].tolist()
            while not finished[wanted].all():
                move_key, key = jax.random.split(move_key)
                states, illegal, results, actions = self._play(key, params, states, numbers)
                if illegal:
                    raise ValueError("an agent played an illegal move")
                if keeping:
                    moves.append(np.asarray(actions)[:, : len(keeping)].copy())
                results = jax.device_get(results)
                finished = results.truncated | results.wins.any(axis=1)
                progress(first + int(finished[wanted].sum()), results.rounds.mean())
            parts.append(
                [field[wanted] for field in (results.wins, results.rounds, results.truncated)]
            )
            if keeping:
                kept += self._played(keeping, jax.device_get(dealt), np.concatenate(moves))
        wins, rounds, truncated = map(np.concatenate, zip(*parts, strict=True))
        return Results(wins, rounds, truncated, tuple(kept))

    def _played(self, numbers: list[int], dealt: pg.State, moves: np.ndarray) -> list[Played]:
        players = self._env.num_players
        return [
            Played(
                jax.tree.map(operator.itemgetter(game), dealt),
                [action for action in moves[:, game].tolist() if action != WAIT],
                [(seat - number) % players for seat in range(players)],
            )
            for game, number in enumerate(numbers)
        ]

    def _first_state(self, key: jax.Array, number: jax.Array) -> pg.State:
        return self._env.init(jax.random.fold_in(key, number))

    def _play_some(
        self, key: jax.Array, params: Any, states: pg.State, numbers: jax.Array
    ) -> tuple[pg.State, jax.Array, Results, jax.Array]:
        lineup, players = self._lineup(params), self._env.num_players
        searchers = [place for place, agent in enumerate(lineup) if isinstance(agent, Searcher)]

        def move(states: pg.State, key: jax.Array) -> tuple[pg.State, Any]:
            places = (states.current_player - numbers) % players
            # A search takes as long for one game as for hundreds, so games wait for each other.
            searches = _is_among(places, searchers) & (states.num_legal_actions > 1)
            waits = searches & (~searches & ~states.terminated & ~states.truncated).any()
            keys, places = jax.random.split(key, len(numbers)), jnp.where(waits, -1, places)
            actions = jax.vmap(functools.partial(act_in_turn, lineup))(keys, states, places)
            played = jnp.where(states.terminated | states.truncated, WAIT, actions)
            states = jax.vmap(self._env.step)(states, actions)
            return states, ((states.illegal & ~waits).any(), played)

        states, (illegal, actions) = lax.scan(move, states, jax.random.split(key, _MOVES_PER_CALL))
        seats = (numbers[:, None] + jnp.arange(players)) % players
        won = jnp.take_along_axis(states.winners, seats, axis=1)
        wins = won / jnp.maximum(won.sum(axis=1, keepdims=True), 1)
        results: Any = wins, states.round - states.truncated, states.truncated
        return states, illegal.any(), Results(*results), actions
