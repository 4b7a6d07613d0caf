"""Which game a command plays."""

import argparse
from collections.abc import Sequence
from typing import Any

import powergrid_jax as pg

from ..copies import policy_file
from ..core.policy import Policy
from ..games import POWER_GRID
from ..powergrid.kit import PowerGrid
from .flags import TABLE_FLAGS, game_options
from .folder import Folder


def game_for(agents: Sequence[str], flags: dict[str, Any]) -> pg.Env:
    """The game that the first policy was trained on, as changed by `flags`."""
    settings = {}
    if files := [file for agent in agents if (file := policy_file(PowerGrid, agent))]:
        origin = Policy.read(files[0]).origin
        if origin.game_name != POWER_GRID:
            raise ValueError(f"{files[0]} plays {origin.game_name}; give it to agents.match")
        trained = origin.settings[0]
        settings = {k: v for k, v in trained.items() if k in TABLE_FLAGS and k != "max_rounds"}
        players = flags.get("num_players", trained["num_players"])
        if isinstance(trained["regions"], list) and players != trained["num_players"]:
            del settings["regions"]
    return pg.make(**settings | flags)


def game_for_seats(agents: Sequence[str], flags: dict[str, Any]) -> pg.Env:
    """The same, where there is an agent for each seat."""
    if flags.get("num_players", len(agents)) != len(agents):
        raise ValueError(
            f"--num-players is {flags['num_players']}, but {len(agents)} agents are named"
        )
    return game_for(agents, flags | {"num_players": len(agents)})


def game_of(folder: Folder, players: int | None) -> pg.Env:
    """The same for a folder, which keeps the game, so that a resume needs no board file."""
    settings = folder.settings
    if "game" not in settings:
        flags = game_options(argparse.Namespace(**settings | {"num_players": players}))
        settings["game"] = game_for(settings["agents"], flags).settings
    return pg.make(**settings["game"])
