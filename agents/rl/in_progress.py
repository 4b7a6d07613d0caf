"""The games in progress on one device, and whose turn it is in each."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from powergrid_jax.core.batch import Batch
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import NOBODY, Memories
from powergrid_jax.core.wrapper import EnvWrapper, Status

from ..core.network import Params
from .config import Config
from .league import SELF

# To stagger the games, each is truncated once. Until then, its count of decisions is negative, and
# rises to CUT.
CUT = -1
fold_in_each = jax.vmap(jax.random.fold_in, in_axes=(0, None))


class Games(NamedTuple):
    """The B games in progress on one device."""

    batch: Batch
    number: jax.Array  # int32[B]: among the games of this kind on all devices
    member: jax.Array  # int32[B]: of the league, in the other seats
    decisions: jax.Array  # int32[B]: by the learner, in the present game
    returns: jax.Array  # float32[B]: paid to the learner's own seat in the present game
    refused: jax.Array  # int32[B]: an illegal action, at which the game stands still, or NO_REFUSAL
    totals: jax.Array | None  # float32[B, P]: the game's own rewards so far, if they say who wins
    memory: Any  # [B, P, ...]: of the learner and its past policies, if the network has one
    opponent_memories: Memories


class Players(NamedTuple):
    """Who plays, which stays the same during a rollout."""

    params: Params
    past: Params  # stacked by slot
    chances: jax.Array  # float32[members]: of taking the other seats in a new game


class Turns:
    """The learner has one seat of its own in each game, and in self-play takes the others too."""

    def __init__(self, config: Config, wrapper: EnvWrapper) -> None:
        self._config, self._wrapper = config, wrapper

    def status(self, states: AnyState) -> Status:
        return jax.vmap(self._wrapper.status)(states)

    def own_seat(self, games: Games) -> jax.Array:
        return games.number % self._wrapper.num_players

    def of_own_seat(self, by_seat: jax.Array, games: Games) -> jax.Array:
        return jnp.take_along_axis(by_seat, self.own_seat(games)[:, None], axis=1)[:, 0]

    def learner_moves(self, status: Status, games: Games) -> jax.Array:
        return (status.mover == self.own_seat(games)) | (games.member == SELF)

    def needs_network(self, status: Status, games: Games) -> jax.Array:
        has_choice = (status.choices > 1) | (not self._config.skip_forced)
        return self.learner_moves(status, games) & has_choice

    def asked(self, games: Games, status: Status) -> jax.Array:
        """int32[B]: which of the opponents has to choose, or a later number, or NOBODY."""
        place = (status.mover - self.own_seat(games)) % self._wrapper.num_players
        number = (place if self._config.scheme == "fixed" else games.member) - 1
        return jnp.where(~self.learner_moves(status, games) & (status.choices > 1), number, NOBODY)
