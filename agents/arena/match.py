"""Whole games between agents, with any agent in any seat of any game.

The loop runs on the host. So each agent is compiled once, whatever its line-ups, and policies with
the same network share one program.
"""

import functools
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg

from ..core.compiling import compiler_options
from ..loading import Agent, load
from ..powergrid.ledger import Ledger, Move, Scribe
from ..search.batched import Searcher, act_where

WAIT = -1  # not an action, so it changes nothing
GAMES_AT_ONCE = 1024
_SIZES = (8, 64, 256, GAMES_AT_ONCE)  # few, since each is compiled anew

Progress = Callable[[int, float], Any]  # told the finished games, and the mean round of all


class Schedule(NamedTuple):
    """G: games. P: seats."""

    seating: np.ndarray  # int[G, P]: which of the agents
    deals: np.ndarray  # int[G]: games with the same number start alike
    numbers: np.ndarray  # int[G]: and those with the same one here give the agents the same keys

    @staticmethod
    def of(seating: np.ndarray, deals: np.ndarray | None = None) -> "Schedule":
        numbers = np.arange(len(seating))
        return Schedule(seating, numbers if deals is None else deals, numbers)

    @staticmethod
    def rotating(lineup: Sequence[int], games: int) -> "Schedule":
        """The line-up moves one seat on from game to game."""
        places = (np.arange(len(lineup)) - np.arange(games)[:, None]) % len(lineup)
        return Schedule.of(np.array(lineup)[places])

    def batches(self) -> Iterator["Schedule"]:
        for first in range(0, len(self.seating), GAMES_AT_ONCE):
            yield Schedule(*(field[first : first + GAMES_AT_ONCE] for field in self))


class Results(NamedTuple):
    """By game and seat. A truncated game has no winner, but is ranked as it stands."""

    seating: np.ndarray  # int[G, P]
    places: np.ndarray  # int[G, P]: how many are ahead
    scores: np.ndarray  # int[G, P]: cities powered
    money: np.ndarray  # int[G, P]
    rounds: np.ndarray  # int[G]
    truncated: np.ndarray  # bool[G]

    @property
    def wins(self) -> np.ndarray:
        """float[G, P]: those who share first place share the win."""
        first = self.places == 0
        return first / first.sum(axis=1, keepdims=True) * ~self.truncated[:, None]

    def wins_of(self, agent: int) -> np.ndarray:
        """float[G]: in all its seats together."""
        return (self.wins * (self.seating == agent)).sum(axis=1)


class Played(NamedTuple):
    """One whole game."""

    number: int
    first_state: pg.State
    actions: list[int]
    seating: list[int]


class Outcome(NamedTuple):
    results: Results
    ledger: Ledger
    kept: list[Played]


def load_lineup(names: Sequence[str], env: pg.Env) -> list[Agent]:
    """Equal names get one function, which is then run once for all of them."""
    agents = {name: load(name, env) for name in dict.fromkeys(names)}
    return [agents[name] for name in names]


def play_lineup(
    env: pg.Env,
    lineup: Sequence[Agent],
    games: int,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: int = 0,
    partly: bool = False,
) -> tuple[Results, list[Played]]:
    """With the seats rotating. Also returns the moves of the first `keep` games.

    With `partly`, Ctrl-C returns the batches that are finished, if there are any.
    """
    parts: list[Results] = []
    kept: list[Played] = []
    for batch in Schedule.rotating(range(len(lineup)), games).batches():
        done = int(batch.numbers[0])

        def show(finished: int, mean_round: float, done: int = done) -> None:
            progress(done + finished, mean_round)

        try:
            outcome = play(env, lineup, batch, key, show, range(keep))
        except KeyboardInterrupt:
            if partly and parts:
                break
            raise
        parts.append(outcome.results)
        kept += outcome.kept
    return Results(*map(np.concatenate, zip(*parts, strict=True))), kept


def play(
    env: pg.Env,
    agents: Sequence[Agent],
    batch: Schedule,
    key: jax.Array,
    progress: Progress = lambda *_: None,
    keep: Collection[int] = (),
) -> Outcome:
    """Finishes all games of one of `Schedule.batches`, or short ones would be favoured.

    A game does not depend on the others in its batch. An illegal move raises a ValueError.
    """
    count, games = len(batch.seating), np.arange(len(batch.seating))
    spare = next(size for size in _SIZES if size >= count) - count

    def padded(values: np.ndarray) -> np.ndarray:
        return np.pad(values.astype(np.int32), (0, spare), constant_values=WAIT)

    distinct = list(dict.fromkeys(agents))
    seating = np.array([distinct.index(agent) for agent in agents])[batch.seating]
    searches = np.array([isinstance(agent, Searcher) for agent in distinct])
    states, keys = _compiled(_deal)(env, key, padded(batch.deals), padded(batch.numbers))
    scribe, actions = Scribe(env, jax.device_get(states), count), np.full(count, WAIT)
    while True:
        states, keys, chosen, seen = _compiled(_move)(env, states, keys, padded(actions))
        move = Move(*np.asarray(seen)[:, :count])
        if (move.illegal & (actions != WAIT)).any():
            raise ValueError("an agent played an illegal move")
        scribe.note(actions, move)
        progress(int(move.finished.sum()), float(move.round.mean()))
        if move.finished.all():
            break

        mover, moves = seating[games, move.mover], move.finished == 0
        decides = moves & (move.choices > 1)
        # A search takes as long for one game as for dozens, so games wait for each other.
        if (moves & ~(decides & searches[mover])).any():
            moves &= ~(decides & searches[mover])
        for index in np.unique(mover[moves & decides]):
            if not _is_random(distinct[index], env):
                wanted = padded(moves & decides & (mover == index)) > 0
                chosen = _compiled(act_where)(
                    _as_argument(distinct[index]), keys, states, wanted, chosen
                )
        actions = np.where(moves, np.asarray(chosen)[:count], WAIT)
        if (moves & (actions == WAIT)).any():
            raise ValueError("an agent played an illegal move")

    *ending, in_play, fuels = (np.asarray(x)[:count] for x in _compiled(_ending)(env, states))
    kept = [
        Played(
            number,
            jax.tree.map(operator.itemgetter(game), scribe.first_states),
            scribe.actions(game),
            batch.seating[game].tolist(),
        )
        for game, number in enumerate(batch.numbers.tolist())
        if number in keep
    ]
    return Outcome(Results(batch.seating, *ending), scribe.ledger(in_play, fuels), kept)


@functools.cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    static = () if function is act_where else 0
    return jax.jit(function, static_argnums=static, compiler_options=compiler_options())


def _is_random(agent: Any, env: pg.Env) -> bool:
    """Bound methods are equal only on the very same `Env`, and an equal one will do."""
    return getattr(agent, "__func__", None) is pg.Env.random_action and agent.__self__ == env


def _as_argument(agent: Agent) -> Agent:
    """Searches are pytrees already, and so are policies, with their weights as leaves."""
    return jax.tree_util.Partial(agent) if jax.tree_util.all_leaves([agent]) else agent


def _deal(env: pg.Env, key: jax.Array, deals: jax.Array, numbers: jax.Array) -> tuple[Any, ...]:
    for_each = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
    deal_key, move_key = jax.random.split(key)
    return jax.vmap(env.init)(for_each(deal_key, deals)), for_each(move_key, numbers)


def _move(env: pg.Env, states: pg.State, keys: jax.Array, actions: jax.Array) -> tuple[Any, ...]:
    """Also draws a random action for the next move, which serves where that is forced."""
    after = jax.vmap(env.step)(states, actions)
    keys = jnp.where(actions == WAIT, keys, jax.vmap(jax.random.fold_in, (0, None))(keys, 1 << 30))
    at_random = jax.vmap(env.random_action)(keys, after)
    return after, keys, at_random, jnp.stack(Move.between(states, after), dtype=jnp.int32)


def _ending(env: pg.Env, states: pg.State) -> tuple[jax.Array, ...]:
    in_play = (states.house_prices > 0) | states.cities.any(axis=1)
    fuels = jax.vmap(env.plant_cards)(states).fuels
    rounds = states.round - states.truncated
    return states.places, states.scores, states.money, rounds, states.truncated, in_play, fuels
