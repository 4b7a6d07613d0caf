"""Serves one game to a browser on this machine. The game lives here, so a reload loses nothing."""

import functools
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import BadRequest, Conflict, Forbidden, HTTPException, NotFound

import powergrid_jax as pg
from powergrid_jax.power_grid.render.page import page
from powergrid_jax.power_grid.render.review import viewer

from .. import loading
from .autosave import Autosave
from .game import Game, Refused
from .levels import LEVELS, NAMED, level_of
from .review import Reviewer, as_notes
from .view import view

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4096
_ASSETS = Path(__file__).parent / "assets" / "play"
_ARGUMENTS = {"move": ("action",), "raise": ("most",), "level": ("level",)}
_SECONDS_A_SKIP = 0.5  # after which it shows the moves so far, since searches take their time


class Server:
    """Each change gives the game a new `version`, and a request must name the present one."""

    def __init__(self, game: Game, file: Path, adviser: str) -> None:
        self._game, self._autosave, self._adviser = game, Autosave(game.save, file), adviser
        self._version = self._saved_version = secrets.token_hex(8)
        self._lock = threading.RLock()
        # A level or a review may have to compile, and Ctrl-C must not wait for that to save.
        self._compiling = threading.Lock()
        self._level = level_of([name for _, name in game.opponents])
        self._lineups = {self._level: game.opponents}
        self._reviewed: tuple[str, dict[str, Any]] = "", {}  # a version, and its notes

        # Other users of this machine can reach the port, and so every address starts with this.
        self.token = secrets.token_urlsafe(24)
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.before_request(_refuse_other_origins)
        app.before_request(self._refuse_without_token)
        app.after_request(_add_headers)
        app.register_error_handler(HTTPException, _as_json)
        app.add_url_rule(f"/{self.token}/", "page", lambda: page("Power Grid", _ASSETS))
        app.add_url_rule(f"/{self.token}/game", "game", self._view)
        app.add_url_rule(f"/{self.token}/mistakes", "mistakes", self._mistakes)
        app.add_url_rule(f"/{self.token}/review", "review", self._review)
        app.add_url_rule(f"/{self.token}/<command>", "command", self._command, methods=["POST"])

    def _refuse_without_token(self) -> None:
        given = flask.request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            raise Forbidden("Open the whole address that the terminal shows, with its token.")

    @property
    def is_compiling(self) -> bool:
        """Whether a request is at work on a level or a review."""
        return self._compiling.locked()

    def keep(self) -> Path | None:
        """The file that holds the game as it stands. None if there is nothing to lose."""
        with self._lock:
            file = self._autosave.own_file
            if file and self._version == self._saved_version:
                return file
            return self._save() if file or self._game.can_undo else None

    def _view(self) -> dict[str, Any]:
        levels = [(name, level.label) for name, level in LEVELS.items()]
        levels += [(NAMED, "The agents that you named")] if NAMED in self._lineups else []
        with self._lock:
            about = {"version": self._version, "adviser": self._adviser}
            return view(self._game) | about | {"level": self._level, "levels": levels}

    def _command(self, command: str) -> dict[str, Any]:
        game = self._game
        changes: dict[str, Callable[..., None]] = {
            "move": game.choose,
            "raise": lambda most: game.keep_raising(_whole_number(most)),
            "run": game.run_best,
            "advance": game.advance,
            "skip": self._skip,
            "undo": game.undo,
            "level": self._change_level,
        }
        if command not in (*changes, "hint", "save"):
            raise NotFound("There is no such command.")
        version, *arguments = _read_body("version", *_ARGUMENTS.get(command, ()))
        if command == "level":
            self._prepare_level(*arguments)
        with self._lock:
            if version != self._version:
                raise Conflict("The game has moved on since this page showed it.")
            before, level = game.state, self._level
            try:
                if command == "hint":
                    return {"hint": game.hint()}
                if command == "save":
                    return self._save_and_tell()
                changes[command](*arguments)
            except (Refused, ValueError) as refusal:  # the second is an agent's illegal move
                raise Conflict(str(refusal)) from None
            finally:
                # Also after an agent's failure, which may have come some moves on.
                if game.state is not before or self._level != level:
                    self._version = secrets.token_hex(8)
            return self._view()

    def _skip(self) -> None:
        """Up to the person's next choice, or the next round: a person may have none for long."""
        game, first_round = self._game, int(self._game.state.round)
        deadline = time.monotonic() + _SECONDS_A_SKIP
        game.advance()
        while not (game.over or game.persons_turn or time.monotonic() > deadline):
            if int(game.state.round) != first_round:
                break
            game.advance()

    def _prepare_level(self, name: str) -> None:
        with self._compiling:
            if name in self._lineups:
                return
            if name not in LEVELS:
                raise BadRequest(f"Expected one of these levels: {', '.join(LEVELS)}.")
            game, chosen = self._game, LEVELS[name].agent
            agent = loading.load(f"{chosen}:", game.env)  # never a run of that name
            game.prepare(agent)
            self._lineups[name] = [(agent, chosen)] * len(game.opponents)

    def _change_level(self, name: str) -> None:
        if self._game.over:
            raise Refused("The game is over.")
        self._game.play_against(self._lineups[name])
        self._level = name

    def _save(self) -> Path:
        file = self._autosave.save([move.action for move in self._game.moves])
        self._saved_version = self._version
        return file

    def _save_and_tell(self) -> dict[str, str]:
        try:
            file, wanted = self._save(), self._autosave.wanted
        except OSError as error:
            raise Conflict(f"The game could not be saved: {error}") from None
        return {"saved": str(file)} | ({} if file == wanted else {"instead_of": str(wanted)})

    @functools.cached_property
    def _reviewer(self) -> Reviewer:
        return Reviewer(self._game.env)

    def _mistakes(self) -> dict[str, Any]:
        game = self._game
        with self._lock:
            self._need_the_end()
            version, moves = self._version, list(game.moves)
        with self._compiling:
            if self._reviewed[0] != version:
                found = self._reviewer.mistakes(moves, game.seat)
                self._reviewed = version, as_notes(found, game.env.num_players)
            return self._reviewed[1]

    def _review(self) -> str:
        notes = self._mistakes()
        with self._lock, tempfile.TemporaryDirectory() as folder:
            self._need_the_end()
            self._game.save(Path(folder, "game.json"), overwrite=False)
            try:
                return viewer(pg.load_game(Path(folder, "game.json")), notes=notes)
            except ValueError as error:
                raise Conflict(str(error)) from None

    def _need_the_end(self) -> None:
        if not self._game.over:
            raise Conflict("The review shows all money, and so waits for the end of the game.")


def _refuse_other_origins() -> None:
    """Any web page can send requests to this machine, also under a name of its own."""
    request = flask.request
    if request.host.partition(":")[0] not in (HOST, "localhost"):
        raise Forbidden(f"This game is served only as {HOST} or localhost.")
    own = f"http://{request.host}"
    foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    # A link to the page may come from anywhere: the page itself holds nothing of the game.
    if request.headers.get("Origin", own) != own or (foreign and request.endpoint != "page"):
        raise Forbidden("Requests from other origins are refused.")


def _read_body(*keys: str) -> list[str]:
    try:
        body = flask.request.get_json(silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict) or body.keys() != set(keys):
        raise BadRequest(f"Expected a JSON object with exactly these keys: {', '.join(keys)}.")
    if not all(isinstance(value, str) for value in body.values()):
        raise BadRequest("Expected a text for each key.")
    return [body[key] for key in keys]


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise BadRequest("Expected a whole number.")
    return int(text)


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers["Cache-Control"] = "no-store"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["X-Frame-Options"] = "DENY"
    return response


def _as_json(error: HTTPException) -> tuple[dict[str, Any], int]:
    return {"error": error.description}, error.code or 500
