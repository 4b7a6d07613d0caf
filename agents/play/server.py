"""Serves the page to a browser on this machine. The game lives here, so a reload loses nothing."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask
from werkzeug.exceptions import BadRequest, Conflict, Forbidden, HTTPException, NotFound

from powergrid_jax.power_grid.render.page import page

from . import tables
from .game import Game, Refused
from .session import Session

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4096
_ASSETS = Path(__file__).parent / "assets" / "play"
_ARGUMENTS = {"move": ("action",), "raise": ("most",), "level": ("level",), "new": tables.FIELDS}
_MOVES: dict[str, Callable[..., None]] = {
    "move": Game.choose,
    "raise": lambda game, most: game.keep_raising(_whole_number(most)),
    "run": Game.run_best,
    "advance": Game.advance,
    "skip": Game.skip,
    "undo": Game.undo,
    "redo": Game.redo,
}


class Server:
    def __init__(self, session: Session) -> None:
        self._session = session
        # Other users of this machine can reach the port, and so every address starts with this.
        self.token = secrets.token_urlsafe(24)
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.before_request(_refuse_other_origins)
        app.before_request(self._refuse_without_token)
        app.after_request(_add_headers)
        app.register_error_handler(HTTPException, _as_json)
        for refusal in (Refused, ValueError):  # the second may be an agent's illegal move
            app.register_error_handler(refusal, lambda error: _as_json(Conflict(str(error))))
        app.register_error_handler(OSError, _not_saved)
        app.add_url_rule(f"/{self.token}/", "page", lambda: page("Power Grid", _ASSETS))
        app.add_url_rule(f"/{self.token}/game", "game", session.view)
        app.add_url_rule(f"/{self.token}/mistakes", "mistakes", session.mistakes)
        app.add_url_rule(f"/{self.token}/review", "review", session.review)
        app.add_url_rule(f"/{self.token}/<command>", "command", self._command, methods=["POST"])

    def _refuse_without_token(self) -> None:
        given = flask.request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            raise Forbidden("Open the whole address that the terminal shows, with its token.")

    def _command(self, command: str) -> dict[str, Any]:
        if command not in (*_MOVES, "hint", "save", "level", "new", "rematch"):
            raise NotFound("There is no such command.")
        session, saved = self._session, len(self._session.saved)
        version, *arguments = _read_body("version", *_ARGUMENTS.get(command, ()))
        with session.lock:
            if version != session.version:
                raise Conflict("The game has moved on since this page showed it.")
            if command in _MOVES:
                session.change(lambda game: _MOVES[command](game, *arguments))
            elif command == "rematch":
                session.rematch()
            elif command == "save":
                file, wanted = session.save(), session.file
                return {"saved": str(file)} | (
                    {} if file == wanted else {"instead_of": str(wanted)}
                )
        # These may have to compile.
        if command == "hint":
            return {"hint": session.hint()}
        if command == "level":
            session.change_level(*arguments)
        if command == "new":
            session.start(dict(zip(tables.FIELDS, arguments, strict=True)))
        return session.view() | {"earlier": [str(file) for file, _ in session.saved[saved:]]}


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


def _not_saved(error: OSError) -> tuple[dict[str, Any], int]:
    return _as_json(Conflict(f"The game could not be saved: {error}"))
