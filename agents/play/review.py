"""Finds the moves with which the person lost most, by having the champion play them out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.core.chance import key_from_seed

from .. import loading
from ..core.compiling import compiler_options
from ..games.power_grid.spec import PowerGrid
from ..search.rollout import Candidates, RolloutSearch
from .game import Move

LISTED, LEAST_LOSS = 5, 0.03
_BUDGET = 64  # playouts for each move
_MOVES_AT_ONCE = 32


class Mistake(NamedTuple):
    number: int  # of the moves before it
    round: int
    played: str  # in words, as is the next
    better: str
    loss: float


class Reviewer:
    """It draws afresh whatever the mover could not see, so hindsight counts for nothing."""

    def __init__(self, env: pg.Env) -> None:
        self._env, spec = env, PowerGrid(env)
        champion = loading.policy_agent(loading.read_policy("champion", spec), spec)
        self._search = RolloutSearch(spec, champion, _BUDGET)
        self._compare = jax.jit(self._compare_batch, compiler_options=compiler_options())

    def mistakes(self, moves: Sequence[Move], seat: int) -> list[Mistake]:
        """The worst first."""
        own = [n for n, m in enumerate(moves) if m.seat == seat and m.before.num_legal_actions > 1]
        found: list[tuple[float, int, int]] = []
        for first in range(0, len(own), _MOVES_AT_ONCE):
            some = own[first : first + _MOVES_AT_ONCE]
            numbers = np.resize(np.array(some, np.int32), _MOVES_AT_ONCE)
            batch = [moves[n] for n in numbers.tolist()]
            states = jax.tree.map(lambda *x: np.stack(x), *(move.before for move in batch))
            played = np.array([self._env.action_names.index(move.action) for move in batch])
            wanted = np.arange(_MOVES_AT_ONCE) < len(some)
            better, losses = jax.device_get(self._compare(numbers, states, played, wanted))
            found += zip(losses.tolist(), some, better.tolist(), strict=False)
        worst = sorted((entry for entry in found if entry[0] >= LEAST_LOSS), reverse=True)
        return [self._in_words(moves[n], n, better, loss) for loss, n, better in worst[:LISTED]]

    def _compare_batch(
        self, numbers: jax.Array, states: pg.State, played: jax.Array, wanted: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The best of the move played and the champion's likeliest, and by how much."""
        keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key_from_seed(0), numbers)
        likeliest, played = self._search.candidates(states), played[:, None].astype(jnp.int32)
        others = likeliest.allowed & (likeliest.actions != played)
        candidates = Candidates(
            actions=jnp.concatenate([played, likeliest.actions], axis=1),
            priors=jnp.pad(-1.0 * others, ((0, 0), (1, 0))),  # doubt speaks for the person
            allowed=jnp.pad(others, ((0, 0), (1, 0)), constant_values=True),
        )
        race = self._search.race(keys, states, candidates, wanted)
        return jnp.take_along_axis(candidates.actions, race.best[:, None], axis=1)[:, 0], race.gain

    def _in_words(self, move: Move, number: int, better: int, loss: float) -> Mistake:
        words = render.legal_moves(move.before)
        return Mistake(
            number, move.round, words[move.action], words[self._env.action_names[better]], loss
        )


def as_notes(mistakes: Sequence[Mistake], players: int) -> dict[str, Any]:
    """For the play page and the viewer."""
    scale = (
        "The champion played each move out, seeing only what you could. A loss is in its reward, "
        f"where winning is worth {players / (players - 1):.2f} more than losing, plus a bonus "
        "for the margin."
    )
    items = [
        {
            "move": mistake.number,
            "title": f"Round {mistake.round}: lost {mistake.loss:.2f}",
            "lines": [f"You: {mistake.played}", f"Better: {mistake.better}"],
        }
        for mistake in mistakes
    ]
    about = scale if items else "The champion found no move that was clearly better than yours."
    return {"heading": "Where you lost most", "items": items, "about": about}
