"""Which game a command plays."""

import argparse
from collections.abc import Sequence
from typing import Any

import powergrid_jax as pg

from ..arena.folder import Folder
from ..core import cli
from ..loading import policy_file


def game_for(agents: Sequence[str], flags: dict[str, Any]) -> pg.Env:
    """The game that the first policy was trained on, as changed by `flags`."""
    settings = {}
    if files := [file for file in map(policy_file, agents) if file]:
        from ..core.policy import Policy

        trained = Policy.read(files[0]).env.settings
        settings = {key: trained[key] for key in cli.TABLE_FLAGS if key != "max_rounds"}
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
        flags = cli.game_options(argparse.Namespace(**settings | {"num_players": players}))
        settings["game"] = game_for(settings["agents"], flags).settings
    return pg.make(**settings["game"])


def describe(env: pg.Env) -> str:
    return f"{env.settings['rules']} on {env.board_name}, with {env.num_players} players"
