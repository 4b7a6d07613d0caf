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
from .keeping import Keeper
from .view import view

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4096
_ASSETS = Path(__file__).parent / "assets" / "play"
_ARGUMENTS = {"move": ("action",), "raise": ("most",)}


class Server:
    """Each change gives the game a new `version`, and a request must name the present one."""

    def __init__(self, game: Game, file: Path, adviser: str) -> None:
        self._game, self._keeper, self._adviser = game, Keeper(game.save, file), adviser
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

    def keep(self) -> Path | None:
        """The file that holds the game as it stands. None if there is nothing to lose."""
        with self._lock:
            file = self._keeper.own_file
            if file and self._version == self._saved_version:
                return file
            return self._save() if file or self._game.can_undo else None

    def _view(self) -> dict[str, Any]:
        with self._lock:
            return view(self._game) | {"version": self._version, "adviser": self._adviser}

    def _command(self, command: str) -> dict[str, Any]:
        game = self._game
        changes: dict[str, Callable[..., None]] = {
            "move": game.choose,
            "raise": lambda most: game.keep_raising(_whole_number(most)),
            "run": game.run_best,
            "advance": game.advance,
            "skip": self._skip,
            "undo": game.undo,
        }
        if command not in (*changes, "hint", "save"):
            raise NotFound("There is no such command.")
        version, *arguments = _read_body("version", *_ARGUMENTS.get(command, ()))
        with self._lock:
            if version != self._version:
                raise Conflict("The game has moved on since this page showed it.")
            before = game.state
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
                if game.state is not before:
                    self._version = secrets.token_hex(8)
            return self._view()

    def _skip(self) -> None:
        """Up to the person's next choice, or the next round: a person may have none for long."""
        game, first_round = self._game, int(self._game.state.round)
        game.advance()
        while not (game.over or game.persons_turn) and int(game.state.round) == first_round:
            game.advance()

    def _save(self) -> Path:
        file = self._keeper.save()
        self._saved_version = self._version
        return file

    def _save_and_tell(self) -> dict[str, str]:
        try:
            file, wanted = self._save(), self._keeper.wanted
        except OSError as error:
            raise Conflict(f"The game could not be saved: {error}") from None
        return {"saved": str(file)} | ({} if file == wanted else {"instead_of": str(wanted)})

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


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise BadRequest("Expected a whole number.")
    return int(text)


def _add_headers(response: flask.Response) -> flask.Response:
    response.headers["Cache-Control"] = "no-store"
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["X-Frame-Options"] = "DENY"
    return response


def _as_json(error: HTTPException) -> tuple[dict[str, Any], int]:
    return {"error": error.description}, error.code or 500
