"""Which game a command plays."""

from collections.abc import Sequence
from typing import Any

import powergrid_jax as pg
from agents import cli
from agents.loading import policy_file


def game_for(agents: Sequence[str], flags: dict[str, Any]) -> pg.Env:
    """The game that the first policy was trained on, as changed by `flags` (with `num_players`)."""
    settings = {}
    if files := [file for file in map(policy_file, agents) if file]:
        from agents.policy import Policy

        trained = Policy.read(files[0]).env.settings
        settings = {key: trained[key] for key in cli.TABLE_FLAGS if key != "max_rounds"}
        if isinstance(trained["regions"], list) and trained["num_players"] != flags["num_players"]:
            del settings["regions"]
    return pg.make(**settings | flags)
