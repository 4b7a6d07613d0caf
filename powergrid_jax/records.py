"""Saved games. docs/interface.md gives the format."""

import dataclasses
import gzip
import inspect
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from powergrid_jax.boards.load import built_in
from powergrid_jax.core.entries import Entry, shown
from powergrid_jax.core.files import as_path, read_text, write_atomically
from powergrid_jax.env import Env, make
from powergrid_jax.replay import Judgement, Replay
from powergrid_jax.rules.actions import action_name
from powergrid_jax.rules.load import board_format
from powergrid_jax.state import State

FORMAT_VERSION = 2
MAX_FILE_BYTES = 1 << 28
MAX_MOVES = 1_000_000
MAX_GAMES = 100_000
# Parsed, each takes many times its bytes. A file of real games meets MAX_FILE_BYTES first.
MAX_BRACKETS = 8_000_000
MAX_COMMAS = 24_000_000
TOP_CHOICES = 5
_GAME_KEYS = ("rules", "board", "num_players")
_SPACE = re.compile(r"\s*")


@dataclasses.dataclass(frozen=True)
class SavedGame:
    """A game that has been checked, move by move."""

    env: Env
    setup: dict[str, Any]
    actions: tuple[str, ...]  # forced moves included
    last_state: State
    players: tuple[str, ...] | None  # who played each seat, if the file says
    judgements: dict[int, Judgement]  # by index into `actions`

    def states(self) -> Iterator[State]:
        """The first state, and the state after each action."""
        replay = Replay(self.env, self.setup)
        yield replay.state
        for action in self.actions:
            replay.play(Entry(action))
            yield replay.state


def save_game(
    path: str | os.PathLike[str],
    env: Env,
    first_state: State,
    actions: Iterable[Any],
    *,
    players: Sequence[str] | None = None,
    judgements: Mapping[int, tuple[Any, Any]] | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a game, finished or not, as JSON, which is gzipped if `path` ends in .gz.

    `actions` are legal, as names or indices.
    `players` names the seats. `judgements` holds, by index into `actions`, what a policy thought
    before that move: a probability for every action, and a value for every seat.
    """
    setup = env.setup(first_state)
    replay, moves, unused = Replay(env, setup), [], dict(judgements or {})
    for number, action in enumerate(actions, start=1):
        where = f"move {number}"
        move = Entry(action_name(action, env.action_names, where), where)
        if number - 1 in unused:
            judgement = _write_judgement(env, Entry(unused.pop(number - 1), where))
            move = Entry({"action": move.value, "judgement": judgement}, where)
        replay.play(move)
        name = replay.actions[-1]  # as the game spells it
        moves.append(name if isinstance(move.value, str) else move.value | {"action": name})
    if unused:
        raise ValueError(f"judgements: no action has the index {shown(next(iter(unused)))}")

    options = env.settings
    game = {"version": _oldest_format(options), **{key: options.pop(key) for key in _GAME_KEYS}}
    if players is not None:
        game["players"] = Entry(players, "players").texts(env.num_players)
    game |= {"options": options, "setup": setup, "moves": moves}
    game["result"] = {"position": env.position(replay.state), "winners": env.winners(replay.state)}
    fields = (f" {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in game.items())
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    file, data = as_path(path), text.encode()
    if file.suffix.lower() == ".gz":
        data = gzip.compress(data, mtime=0)
    write_atomically(file, data, overwrite=overwrite)


def _oldest_format(settings: Mapping[str, Any]) -> int:
    """A game that uses nothing of format 2 is written so that older releases open it."""
    if "figures" in settings:
        return 2
    board = settings["board"]
    return 1 if isinstance(board, str) else board_format(settings["rules"], board)


def _write_judgement(env: Env, entry: Entry) -> dict[str, Any]:
    probabilities, values = (np.asarray(item.value, float) for item in entry.items(2, 2))
    if (probabilities.shape, values.shape) != ((env.num_actions,), (env.num_players,)):
        entry.fail(
            f"a judgement is {env.num_actions} probabilities and {env.num_players} values, "
            f"not arrays of the shapes {probabilities.shape} and {values.shape}"
        )
    rounded = probabilities.round(3).tolist()
    likeliest = np.argsort(-probabilities, kind="stable")[:TOP_CHOICES]
    choices = {env.action_names[action]: rounded[action] for action in likeliest if rounded[action]}
    return {"choices": choices, "values": values.round(3).tolist()}


def load_game(path: str | os.PathLike[str], index: int = 0) -> SavedGame:
    """Reads and checks a saved game, or game `index` of a JSON Lines file.

    A ValueError names the first move that is illegal or disagrees with the file.
    """
    games = read_games(as_path(path))
    return check_game(games[Entry(index, "index").integer(0, len(games) - 1)])


def read_games(path: Path) -> list[Entry]:
    """The games of a file, not yet checked."""
    text, decoder = read_text(path, MAX_FILE_BYTES).rstrip(), json.JSONDecoder()
    if text.count("{") + text.count("[") > MAX_BRACKETS or text.count(",") > MAX_COMMAS:
        raise ValueError(
            f"{path}: more than the limit of {MAX_BRACKETS:,} lists and objects, "
            f"or of {MAX_COMMAS:,} values"
        )
    games: list[Any] = []
    end = 0
    while end < len(text) or not games:
        if len(games) == MAX_GAMES:
            raise ValueError(f"{path}: more than the limit of {MAX_GAMES:,} games")
        space = _SPACE.match(text, end)
        try:
            game, end = decoder.raw_decode(text, space.end() if space else end)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}: not valid JSON: {error}") from None
        games.append(game)
    if len(games) == 1:
        return [Entry(games[0], str(path))]
    return [Entry(game, f"{path}, game {index}") for index, game in enumerate(games)]


def check_game(game: Entry) -> SavedGame:
    game.check_version("game", FORMAT_VERSION)
    optional = ("version", "options", "players", "forced_moves", "result")
    fields = game.table(optional, required=(*_GAME_KEYS, "setup", "moves"))
    forced = fields.get("forced_moves", Entry("recorded")).choice("value", ["recorded", "omitted"])
    options = _read_options(fields)
    try:
        env = make(**options)
        replay = Replay(env, fields["setup"].value, omits_forced=forced == "omitted")
    except ValueError as error:
        game.fail(str(error))

    players = fields["players"].texts(env.num_players) if "players" in fields else None
    for number, move in enumerate(fields["moves"].items(most=MAX_MOVES), start=1):
        replay.play(Entry(move.value, game.source, f"move {number}"))
    replay.finish(fields.get("result"))
    setup, actions = fields["setup"].value, tuple(replay.actions)
    return SavedGame(env, setup, actions, replay.state, players, replay.judgements)


def _read_options(fields: Mapping[str, Entry]) -> dict[str, Any]:
    options = {key: fields[key] for key in _GAME_KEYS}
    if "options" in fields:
        options |= fields["options"].table([*inspect.signature(make).parameters][len(_GAME_KEYS) :])
    # A saved game carries a user's board in full, and so never makes us open another file.
    board = fields["board"]
    if isinstance(board.value, str):
        board.choice("board", built_in())
    elif not isinstance(board.value, Mapping):
        board.fail(f"expected a built-in board's name or a whole board, not {shown(board.value)}")
    return {key: entry.value for key, entry in options.items()}
