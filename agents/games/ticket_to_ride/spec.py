"""Ticket to Ride's heuristics, networks and shaping, as the one object that other folders get."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride
from powergrid_jax.ticket_to_ride.board import MAX_PLAYERS
from powergrid_jax.ticket_to_ride.options import Options

from ...core.network import Architecture, Network
from ...core.spec import Analysis, BuiltIn, GameSpec
from .heuristics import HEURISTICS
from .ledger import StatsCollector
from .presets import PRESETS

_CHAMPIONS = Path(__file__).with_name("champions")
_MANY_CARS = 20  # from which a board is more like usa, with 45, than like small, with 10
_RULES = Options._fields
_ABOUT = {
    "base": "follows its cheapest plan for its tickets",
    "cf_random": "follows its plan with the most points, and draws only from the pile",
    "action_eval": "scores each legal action by what it does for its plan",
    "adversarial": "claims what would join its opponent's routes, or plays as action_eval",
    "combined": "action_eval, with a bonus for blocking a long network",
    "vote": "plays what most of those five would play",
}


class TicketToRide(GameSpec):
    game: ticket_to_ride.Env

    game_name, usual_rival = ticket_to_ride.GAME, "base"
    eval_opponents = ("random", "base")
    make = staticmethod(ticket_to_ride.make)
    agents: ClassVar = {name: BuiltIn(_ABOUT[name], make) for name, make in HEURISTICS.items()}
    other_champions: ClassVar = {
        "champion-v2": "today's champion, under a name that later releases keep for it",
        "champion-v1": "an earlier one, which is weaker on usa",
    }
    former_champions: ClassVar = dict.fromkeys(range(1, 5), "champion-v1") | {5: "champion-v2"}
    networks = ("flat", "scoring")
    options = ("rules", "board", "num_players", "revision", "observation", "reward", *_RULES)
    presets = PRESETS
    has_rounds = has_shaping = True

    @property
    def most_players(self) -> int:
        return MAX_PLAYERS

    def describe(self) -> str:
        env, settings = self.game, self.game.settings
        game = f"Ticket to Ride, {settings['rules']} on {env.board_name}"
        changed = ", ".join(f"{name}={settings[name]}" for name in _RULES if name in settings)
        return f"{game}, with {env.num_players} players{f' and {changed}' if changed else ''}"

    def variant(self, **changes: Any) -> ticket_to_ride.Env:
        return ticket_to_ride.make(**self.game.settings | changes)

    def differences(self, home: Mapping[str, Any]) -> dict[str, Any]:
        """The reward, the observation and the limit of turns make no other game."""
        here, there = self.settings, ticket_to_ride.make(**home)
        differing = {k: home[k] for k in ("rules", "board", "num_players") if home[k] != here[k]}
        if "board" in differing:  # a user's is there in full
            name = there.board_name
            differing["board"] = f"another {name}" if name == self.game.board_name else name
        for name, value, own in zip(_RULES, there.options, self.game.options, strict=True):
            if (name in home or name in here) and name != "max_turns" and value != own:
                differing[name] = value
        return differing

    def training_defaults(self) -> dict[str, Any]:
        is_short = self.game.board.cars < _MANY_CARS
        defaults = {"total_steps": 20_000_000, "hidden": (128, 128), "keep": 0.75}
        if is_short:
            defaults |= {"rollout_length": 32, "gae_lambda": 0.9, "entropy_coef": 0.05}
        else:
            defaults |= {"gae_lambda": 0.97, "entropy_coef": 0.02}
        defaults |= {"learning_rate": 4e-3, "stagger": not is_short}
        if self.game.settings["reward"] == "paper":  # which pays for points as they come
            defaults["shaping"] = 0.0
        return defaults

    def network(self, architecture: Architecture) -> Network:
        if architecture.kind != "scoring":
            return super().network(architecture)
        from .scoring import Scoring  # late, since it needs flax

        return Scoring(self.wrapper, architecture, self.most_players)

    def champion(self) -> Path:
        return self.other_champion("champion-v2")

    def other_champion(self, name: str) -> Path:
        """That of small is a flat network, for offers of two. Those of usa fit any game."""
        fits = self.game.settings["board"] == "small" and self.game.options.tickets_dealt == 2
        stem = "small" if fits else name.replace("champion", "usa")
        return _CHAMPIONS / f"{stem}.safetensors"

    def potential(self, state: ticket_to_ride.State) -> jax.Array:
        """Points, as they would stand if the game ended now. They sum to zero over the seats."""
        worth = state.scores / (2 * self.game.board.cars)
        return worth - worth.mean()

    def margin(self, state: ticket_to_ride.State) -> jax.Array:
        lead = self._lead(state)
        return lead - lead.mean()

    def heuristic(self, state: ticket_to_ride.State) -> jax.Array:
        return jnp.where(state.terminated, self.result(state), self._lead(state))

    def rounds(self, state: ticket_to_ride.State) -> jax.Array:
        return -(-state.turn // self.game.num_players)

    def details(self, state: ticket_to_ride.State) -> dict[str, jax.Array]:
        return {"scores": state.scores}

    def stats_collector(self, first_states: ticket_to_ride.State, count: int) -> StatsCollector:
        return StatsCollector(self.game, count)

    def analysis(
        self, results: Any, ledger: Mapping[str, np.ndarray], names: Sequence[str]
    ) -> Analysis:
        from . import analysis  # late, since it draws charts

        return analysis.Analysis(self.game, results, ledger, names)

    @property
    def save_game(self) -> Callable[..., None]:
        return pg.save_game

    def _lead(self, state: ticket_to_ride.State) -> jax.Array:
        """float32[P], from -1 to 1: in points, over the best of the others."""
        others = ~np.eye(self.game.num_players, dtype=bool)
        best = jnp.where(others, state.scores[None], state.scores.min()).max(axis=1)
        return jnp.tanh((state.scores - best) / self.game.board.cars)


SPEC = TicketToRide
