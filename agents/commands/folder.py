"""The folder of a tournament, an analysis or a study: its settings, and the games played so far."""

import argparse
import contextlib
import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from powergrid_jax import games
from powergrid_jax._io.files import as_path, read_text, write_atomically

from .. import snapshots
from ..core import cli, folders
from ..core.names import NAMES_VERSION
from ..core.settings import Settings, setting
from ..games import POWER_GRID, check_same_game, spec_named

FORMAT_VERSION = 6
_ADDED_LATER = {"choices", "sweep"}  # settings that older folders lack
_MAX_SETTINGS_BYTES = 16 << 20


class FolderSettings(Settings, frozen=True, extra="allow"):
    """The extra ones are the flags of the game, and what a command keeps of the user's files."""

    seed: int = setting(0, "of the deals and the agents' draws", 0, cli.MAX_SEED)


class WithAgents(FolderSettings, frozen=True):
    agents: tuple[str, ...] = Field((), title="the agents")


def add_folder_flags(parser: argparse.ArgumentParser) -> None:
    add, about = parser.add_argument, "for all results (default: a new one in runs/)"
    add("--out", type=as_path, metavar="FOLDER", help=about)
    add("--resume", action="store_true", help="go on with the work in --out, with its settings")


def game_to_resume(options: argparse.Namespace) -> str | None:
    """The name of the game in the folder to go on with. A `Folder` says what is wrong with that."""
    if options.resume and options.out:
        with contextlib.suppress(ValueError, OSError, AttributeError):
            saved = json.loads(read_text(options.out / folders.SETTINGS, _MAX_SETTINGS_BYTES))
            return spec_named(saved.get("game", POWER_GRID)).game_name
    return None


class Folder:
    """No file is written before `in_use`, so that bad settings leave nothing behind."""

    def __init__(
        self,
        command: str,
        options: argparse.Namespace,
        schema: type[FolderSettings],
        game: str = POWER_GRID,
        **game_flags: Any,
    ) -> None:
        if options.resume and not options.out:
            raise ValueError("--resume needs --out, the folder to go on with")
        self.command, self.resumed, self.spec = command, options.resume, spec_named(game)
        self.path: Path = options.out or folders.new_folder(command)
        self._names_version = NAMES_VERSION
        given = {n: v for n, v in (schema.given_in(options) | game_flags).items() if v != []}
        if self.resumed:
            before = self._read_settings(schema)
            settings = before.resumed(**given)
            if "agents" not in given:
                agents = getattr(before, "agents", ())
                snapshots.check_no_code(self.spec, agents, "name the agents again")
        else:
            self._check_unused()
            before = settings = schema(**given)
        self.before, self.settings = dict(before), dict(settings)

    @property
    def agents(self) -> list[str]:
        """What to load for `settings["agents"]`: after a resume, the folder's own copies."""
        agents, version = self.settings["agents"], self._names_version
        if not self.resumed:
            return list(agents)
        return [
            snapshots.kept_agent(self.spec, self.path, agents, name, version) for name in agents
        ]

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with folders.locked(self.path), cli.on_stop():
            if not self.resumed:
                self._check_unused()
                snapshots.keep_agents(self.spec, self.path, self.settings.get("agents", []))
            about = {"format_version": FORMAT_VERSION, "command": self.command}
            about |= {"game": self.spec.game_name, "names_version": self._names_version}
            text = json.dumps(about | {"settings": self.settings}, indent=1)
            write_atomically(self.path / folders.SETTINGS, text.encode(), overwrite=self.resumed)
            try:
                yield
            except KeyboardInterrupt:
                again = f"--out {shlex.quote(str(self.path))} --resume"
                cli.say(f"\nFinished work is kept. To go on, run it with {again}", sys.stderr)
                raise

    def _check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"--out {self.path} is a file, not a folder")
        if (self.path / folders.SETTINGS).exists():
            raise ValueError(
                f"{self.path} already holds results; choose another --out, or go on with --resume"
            )
        if any(file.name != folders.LOCK for file in self.path.glob("*")):
            raise ValueError(f"--out {self.path} is not empty; choose another")

    def _read_settings(self, schema: type[FolderSettings]) -> FolderSettings:
        path = self.path / folders.SETTINGS
        if not path.is_file():
            raise ValueError(f"{self.path} holds nothing to resume")
        try:
            saved = json.loads(read_text(path, _MAX_SETTINGS_BYTES))
            version, command, settings = (
                saved[k] for k in ("format_version", "command", "settings")
            )
            if version not in range(1, FORMAT_VERSION + 1):
                raise ValueError(f"{path}: format {version!r} needs a newer powergrid-jax")
            self._names_version = _names_version(version, saved)
            if command != self.command:
                raise ValueError(f"{self.path} holds the results of {command}, not {self.command}")
            check_same_game(str(self.path), saved.get("game", POWER_GRID), self.spec)
            if version < 6:  # which added the revision, to the flags and to the game
                settings = games.as_stored(settings)
                settings |= (
                    {"game": games.as_stored(settings["game"])} if "game" in settings else {}
                )
            for name in schema.model_fields.keys() - _ADDED_LATER - settings.keys():
                raise KeyError(name)
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path}: damaged ({error})") from None
        try:
            return schema(**settings)
        except ValueError as error:
            raise ValueError(f"{path}: damaged ({error})") from None


def _names_version(version: int, saved: dict[str, Any]) -> int:
    if version < 5:
        return 1 if version < 4 or saved["old_names"] else 2
    if not isinstance(saved["names_version"], int):
        raise TypeError("names_version")
    return saved["names_version"]
