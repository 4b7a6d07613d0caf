"""One learner, with its opponents playing inside. Importing this registers the ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax.core.batch import MAX_GAMES
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.games import POWER_GRID, TICKET_TO_RIDE
from powergrid_jax.interop import _needing
from powergrid_jax.interop.choosing import chosen_game

with _needing("gymnasium"):
    import gymnasium
    from gymnasium.error import ResetNeeded
    from gymnasium.utils.seeding import np_random
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space

    from powergrid_jax.interop.games import RENDER_FPS, RENDER_MODES, Games
    from powergrid_jax.interop.opponents import Agents, Opponents
    from powergrid_jax.interop.program import Report

__all__: list[str] = []  # the way in is `gymnasium.make`

Info = dict[str, Any]


class PowerGridEnv(gymnasium.Env[np.ndarray, np.int64]):
    """A step plays the learner's action, then the opponents' moves until its next turn.

    Args:
        game: the name of a built-in game, or an environment.
        opponents: `act(key, state)` for all other seats, or one for each, clockwise from the
            learner. By default they play at random.
        seat: the learner's.
        render_mode: "ansi", "human", "rgb_array" or "svg".
        options: the arguments of `make`, for a game that is named.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        *,
        game: str | Game = POWER_GRID,
        opponents: Agents = None,
        seat: int = 0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = chosen_game(game, options)
        self._seat = Entry(seat, "seat").integer(0, self.game.num_players - 1)
        self._games = Games(Opponents(self.game, opponents), self._seat, 1, render_mode)
        self.render_mode = self._games.render_mode
        self.observation_space = self._games.observation_space()
        self.action_space = self._games.action_space()

    @property
    def game_state(self) -> AnyState:
        """The whole truth, with all that the learner cannot see."""
        return self._games.state(0)

    def action_masks(self) -> np.ndarray:
        """bool[actions], under the name that SB3-Contrib looks for."""
        return self._games.report.masks[0].copy()

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        _check_options(options)
        super().reset(seed=seed)
        return self._show(self._games.play(deals={0: self.np_random}))

    def step(self, action: np.int64 | int) -> tuple[np.ndarray, float, bool, bool, Info]:
        if self._games.report.finished[0]:
            raise ResetNeeded("the game is over: call reset()")
        report = self._games.play(self._games.checked(action, ()))
        observation, info = self._show(report)
        reward = float(report.rewards[0, self._seat])
        return observation, reward, bool(report.terminated[0]), bool(report.truncated[0]), info

    def render(self) -> Any:
        return self._games.render(0)

    def _show(self, report: Report) -> tuple[np.ndarray, Info]:
        if self.render_mode == "human":
            self.render()
        return report.observations[0], {
            "action_mask": report.masks[0].astype(np.int8),
            "illegal": bool(report.illegal[0]),
            "win": float(report.wins[0, self._seat]),
        }


class PowerGridVectorEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Gives what a `SyncVectorEnv` of `PowerGridEnv`s gives, from one compiled call."""

    metadata = PowerGridEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        *,
        game: str | Game = POWER_GRID,
        opponents: Agents = None,
        seat: int = 0,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if options.pop("max_episode_steps", None) is not None:
            raise ValueError('max_episode_steps needs vectorization_mode="sync"')
        self.num_envs = Entry(num_envs, "num_envs").integer(1, MAX_GAMES)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = Entry(autoreset_mode, "autoreset_mode").choice("mode", modes)
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._mode}

        self.game = chosen_game(game, options)
        self._seat = Entry(seat, "seat").integer(0, self.game.num_players - 1)
        self._games = Games(Opponents(self.game, opponents), self._seat, self.num_envs, render_mode)
        self._generators: dict[int, np.random.Generator] = {}
        self.render_mode = self._games.render_mode
        self.single_observation_space = self._games.observation_space()
        self.single_action_space = self._games.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def action_masks(self) -> np.ndarray:
        """bool[games, actions]."""
        return self._games.report.masks.copy()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Game `i` gets `seed + i`. The option `reset_mask` leaves the unmarked games alone."""
        where = self._reset_mask(options)
        seeds = self._seeds(seed)
        if isinstance(seed, int):
            super().reset(seed=seed)
        for index in np.flatnonzero(where).tolist():
            if seeds[index] is not None or index not in self._generators:
                self._generators[index], _ = np_random(seeds[index])
        report = self._games.play(deals=self._deals(where))
        if self.render_mode == "human":
            self.render()
        return report.observations, self._info(report, where)

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        finished = self._games.report.finished
        if self._mode == AutoresetMode.DISABLED and finished.any():
            raise ResetNeeded(
                f"game {finished.argmax()} is over: call reset(options={{'reset_mask': ...}})"
            )
        actions = self._games.checked(actions, (self.num_envs,))
        latest = reached = self._games.play(actions, self._deals(finished))
        if self.render_mode == "human":
            self.render()

        everywhere = np.ones(self.num_envs, bool)
        info = self._info(reached, everywhere)
        if self._mode == AutoresetMode.SAME_STEP and reached.finished.any():
            latest = self._games.play(deals=self._deals(reached.finished))
            latest = latest._replace(illegal=reached.illegal)
            info = self._info(latest, everywhere) | self._final_info(reached)
        rewards = reached.rewards[:, self._seat].astype(np.float64)
        # Copies, because the next step reads the report again.
        terminated, truncated = reached.terminated.copy(), reached.truncated.copy()
        return latest.observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...]:
        return tuple(self._games.render(index) for index in range(self.num_envs))

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, int):
            return range(seed, seed + self.num_envs)
        if not isinstance(seed, Sequence) or len(seed) != self.num_envs:
            raise ValueError(f"seed: expected an int, or a list of {self.num_envs}: {shown(seed)}")
        return seed

    def _reset_mask(self, options: Info | None) -> np.ndarray:
        _check_options(options, "reset_mask")
        where = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if where.shape != (self.num_envs,) or where.dtype != bool:
            raise ValueError(f"reset_mask: expected {self.num_envs} bools, not {shown(where)}")
        return where

    def _deals(self, where: np.ndarray) -> dict[int, np.random.Generator]:
        return {index: self._generators[index] for index in np.flatnonzero(where).tolist()}

    def _info(self, report: Report, where: np.ndarray) -> Info:
        """In Gymnasium's layout: `_key` marks the games that have a `key`."""
        info = {
            "action_mask": report.masks.astype(np.int8),
            "illegal": report.illegal,
            "win": report.wins[:, self._seat].astype(np.float64),
        }
        return info | {f"_{key}": where.copy() for key in info}

    def _final_info(self, reached: Report) -> Info:
        observations = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(reached.finished):
            observations[index] = reached.observations[index].copy()
        return {
            "final_obs": observations,
            "_final_obs": reached.finished,
            "final_info": self._info(reached, reached.finished),
            "_final_info": reached.finished,
        }


def _check_options(options: Info | None, *valid: str) -> None:
    Entry(options or {}, "options").table(valid, kind="option")


for _id, _game in {"PowerGrid-v0": {}, "TicketToRide-v0": {"game": TICKET_TO_RIDE}}.items():
    gymnasium.register(
        _id,
        entry_point=f"{__name__}:PowerGridEnv",
        vector_entry_point=f"{__name__}:PowerGridVectorEnv",
        kwargs=_game,
    )
