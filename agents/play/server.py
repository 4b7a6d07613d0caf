"""Serves one game to a browser on this machine. The game lives here, so a reload loses nothing."""

import secrets
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import BadRequest, Conflict, Forbidden, HTTPException, NotFound

import powergrid_jax as pg
from powergrid_jax import render
from powergrid_jax.render.page import page

from .game import Game, Refused
from .view import view

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4096
_ASSETS = Path(__file__).parent / "assets" / "play"


class Server:
    """Each change gives the game a new `version`, and a request must name the present one."""

    def __init__(self, game: Game, file: Path, adviser: str) -> None:
        self._game, self._file, self._adviser = game, file, adviser
        self._owns_file = False  # only a file that it wrote itself may be replaced
        self._version = self._saved_version = secrets.token_hex(8)
        self._lock = threading.RLock()

        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.before_request(_refuse_other_origins)
        app.after_request(_add_headers)
        app.register_error_handler(HTTPException, _as_json)
        app.add_url_rule("/", "page", lambda: page("Power Grid", _ASSETS))
        app.add_url_rule("/game", "game", self._view)
        app.add_url_rule("/review", "review", self._review)
        app.add_url_rule("/<command>", "command", self._command, methods=["POST"])

    def save_if_changed(self) -> Path | None:
        with self._lock:
            if self._version == self._saved_version or not self._game.can_undo:
                return None
            self._save()
            return self._file

    def _view(self) -> dict[str, Any]:
        with self._lock:
            return view(self._game) | {"version": self._version, "adviser": self._adviser}

    def _command(self, command: str) -> dict[str, Any]:
        game = self._game
        changes: dict[str, Callable[..., None]] = {
            "move": game.choose,
            "advance": game.advance,
            "skip": self._skip,
            "undo": game.undo,
        }
        if command not in (*changes, "hint", "save"):
            raise NotFound("There is no such command.")
        version, *arguments = _read_body("version", *["action"] * (command == "move"))
        with self._lock:
            if version != self._version:
                raise Conflict("The game has moved on since this page showed it.")
            try:
                if command == "hint":
                    return {"hint": game.hint()}
                if command == "save":
                    self._save()
                    return {"saved": str(self._file)}
                changes[command](*arguments)
            except Refused as refusal:
                raise Conflict(str(refusal)) from None
            except OSError as error:
                raise Conflict(f"The game could not be saved: {error}") from None
            self._version = secrets.token_hex(8)
            return self._view()

    def _skip(self) -> None:
        """Up to the person's next choice, or the next round: a person may have none for long."""
        game, first_round = self._game, int(self._game.state.round)
        game.advance()
        while not (game.over or game.persons_turn) and int(game.state.round) == first_round:
            game.advance()

    def _save(self) -> None:
        self._game.save(self._file, overwrite=self._owns_file)
        self._owns_file, self._saved_version = True, self._version

    def _review(self) -> str:
        with self._lock, tempfile.TemporaryDirectory() as folder:
            if not self._game.over:
                raise Conflict("The viewer shows all money, and so waits for the end of the game.")
            self._game.save(Path(folder, "game.json"), overwrite=False)
            try:
                return render.viewer(pg.load_game(Path(folder, "game.json")))
            except ValueError as error:
                raise Conflict(str(error)) from None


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


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers["Cache-Control"] = "no-store"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["X-Frame-Options"] = "DENY"
    return response


def _as_json(error: HTTPException) -> tuple[dict[str, Any], int]:
    return {"error": error.description}, error.code or 500
