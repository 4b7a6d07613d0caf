"""The game behind Pgx's own interface. docs/pgx.md describes it."""

import os
import sys
from typing import Any, Literal

import jax
import jax.numpy as jnp

from powergrid_jax._io.files import as_path
from powergrid_jax._xla.packed import when
from powergrid_jax.core.game import AnyState
from powergrid_jax.games import NAMES, POWER_GRID, game_of
from powergrid_jax.interop import _needing
from powergrid_jax.interop.choosing import chosen_game

with _needing("pgx"):
    import pgx
    from pgx._src import struct

__all__ = ["env"]

_IDS = {name: name.replace("-", "_") for name in NAMES}

# `pgx.api_test` knows only the ids of Pgx's own games. Ours join the test's copy of that list, and
# not the list itself, whose games `pgx.make` has to make.
vars(sys.modules[pgx.api_test.__module__])["EnvId"] = Literal[pgx.EnvId, *_IDS.values()]


def env(*, game: Any = POWER_GRID, **options: Any) -> "PgxEnv":
    """A `pgx.Env`. `game` is a built-in game, or its name with the arguments of its `make`."""
    return PgxEnv(chosen_game(game, options))


@struct.dataclass
class PgxState(pgx.State):  # type: ignore[misc]
    """Pgx's six fields, and the game's own state."""

    _game: AnyState
    _env: Any = struct.field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return _IDS[game_of(self._env)]

    @property
    def game(self) -> AnyState:
        return self._game

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """The table, of the first game if this is a batch. It has one theme, and scales itself."""
        first = (0,) * jnp.ndim(self.terminated)
        return str(self._env.render(jax.tree.map(lambda leaf: leaf[first], self._game)))

    def save_svg(self, filename: str | os.PathLike[str], **looks: Any) -> None:
        as_path(filename).write_text(self.to_svg(**looks), encoding="utf-8")


class PgxEnv(pgx.Env):  # type: ignore[misc]
    """`pgx.Env` itself deals with illegal actions and finished games."""

    version = "v0"

    def __init__(self, game: Any) -> None:
        self.game, self._id = game, _IDS[game_of(game)]

    @property
    def id(self) -> str:
        return self._id

    @property
    def num_players(self) -> int:
        return self.game.num_players

    @property
    def num_actions(self) -> int:
        return self.game.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        return (self.game.observation_size,)

    def wrap(self, state: AnyState) -> PgxState:
        """A state of `game` as one of Pgx, such as that of a position."""
        return PgxState(
            current_player=state.current_player,
            observation=self.game.observe(state, state.current_player),
            rewards=state.rewards,
            terminated=state.terminated,
            truncated=state.truncated,
            # In Pgx, any action may be played in a finished game.
            legal_action_mask=state.legal_action_mask | state.terminated | state.truncated,
            _step_count=jnp.int32(0),
            _game=state,
            _env=self.game,
        )

    def _init(self, key: jax.Array) -> PgxState:
        return self.wrap(self.game.init(key))

    def _step(self, state: PgxState, action: jax.Array, key: jax.Array | None) -> PgxState:
        # `init` drew all chance, so the key is not used. Pgx itself observes after this.
        after = self.wrap(self.game.step(state.game, action))
        after = after.replace(_step_count=state._step_count, observation=state.observation)
        # Pgx looks an action up in the mask, and so overlooks one that is out of range.
        forfeited = self._step_with_illegal_action(after, state.current_player)
        return when(after.game.illegal, forfeited, after)

    def _observe(self, state: PgxState, player_id: jax.Array) -> jax.Array:
        return self.game.observe(state.game, player_id)
