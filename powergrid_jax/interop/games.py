"""What the adapters share: games in progress, checked moves, spaces and pictures."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from powergrid_jax._io.entries import Entry, listing, shown
from powergrid_jax._xla.gpu import share_the_gpu
from powergrid_jax.core.chance import without_key
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import NOBODY
from powergrid_jax.core.wrapper import WAIT
from powergrid_jax.interop.choosing import observation_shape
from powergrid_jax.interop.forks import check_not_forked
from powergrid_jax.interop.opponents import Opponents
from powergrid_jax.interop.program import (
    DEAL,
    EVERY_SEAT,
    MOST_REFUSALS,
    ORDER_SIZE,
    Program,
    Report,
)

RENDER_MODES = ["ansi", "human", "rgb_array", "svg"]
RENDER_FPS = 2  # only advice to players of recorded frames: nothing here waits

# Libraries make many copies of one environment, and these compile only once.
_shared_program = functools.lru_cache(maxsize=8)(Program)


class Games:
    """`size` games, which a compiled program plays on the device. `seat` is the learner's."""

    def __init__(self, opponents: Opponents, seat: int, size: int, render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(
                f"unknown render_mode {shown(render_mode)}; valid choices: {listing(RENDER_MODES)}"
            )
        if render_mode and not hasattr(opponents.game, "render"):
            raise ValueError("render_mode needs a game that has `render`")
        share_the_gpu()  # with the learner's own library, and with other workers
        self._env, self._seat, self._size = opponents.game, seat, size
        self.render_mode = render_mode
        self._opponents = opponents
        self._rows: Any = None  # on the device, once there is a report
        self._report: Report | None = None
        self._has_warned = False
        self._frame_size: tuple[int, int] | None = None  # a picture may grow, and a video cannot

    @functools.cached_property
    def _program(self) -> Program:
        return (_shared_program if self._opponents.is_built_in else Program)(self._opponents)

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets rows of its own, since a move uses them up, and finds its program anew."""
        rows = None if self._report is None else np.array(self._rows)
        return {k: v for k, v in vars(self).items() if k != "_program"} | {"_rows": rows}

    def observation_space(self) -> spaces.Box:
        # Some numbers, such as money, have no bound.
        return spaces.Box(-np.inf, np.inf, observation_shape(self._opponents.wrapper), np.float32)

    def action_space(self) -> "spaces.Discrete[np.int64]":
        return spaces.Discrete(self._env.num_actions)

    @property
    def report(self) -> Report:
        """Of the last call of `play`."""
        if self._report is None:
            raise ResetNeeded("no game is in progress: call reset() first")
        return self._report

    def checked(self, actions: Any, shape: tuple[int, ...]) -> np.ndarray:
        """An action that the mask forbids passes; anything outside the action space does not."""
        array, last = np.asarray(actions), self._env.num_actions - 1
        if array.shape != shape or array.dtype.kind not in "iu":
            wanted = f"{shape[0]} whole numbers, one for each game" if shape else "a whole number"
            raise ValueError(f"action: expected {wanted}, not {shown(actions)}")
        outside = (array < 0) | (array > last)
        if outside.any():
            Entry(array[outside][0].item(), "action").integer(0, last)
        return array

    def play(self, actions: Any = WAIT, deals: Mapping[int, np.random.Generator] = {}) -> Report:
        """Plays checked actions, except in the games that are dealt anew, each by its generator."""
        check_not_forked()
        orders = np.zeros((self._size, ORDER_SIZE), np.int32)
        orders[:, 0], orders[:, 1] = actions, self._seat
        for index, generator in deals.items():
            orders[index] = DEAL, self._seat, *generator.integers(-(1 << 31), 1 << 31, 2)
        if len(deals) == self._size:
            self._rows = jnp.zeros((self._size, self._program.num_words), jnp.int32)
        else:
            _ = self.report  # only a deal of all games can start from nothing

        # A failure or Ctrl-C may use the rows up, and must not leave a report of them behind.
        self._report = None
        report = self._call(orders)
        while (answers := self._ask_host_agents(report)) is not None:
            orders[:, 0] = answers
            more = self._call(orders)
            report = more._replace(
                rewards=report.rewards + more.rewards, illegal=report.illegal | more.illegal
            )
        self._report = report
        return report

    def state(self, index: int) -> AnyState:
        check_not_forked()
        _ = self.report
        return without_key(self._program.states(np.array(np.asarray(self._rows)[index])))

    def render(self, index: int) -> Any:
        """It shows what the learner may see, or else the mover."""
        if self.render_mode is None:
            warnings.warn("render() draws nothing without a render_mode", stacklevel=3)
            return None
        state, form = self.state(index), "text" if self.render_mode in ("ansi", "human") else "svg"
        seat = int(state.current_player) if self._seat == EVERY_SEAT else self._seat
        picture = self._env.render(state, form, seat=seat)
        if self.render_mode == "rgb_array":
            from powergrid_jax.interop.frames import frame  # slow to import, and seldom needed

            pixels = frame(picture, self._frame_size)
            self._frame_size = pixels.shape[1], pixels.shape[0]
            return pixels
        if self.render_mode != "human":
            return picture
        print(picture)
        return None

    def _call(self, orders: np.ndarray) -> Report:
        self._rows, report = self._program.play(self._rows, orders)
        if report.illegal.any():
            self._complain(report)
        return report

    def _movers(self, report: Report) -> np.ndarray:
        """The number of the opponent to move in each game, or NOBODY."""
        place = (report.movers - self._seat) % self._env.num_players
        return np.where(report.finished | (self._seat == EVERY_SEAT), NOBODY, place - 1)

    def _ask_host_agents(self, report: Report) -> np.ndarray | None:
        """The program has played the moves of all other opponents."""
        seating, asked = self._opponents.seating, self._movers(report)
        if not (asked != NOBODY).any():
            return None
        states = self._program.states(np.array(self._rows))
        answers, _ = seating.act(None, states, seating.runs(asked), np.full(self._size, WAIT), {})
        return np.asarray(answers)

    def _complain(self, report: Report) -> None:
        movers = self._movers(report)
        for game in np.flatnonzero(report.illegal & (movers != NOBODY)):
            name = f"the opponent {self._opponents.seating.names[movers[game]]}"
            state = self._program.states(np.array(self._rows)[game])
            raise self._opponents.wrapper.illegal_move(name, report.actions[game], state)
        if not self._has_warned:
            self._has_warned = True
            name = self._opponents.wrapper.action_names[report.actions[report.illegal][0]]
            warnings.warn(
                f"{name} is not legal now, and changed nothing: choose from the action mask. "
                'info["illegal"] marks each such step, '
                f"and {MOST_REFUSALS:,} in a row truncate the game",
                stacklevel=5,
            )
