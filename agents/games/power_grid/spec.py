"""Power Grid's scripts, networks, shaping and ledger, as the one object that other folders get."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import jax
import numpy as np

import powergrid_jax as pg
from powergrid_jax._io.entries import fold

from ... import scripted
from ...core.network import Architecture, Network
from ...core.spec import Analysis, BuiltIn, GameSpec, Sale
from ...planning.planner import planner
from . import heuristic, shaping
from .action_encoding import usual_kind
from .ledger import StatsCollector
from .presets import PRESETS

_CHAMPIONS = Path(__file__).with_name("champions")
_MOST_RAISE = 200  # that advice looks at, where bids have no limit


class PowerGrid(GameSpec):
    game: pg.Env

    game_name, usual_rival = "power-grid", "expert"
    eval_opponents = ("random", "follower", "expert")
    make = staticmethod(pg.make)
    agents: ClassVar = {
        "planner": BuiltIn("plans fuel, houses and power, after the CSE 202 report", planner),
        "follower": BuiltIn("follows a beginner's if-then rules", scripted.follower),
        "noisy": BuiltIn("the follower, with a share epsilon of random moves", scripted.noisy),
        "evaluator": BuiltIn("scores each legal action by its own gain", scripted.evaluator),
        "blocker": BuiltIn("bids up plants, takes what others need", scripted.blocker),
        "combined": BuiltIn("weighs its own gain with the harm to rivals", scripted.combined),
        "vote": BuiltIn("plays what most of those five scripts would play", scripted.vote),
        "expert": BuiltIn("the strongest script; weights names a tuned file", scripted.expert),
    }
    other_champions: ClassVar = {
        "champion-v4": "today's champion, under a name that later releases keep for it",
        "champion-v3": "an earlier one, which the suite has as a rival",
        "champion-v2": "the network that champion-v3 started from",
        "champion-paper": "an earlier, quicker network, trained on paper",
        "champion-classic": "another, trained on classic",
        "champion-v1": "whichever of those two suits the rules",
    }
    former_champions: ClassVar = {n: f"champion-v{min(n, 3)}" for n in range(1, 6)}
    networks = ("general", "scoring", "flat")
    options = tuple(inspect.signature(pg.make).parameters)
    presets = PRESETS
    has_rounds = has_shaping = True

    @property
    def most_players(self) -> int:
        return 6

    def describe(self) -> str:
        env = self.game
        figures = ", ".join(f"{key}={value}" for key, value in env.changed_figures.items())
        game = f"{env.settings['rules']} on {env.board_name}, with {env.num_players} players"
        game += " and the Trust" * ("trust" in env.special_rules)
        return f"{game} and the figures {figures}" if figures else game

    def variant(self, **changes: Any) -> pg.Env:
        """Other rules bring their newest revision, and their own board unless one was chosen."""
        settings = self.game.settings
        if fold(str(changes.get("rules", settings["rules"]))) != settings["rules"]:
            del settings["revision"]
        if "rules" in changes and settings["board"] == pg.make(settings["rules"]).board_name:
            del settings["board"]
        return pg.make(**settings | changes)

    def differences(self, home: Mapping[str, Any]) -> dict[str, Any]:
        """The reward, the observation, the round limit and fixed regions make no other game.

        Nor does the revision, unless it may bring the Trust.
        """

        def table(settings: Mapping[str, Any]) -> dict[str, Any]:
            keys = ("rules", "board", "num_players", "bids", "hidden_money")
            regions = "draft" if settings["regions"] == "draft" else "not drafted"
            figures = settings.get("figures") or "unchanged"
            return {key: settings[key] for key in keys} | {"regions": regions, "figures": figures}

        here = table(self.settings)
        differing = {key: value for key, value in table(home).items() if value != here[key]}
        may_have_trust = (here["rules"], here["num_players"]) == ("recharged", 2)
        if may_have_trust and not differing and home["revision"] != self.settings["revision"]:
            differing["revision"] = home["revision"]
        if isinstance(differing.get("board"), dict):  # a user's, in full
            name = pg.make(**home).board_name
            differing["board"] = f"another {name}" if name == self.game.board_name else name
        return differing

    def training_defaults(self) -> dict[str, Any]:
        return {}  # the flags' own were tuned for this game

    def network(self, architecture: Architecture) -> Network:
        if architecture.kind not in ("general", "scoring"):
            return super().network(architecture)
        from .scoring import Scoring  # late, since it needs flax

        return Scoring(self.wrapper, architecture)

    def champion(self) -> Path:
        return self.other_champion("champion-v4")

    def other_champion(self, name: str) -> Path:
        by_rules = "paper" if self.game.settings["rules"] == "paper" else "classic"
        stem = by_rules if name == "champion-v1" else name.removeprefix("champion-")
        return _CHAMPIONS / f"{stem}.safetensors"

    def potential(self, state: pg.State) -> jax.Array:
        return shaping.potential(state)

    def margin(self, state: pg.State) -> jax.Array:
        return shaping.margin(state)

    def first_steps(self) -> np.ndarray:
        """A purchase can be made a unit at a time."""
        meanings = self.game.action_meanings
        steps = (m._replace(units=1) if usual_kind(m.kind) == "buy" else m for m in meanings)
        return np.array([meanings.index(step) for step in steps])

    def result(self, state: pg.State) -> jax.Array:
        return heuristic.result(state)

    def heuristic(self, state: pg.State) -> jax.Array:
        return heuristic.leader_heuristic(self.game, state)

    @property
    def most_choices(self) -> int:
        """All, but for the higher of many bids."""
        kinds = [usual_kind(meaning.kind) for meaning in self.game.action_meanings]
        return 1 + max(kinds.count("build"), kinds.count("buy"))

    @property
    def one_move_reveals(self) -> bool:
        """The heuristic reads money, but nothing that one draw from the pile could change."""
        return bool(self.game.settings["hidden_money"])

    def sale(self, state: pg.State) -> Sale | None:
        legal = np.flatnonzero(state.legal_action_mask).tolist()
        by_kind = {self.game.action_meanings[action].kind: action for action in legal}
        bids = {m: action for action in legal if (m := self.game.action_meanings[action].amount)}
        if "increase_bid" in by_kind:
            least, money = int(state.auction_bid) + 1, int(state.money[state.current_player])
            bids = dict.fromkeys(
                range(least, min(money, least + _MOST_RAISE) + 1), by_kind["increase_bid"]
            )
        is_open = "pass_bid" in by_kind and state.high_bidder != state.current_player
        return Sale(by_kind["pass_bid"], bids) if bids and is_open else None

    def before_bid(self, state: pg.State, amount: Any) -> pg.State:
        if self.game.settings["bids"] == "any":
            return state
        return self.game.with_standing_bid(state, amount - 1)

    def rounds(self, state: pg.State) -> jax.Array:
        return state.round - state.truncated

    def details(self, state: pg.State) -> dict[str, jax.Array]:
        return {"scores": state.scores, "money": state.money}

    def stats_collector(self, first_states: pg.State, count: int) -> StatsCollector:
        return StatsCollector(self.game, first_states, count)

    def analysis(
        self, results: Any, ledger: Mapping[str, np.ndarray], names: Sequence[str]
    ) -> Analysis:
        from . import analysis  # late, since it draws charts

        return analysis.Analysis(self.game, results, ledger, names)

    @property
    def save_game(self) -> Callable[..., None]:
        return pg.save_game


SPEC = PowerGrid
