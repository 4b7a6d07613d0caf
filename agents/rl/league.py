"""Who sits in the other seats. It lives on the device, and is part of every checkpoint.

A member is the learner itself (0), one of the named opponents, or a past policy. Each new game
draws one member and keeps it to its end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ..core.network import Params
from .config import Config

SELF = 0
_RESULT_DECAY = 0.9  # of a member's results, for each update
_PRIOR_GAMES = 10.0  # all lost, so that a new member is tried
_LEAST_WEIGHT = 0.01  # so that the learner is reminded of those that it beats


class League(NamedTuple):
    """The state of a league of M members. Past policies form a ring, with one spare slot."""

    past: Params  # stacked by slot
    generations: jax.Array  # int32: frozen so far, the first policy included
    updates: jax.Array  # int32: since the last generation, or in all if there are none
    games: jax.Array  # float32[M]: lately finished against each member
    wins: jax.Array  # float32[M]: the learner's


class Scheme:
    def __init__(self, config: Config) -> None:
        self._config = config
        named = list(config.opponents)
        self.named = [config.lineup_name] if config.scheme == "fixed" else named
        keeps_past = config.scheme in ("generations", "league") and config.past_policies > 0
        self.slots = config.past_policies + 1 if keeps_past else 0
        self.first_past = 1 + len(self.named)
        self.names = ["self", *self.named, *["past"] * self.slots]
        self.size = len(self.names)

    def start(self, params: Params) -> League:
        past = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (self.slots, *leaf.shape)), params)
        return League(past, jnp.int32(1), jnp.int32(0), *jnp.zeros((2, self.size), jnp.float32))

    def chances(
        self, league: League, self_play_share: jax.Array, present: Sequence[int]
    ) -> jax.Array:
        """float32[M]: the probability that a new game is against each member.

        `present` are the places of those named opponents that play this kind of game.
        """
        scheme, members = self._config.scheme, jnp.arange(self.size)
        if scheme not in ("generations", "league"):
            turn = league.updates // self._config.turn_length % max(len(self.named), 1)
            return (members == (SELF if scheme == "self" else 1 + turn)).astype(jnp.float32)

        # The slot that is written next gets no new games, so that its last ones can end.
        slots = members - self.first_past
        past = (slots >= 0) & (slots < league.generations) & (slots != self._next_slot(league))
        if scheme == "generations":
            return past / past.sum()
        lost = 1 - league.wins / (league.games + _PRIOR_GAMES)
        is_present = np.isin(np.arange(self.size) - 1, present)
        weights = (past | is_present) * (lost**2 + _LEAST_WEIGHT)
        others = (1 - self_play_share) * weights / weights.sum()
        return jnp.where(members == SELF, self_play_share, others)

    def after_update(
        self, league: League, params: Params, games: jax.Array, wins: jax.Array, seated: jax.Array
    ) -> League:
        """Each [M]: games finished in this update, the learner's wins, and games in progress."""
        league = league._replace(
            updates=league.updates + 1,
            games=_RESULT_DECAY * league.games + games,
            wins=_RESULT_DECAY * league.wins + wins,
        )
        if not self.slots:
            return league
        slot = self._next_slot(league)
        member = jnp.arange(self.size) == self.first_past + slot
        due = (league.updates >= self._config.turn_length) & ~(member & (seated > 0)).any()

        def frozen(past: jax.Array, now: jax.Array) -> jax.Array:
            return past.at[slot].set(jnp.where(due, now, past[slot]))

        return League(
            past=jax.tree.map(frozen, league.past, params),
            generations=league.generations + due,
            updates=jnp.where(due, 0, league.updates),
            games=jnp.where(due & member, 0, league.games),
            wins=jnp.where(due & member, 0, league.wins),
        )

    def _next_slot(self, league: League) -> jax.Array:
        return league.generations % max(self.slots, 1)
