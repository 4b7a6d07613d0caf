"""A trained policy as a file holds it: its weights, its architecture, and where it learned."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import tensorfiles
from .formats import POLICY
from .network import Architecture, Layers

POLICY_FILE = "policy.safetensors"


class Objective(NamedTuple):
    """The trainer's settings that say what a policy's values mean."""

    gamma: float = 1.0
    shaping: float = 0.0  # the values leave out this much of the potential
    margin: float = 0.0
    rival_values: bool = True  # or else only the observer's value was learned

    @staticmethod
    def of(config: Mapping[str, Any]) -> "Objective":
        return Objective(**{name: config[name] for name in Objective._fields if name in config})


class PolicyMetadata(NamedTuple):
    game_name: str
    games: tuple[str, ...]  # the settings of each that it learned, as JSON, which can be hashed
    feature_names: tuple[str, ...]
    action_names: tuple[str, ...]
    self_play: bool  # it had every seat, so its values favour no observer
    custom: tuple[str, ...]  # which of network, observe, reward and start were the user's
    objective: Objective

    @property
    def settings(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.games))


class Policy(NamedTuple):
    source: str  # for messages
    metadata: PolicyMetadata
    architecture: Architecture  # from a file, the user's parts are only names
    weights: dict[str, Any]  # by their path in the network's tree

    def write(self, path: Path, training: dict[str, Any], overwrite: bool = True) -> None:
        metadata, layers = self.metadata, self.architecture.layers
        config = metadata.objective._asdict() | training.get("config", {})
        about = metadata._asdict() | {
            "game": metadata.settings[0],
            "also_games": metadata.settings[1:],
            "network": {"kind": self.architecture.kind} | (layers._asdict() if layers else {}),
            "observe": self.architecture.names["observe"],
            "training": training | {"config": config},
        }
        del about["games"], about["objective"]
        tensorfiles.write(path, POLICY, self.weights, about, overwrite)

    @staticmethod
    def read(path: Path) -> "Policy":
        file = tensorfiles.read(path, POLICY)
        about, network, layers = file.about, file.about["network"], None
        if "hidden" in network:
            layers = Layers(
                tuple(network["hidden"]), network["activation"], network["shared_trunk"]
            )
        metadata = PolicyMetadata(
            game_name=about["game_name"],
            games=tuple(map(json.dumps, [about["game"], *about["also_games"]])),
            feature_names=tuple(about["feature_names"]),
            action_names=tuple(about["action_names"]),
            self_play=about["self_play"],
            custom=tuple(about["custom"]),
            objective=Objective.of(about["training"].get("config", {})),
        )
        architecture = Architecture(network["kind"], layers, observe=about["observe"])
        return Policy(str(path), metadata, architecture, file.arrays)
