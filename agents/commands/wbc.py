"""The tournament of the WBC, in a folder that it can be resumed from."""

from powergrid_jax._io.entries import Entry

from ..championship import choices
from ..championship.event import Event, default_game
from ..championship.table_runner import MAX_ENTRANTS, Field, check_size
from ..core import cli, folders
from ..core.settings import setting
from .folder import Folder, WithAgents


class WbcSettings(WithAgents, frozen=True):
    copies: int = setting(1, "entries of each agent; the field must have 20", 1, MAX_ENTRANTS)
    rules: str = setting("classic", "classic or recharged")
    revision: int | None = setting(None, "of those rules; by default the newest")
    choices: str | None = setting(
        None, "the maps that entrants choose in the heats: a CSV file, or random to draw them"
    )
    board: str = setting("usa", "for all in the heats who get no chosen map: a name or a file")
    max_rounds: int = setting(200, "after which a game is adjudicated")


def run(folder: Folder) -> int:
    settings = folder.settings
    copies, seed = settings["copies"], settings["seed"]
    check_size(len(settings["agents"]) * copies, "; --copies enters each agent several times")
    field = Field(
        [name for name in settings["agents"] for _ in range(copies)],
        [source for source in folder.agents for _ in range(copies)],
    )

    # The folder keeps a user's board and the choices in full, so that a resume needs neither file.
    board = settings.get("heat_board", settings["board"])
    default = default_game(settings["rules"], settings["revision"], board, settings["max_rounds"])
    if "chosen" in settings:
        kept = Entry(settings["chosen"], str(folder.path / folders.SETTINGS), "chosen")
        chosen = choices.checked(kept, len(field.agents))
    else:
        chosen = choices.choices_of(settings["choices"], field.names, field.agents, seed)
    settings["revision"] = default.settings["revision"]
    settings |= {"heat_board": default.settings["board"], "chosen": chosen}

    event = Event(field, chosen, default, seed)
    with folder.in_use():
        cli.say(f"{event.hold(folder.path)}\nReport: {folder.path / 'report.html'}")
    return 0
