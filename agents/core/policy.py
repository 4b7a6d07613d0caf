"""A trained policy as a file holds it: its weights, its network's design, and where it learned."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from . import tensorfiles
from .formats import POLICY
from .network import Design, Layers

POLICY_FILE = "policy.safetensors"


class Origin(NamedTuple):
    game_name: str
    games: tuple[str, ...]  # the settings of each that it learned, as JSON, which can be hashed
    feature_names: tuple[str, ...]
    action_names: tuple[str, ...]
    self_play: bool  # it had every seat, so its values favour no observer
    custom: tuple[str, ...]  # which of network, observe, reward and start were the user's

    @property
    def settings(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.games))


class Policy(NamedTuple):
    source: str  # for messages
    origin: Origin
    design: Design  # from a file, the user's parts are only names
    weights: dict[str, Any]  # by their path in the network's tree

    def write(self, path: Path, training: dict[str, Any]) -> None:
        origin, layers = self.origin, self.design.layers
        about = origin._asdict() | {
            "game": origin.settings[0],
            "also_games": origin.settings[1:],
            "network": {"kind": self.design.kind} | (layers._asdict() if layers else {}),
            "observe": self.design.names["observe"],
            "training": training,
        }
        del about["games"]
        tensorfiles.write(path, POLICY, self.weights, about)

    @staticmethod
    def read(path: Path) -> "Policy":
        file = tensorfiles.read(path, POLICY)
        about, network, layers = file.about, file.about["network"], None
        if "hidden" in network:
            layers = Layers(
                tuple(network["hidden"]), network["activation"], network["shared_trunk"]
            )
        origin = Origin(
            game_name=about["game_name"],
            games=tuple(map(json.dumps, [about["game"], *about["also_games"]])),
            feature_names=tuple(about["feature_names"]),
            action_names=tuple(about["action_names"]),
            self_play=about["self_play"],
            custom=tuple(about["custom"]),
        )
        design = Design(network["kind"], layers, observe=about["observe"])
        return Policy(str(path), origin, design, file.arrays)
