"""A game as a turn-based PettingZoo environment, with an agent for each seat."""

from typing import Any

import numpy as np

from powergrid_jax._io.entries import Entry
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.games import POWER_GRID
from powergrid_jax.interop import _needing
from powergrid_jax.interop.choosing import chosen_game, short_name

with _needing("pettingzoo"):
    from gymnasium import spaces
    from gymnasium.utils.seeding import np_random
    from pettingzoo import AECEnv
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper

    from powergrid_jax.interop.games import RENDER_FPS, RENDER_MODES, Games
    from powergrid_jax.interop.opponents import Opponents
    from powergrid_jax.interop.program import EVERY_SEAT, Report

__all__ = ["env"]

Observation = dict[str, np.ndarray]


def env(
    *, game: str | Game = POWER_GRID, render_mode: str | None = None, **options: Any
) -> AECEnv[str, Observation, Any]:
    """`game` is an environment, or a name with the arguments of its `make` as `options`.

    Seat 0 is the agent `player_0`.
    """
    return OrderEnforcingWrapper(_Seats(chosen_game(game, options), render_mode))


class _Seats(AECEnv[str, Observation, Any]):
    metadata = {  # noqa: RUF012
        "is_parallelizable": False,
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
    }

    def __init__(self, game: Any, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self.metadata = self.metadata | {"name": f"{short_name(game, 'powergrid')}_v0"}
        self._games = games = Games(Opponents(self.game), EVERY_SEAT, 1, render_mode)
        self._generator, _ = np_random()
        self.render_mode = games.render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(self.game.num_players)]
        self.action_spaces = {agent: games.action_space() for agent in self.possible_agents}
        self.observation_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Dict(
                observation=games.observation_space(),
                action_mask=spaces.Box(0, 1, (self.game.num_actions,), np.int8),
            )
            for agent in self.possible_agents
        }

    @property
    def game_state(self) -> AnyState:
        """The whole truth, with all that the players cannot see."""
        return self._games.state(0)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """It has no options, and PettingZoo's checks want unknown ones to be ignored."""
        if seed is not None:
            self._generator, _ = np_random(seed)
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._publish(self._games.play(deals={0: self._generator}))

    def step(self, action: Any) -> None:
        if self._games.report.finished[0]:
            self._was_dead_step(action)
            return
        report = self._games.play(self._games.checked(action, ()))
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._publish(report)

    def observe(self, agent: str) -> Observation:
        """Only the mover has legal actions. A finished game leaves everybody its last mask."""
        seat, report = Entry(agent).index("agent", self.possible_agents), self._games.report
        moves = seat == report.movers[0]
        seen = report.observations[0] if moves else self.game.observe(self.game_state, seat)
        mask = report.masks[0] & (moves | report.finished[0])
        return {"observation": np.array(seen, np.float32), "action_mask": mask.astype(np.int8)}

    def render(self) -> Any:
        return self._games.render(0)

    def close(self) -> None:
        """It holds nothing to release, but PettingZoo's checks want this beside `render`."""

    def _publish(self, report: Report) -> None:
        self.agent_selection = self.agents[report.movers[0]]
        self.rewards = dict(zip(self.agents, report.rewards[0].tolist(), strict=True))
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, bool(report.terminated[0]))
        self.truncations = dict.fromkeys(self.agents, bool(report.truncated[0]))
        self.infos = {
            agent: {
                "illegal": agent == self.agent_selection and bool(report.illegal[0]),
                "win": win,
            }
            for agent, win in zip(self.agents, report.wins[0].tolist(), strict=True)
        }
        if self.render_mode == "human":
            self.render()
