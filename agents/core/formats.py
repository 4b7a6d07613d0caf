"""The formats of the files that the agents write, each with the steps from its older versions.

To change a format, add a step, and a file of the new version to tests/fixtures.
"""

import re
from typing import Any

import numpy as np

from powergrid_jax import games

from .tensorfiles import Format, TensorFile

NO_REFUSAL = np.iinfo(np.int32).min  # in a checkpoint: no illegal move was tried in this game
_ONLY_GAME_OF_FORMAT_1 = "power-grid"


def _policy_2(file: TensorFile) -> TensorFile:
    """Format 2 names its game and any more that it learned, and what was the user's."""
    about, config = file.about, file.about["training"].get("config", {})
    more = [about["game"] | {"num_players": count} for count in config.get("also_players", ())]
    new = {"game_name": _ONLY_GAME_OF_FORMAT_1, "also_games": more, "observe": "", "custom": []}
    return file._replace(about=about | new | {"self_play": config.get("scheme", "self") == "self"})


def _policy_3(file: TensorFile) -> TensorFile:
    """Format 3 names the revision of each game's rules."""
    return file._replace(about=_with_revisions(file.about))


def _with_revisions(about: dict[str, Any]) -> dict[str, Any]:
    if about["game_name"] not in games.NAMES:
        return about
    first, *more = map(games.as_stored, [about["game"], *about.get("also_games", ())])
    return about | {"game": first, "also_games": more}


def _checkpoint_2(file: TensorFile) -> TensorFile:
    """Format 2 has the same, keeps each game's return and refused move, and has nested houses.

    Both optimisers keep one count, and two moments of every weight.
    """
    arrays: dict[str, np.ndarray] = {}
    for name, array in file.arrays.items():
        if name.startswith("optimiser/"):
            arrays |= _moments_2(name, array)
            continue
        arrays[f"{name}/cells" if name.endswith("/_table/houses") else name] = array
        if name.startswith("games/") and name.endswith("/decisions"):
            games = name.removesuffix("/decisions")
            arrays[f"{games}/returns"] = np.zeros(array.shape, np.float32)
            arrays[f"{games}/refused"] = np.full(array.shape, NO_REFUSAL, np.int32)
    config = file.about["config"] | {"game_name": _ONLY_GAME_OF_FORMAT_1}
    return file._replace(arrays=arrays, about=file.about | {"config": config})


def _moments_2(name: str, array: np.ndarray) -> dict[str, np.ndarray]:
    part = name.partition("/0/")[2]  # after the path to Optax's own state
    if part == "ns_coeffs":
        return {}
    moments = {f"optimiser/{part}": array}
    if "/inner_states/muon/" in name and part.startswith("mu/"):  # Muon never reads the second
        moments[f"optimiser/nu/{part.removeprefix('mu/')}"] = np.zeros_like(array)
    return moments


def _checkpoint_3(file: TensorFile) -> TensorFile:
    """Since format 3, `search` names a stronger player. An older run keeps those that it had."""
    return file._replace(about=file.about | {"config": file.about["config"] | {"old_names": True}})


def _checkpoint_4(file: TensorFile) -> TensorFile:
    """Format 4 numbers the meanings that the names of agents have had."""
    config = dict(file.about["config"])
    config["names_version"] = 1 if config.pop("old_names") else 2
    return file._replace(about=file.about | {"config": config})


def _checkpoint_5(file: TensorFile) -> TensorFile:
    """Format 5 holds any metrics that are yet to be logged, and a key of two words.

    The optimiser's state is part of the algorithm's, and the settings name the algorithm and
    each game's opponents.
    In a game that is won by returns it also has each seat's so far: see `Checkpoint.restore`.
    """
    key = file.arrays["key"]
    key = key if key.shape[1] == 2 else key[:, :2] ^ key[:, 2:]  # from another generator
    arrays = {re.sub("^optimiser/", "algorithm/optimizer/", n): x for n, x in file.arrays.items()}
    config = file.about["config"] | {"algorithm": "ppo"}
    if with_all := config.pop("league_games", 0):  # the later games had only the first opponent
        kinds = sum(bool(re.fullmatch(r"games/\d+/number", name)) for name in arrays)
        places = list(range(len(config["opponents"])))
        config["opponents_by_game"] = [places if n < with_all else places[:1] for n in range(kinds)]
    about = file.about | {"rows": list[dict[str, float]](), "config": config}
    return file._replace(arrays=arrays | {"key": key}, about=about)


def _checkpoint_6(file: TensorFile) -> TensorFile:
    """Format 6 names the revision of each game's rules."""
    return file._replace(about=file.about | {"config": _with_revisions(file.about["config"])})


POLICY = Format("policy", (_policy_2, _policy_3))
CHECKPOINT = Format(
    "checkpoint", (_checkpoint_2, _checkpoint_3, _checkpoint_4, _checkpoint_5, _checkpoint_6)
)
BATCH_OF_GAMES = Format("batch of games")
