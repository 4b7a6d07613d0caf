"""What is Ticket to Ride's own in a saved game."""

from collections.abc import Mapping
from typing import Any

from powergrid_jax._io.entries import Entry
from powergrid_jax.core.replay import Replay
from powergrid_jax.ticket_to_ride.board import built_in
from powergrid_jax.ticket_to_ride.env import GAME
from powergrid_jax.ticket_to_ride.options import Options
from powergrid_jax.ticket_to_ride.state import State


class GameReplay(Replay):
    newest_format = 1
    arguments = ("revision", "observation", "reward", *Options._fields)
    boards = staticmethod(built_in)

    @staticmethod
    def heading(game: Mapping[str, Any]) -> dict[str, Any]:
        return {"game": GAME, "version": 1}

    @staticmethod
    def first_state(env: Any, state: State) -> State:
        env.setup(state)  # which refuses any other
        return state

    @staticmethod
    def when(state: State) -> str:
        return f"with {state.turn} turns taken"

    def setup(self) -> dict[str, Any]:
        return self._env.setup(self._first_state, [self._indices[name] for name in self.actions])

    def check_setup(self, setup: Entry) -> None:
        """Where a list fails it, the game draws at random. A list may hold more than is drawn."""
        listed = self._env.setup(self._first_state)
        for key, drawn in self.setup().items():
            for place, (wanted, came) in enumerate(zip(listed[key], drawn, strict=False)):
                if wanted != came:
                    setup.fail(f"{key}[{place}]: {wanted!r} is not in the pile when it is drawn")
            if len(listed[key]) < len(drawn):
                setup.fail(f"the moves draw {len(drawn)} {key}, and it lists {len(listed[key])}")
