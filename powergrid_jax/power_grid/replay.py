"""What is Power Grid's own in a saved game."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid_jax.core.replay import Replay
from powergrid_jax.power_grid.boards.load import built_in
from powergrid_jax.power_grid.env import Env, make
from powergrid_jax.power_grid.rules.actions import MAX_BID
from powergrid_jax.power_grid.rules.load import board_format
from powergrid_jax.power_grid.rules.table import Task
from powergrid_jax.power_grid.state import State

_BID_RANGE = re.compile(r"bid_(\d{1,9})\.\.(\d{1,9})")  # a file's shorthand, and no action


class GameReplay(Replay):
    newest_format = 3
    arguments = tuple(inspect.signature(make).parameters)
    boards = staticmethod(built_in)

    def __init__(self, env: Env, first_state: State, omits_forced: bool = False) -> None:
        super().__init__(env, first_state, omits_forced)
        if env._rules.printed:  # files then list and count single purchases only
            named = zip(env.action_names, env.action_meanings, strict=True)
            self._unlisted = {name for name, meaning in named if meaning.units not in (None, 1)}

    @staticmethod
    def heading(game: Mapping[str, Any]) -> dict[str, Any]:
        """The oldest format that holds the game, so that older releases open it if they can."""
        if (
            "revision" in game["options"]
            or "position" in game["setup"]
            or "earlier_players" in game
        ):
            return {"version": 3}
        if "figures" in game["options"]:
            return {"version": 2}
        board = game["board"]
        return {"version": 1 if isinstance(board, str) else board_format(game["rules"], board)}

    @staticmethod
    def first_state(env: Env, state: State) -> State:
        return env.from_setup(env.start_of(state))

    @staticmethod
    def when(state: State) -> str:
        return f"in round {state.round}"

    def setup(self) -> dict[str, Any]:
        return self._env.start_of(self._first_state)

    def _legal(self) -> Sequence[int]:
        return self.state._legal.members()

    def _stands_for(self, written: str) -> list[str]:
        if not (bids := _BID_RANGE.fullmatch(written)):
            return [written]
        lowest, highest = int(bids[1]), min(int(bids[2]), MAX_BID + 1)
        return [f"bid_{amount}" for amount in range(lowest, highest + 1)]

    @property
    def _finished(self) -> bool:
        table = self.state._table
        return bool(table.truncated) or int(table.task) == Task.NONE
