"""Which game a command plays."""

import argparse
import contextlib
from collections.abc import Sequence
from typing import Any

from powergrid_jax._io.entries import fold

from ..core.policy import Policy
from ..core.spec import GameSpec
from ..flags import game_options, table_flags
from ..games import GAMES, POWER_GRID, check_same_game, spec_named
from ..snapshots import policy_file
from .folder import Folder, WithAgents, game_to_resume


def name_of_game(named: str | None, agents: Sequence[str] = ()) -> str:
    """That of `--game`, or else that of the first policy, or else Power Grid's."""
    if named is not None:
        return spec_named(named).game_name
    for agent in agents:
        with contextlib.suppress(ValueError):  # a script; loading reports any mistake
            if file := policy_file(GameSpec, agent):
                learned = Policy.read(file).metadata.game_name
                return learned if learned in GAMES else POWER_GRID
    return POWER_GRID


def game_for(agents: Sequence[str], flags: dict[str, Any], game: str = POWER_GRID) -> Any:
    """The game that the first policy was trained on, as changed by `flags`."""
    spec, settings = spec_named(game), {}
    if files := [file for agent in agents if (file := policy_file(spec, agent))]:
        metadata = Policy.read(files[0]).metadata
        if metadata.game_name not in GAMES:
            raise ValueError(f"{files[0]} plays {metadata.game_name}; give it to agents.match")
        check_same_game(str(files[0]), metadata.game_name, spec)
        trained = metadata.settings[0]
        kept = set(table_flags(game)) - {"max_rounds"}
        settings = {name: value for name, value in trained.items() if name in kept}
        if fold(flags.get("rules", trained["rules"])) != trained["rules"]:
            del settings["revision"]
        players = flags.get("num_players", trained["num_players"])
        if isinstance(trained.get("regions"), list) and players != trained["num_players"]:
            del settings["regions"]
    return spec.make(**settings | flags)


def game_for_seats(agents: Sequence[str], options: argparse.Namespace) -> Any:
    """The same, where there is an agent for each seat."""
    game = name_of_game(options.game, agents)
    flags = game_options(options, game)
    if flags.get("num_players", len(agents)) != len(agents):
        raise ValueError(
            f"--num-players is {flags['num_players']}, but {len(agents)} agents are named"
        )
    return game_for(agents, flags | {"num_players": len(agents)}, game)


def folder_for(command: str, options: argparse.Namespace, schema: type[WithAgents]) -> Folder:
    """For a command that plays any built-in game, whose options join the settings."""
    game = name_of_game(options.game or game_to_resume(options), options.agents)
    typed = {name: getattr(options, name) for name in game_options(options, game)}
    return Folder(command, options, schema, game, **typed)


def game_of(folder: Folder, players: int | None) -> Any:
    """The folder keeps the game, so that a resume needs no board file."""
    settings, game = folder.settings, folder.spec.game_name
    if "game" not in settings:
        flags = game_options(argparse.Namespace(**settings | {"num_players": players}), game)
        settings["game"] = game_for(settings["agents"], flags, game).settings
    return folder.spec.make(**settings["game"])
