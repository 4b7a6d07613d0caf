"""The tournament of the WBC, in a folder that it can be resumed from."""

from powergrid_jax._io.entries import Entry

from ..championship import choices
from ..championship.event import Event, default_game
from ..championship.table_runner import MAX_ENTRANTS, Field, check_size
from ..core import cli, folders
from .folder import Folder

DEFAULTS = {
    "agents": [],
    "copies": 1,
    "rules": "classic",
    "board": "usa",
    "max_rounds": 200,
    "choices": None,
}


def run(folder: Folder) -> int:
    settings = folder.settings
    copies, seed = settings["copies"], settings["seed"]
    cli.check_range("copies", copies, 1, MAX_ENTRANTS)
    check_size(len(settings["agents"]) * copies, "; --copies enters each agent several times")
    field = Field(
        [name for name in settings["agents"] for _ in range(copies)],
        [source for source in folder.agents for _ in range(copies)],
    )

    # The folder keeps a user's board and the choices in full, so that a resume needs neither file.
    board = settings.get("heat_board", settings["board"])
    default = default_game(settings["rules"], board, settings["max_rounds"])
    if "chosen" in settings:
        kept = Entry(settings["chosen"], str(folder.path / folders.SETTINGS), "chosen")
        chosen = choices.checked(kept, len(field.agents))
    else:
        chosen = choices.choices_of(settings["choices"], field.names, field.agents, seed)
    settings |= {"heat_board": default.settings["board"], "chosen": chosen}

    event = Event(field, chosen, default, seed)
    with folder.in_use():
        cli.say(f"{event.hold(folder.path)}\nReport: {folder.path / 'report.html'}")
    return 0
