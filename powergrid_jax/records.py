"""Saved games. docs/interface.md gives the format."""

import gzip
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from powergrid_jax import games
from powergrid_jax._io.entries import Entry, fold, shown
from powergrid_jax._io.files import as_path, read_text, read_toml, write_atomically
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.replay import Replay, SavedGame, action_name

MAX_FILE_BYTES = 1 << 28
MAX_MOVES = 1_000_000
MAX_GAMES = 100_000
# Parsed, each takes many times its bytes. A file of real games meets MAX_FILE_BYTES first.
MAX_BRACKETS = 8_000_000
MAX_COMMAS = 24_000_000
TOP_CHOICES = 5
_GAME_KEYS = ("rules", "board", "num_players")
_TABLE_KEYS = {"players", "money", "plants", "cities", "market", "phase", "round"}
_SPACE = re.compile(r"\s*")


def save_game(
    path: str | os.PathLike[str],
    env: Any,
    first_state: AnyState,
    actions: Iterable[Any],
    *,
    players: Sequence[str] | None = None,
    earlier_players: Mapping[int, Sequence[str]] | None = None,
    judgements: Mapping[int, tuple[Any, Any]] | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a game, finished or not, as JSON, which is gzipped if `path` ends in .gz.

    `actions` are legal, as names or indices. In Power Grid, `first_state` may be any position.
    `players` names the seats. If others took over, `earlier_players` has the former names by the
    number of moves after which they left. `judgements` holds, by index into `actions`, what a
    policy thought before that move: a probability for every action, and a value for every seat.
    It writes atomically, and replaces a file only with `overwrite`.
    """
    kind = games.replay_of(games.game_of(env))
    replay, moves, unused = (
        kind(env, kind.first_state(env, first_state)),
        [],
        dict(judgements or {}),
    )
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
    game = {key: options.pop(key) for key in _GAME_KEYS}
    if options["revision"] == 1:  # which a file without one has
        del options["revision"]
    if players is not None:
        game["players"] = Entry(players, "players").texts(env.num_players)
    if earlier_players:
        earlier = [{"moves": n, "players": names} for n, names in earlier_players.items()]
        read = _read_earlier_players(Entry(earlier, "earlier_players"), env.num_players, len(moves))
        game["earlier_players"] = [{"moves": n, "players": names} for n, names in read.items()]
    game |= {"options": options, "setup": replay.setup(), "moves": moves}
    game = kind.heading(game) | game
    game["result"] = {"position": env.position(replay.state), "winners": env.winners(replay.state)}
    fields = (f" {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in game.items())
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    file, data = as_path(path), text.encode()
    if file.suffix.lower() == ".gz":
        data = gzip.compress(data, mtime=0)
    write_atomically(file, data, overwrite=overwrite)


def _write_judgement(env: Any, entry: Entry) -> dict[str, Any]:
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


def load_game(
    path: str | os.PathLike[str], index: int = 0, *, game: str | None = None
) -> SavedGame:
    """Reads and checks a saved game, a typed table, or game `index` of a JSON Lines file.

    A ValueError names the first move that is illegal or disagrees with the file. With the name of a
    `game`, a file of any other is refused.
    """
    wanted, found = None if game is None else games.read_name(game), read_games(as_path(path))
    return check_game(found[Entry(index, "index").integer(0, len(found) - 1)], wanted)


def read_games(path: Path) -> list[Entry]:
    """The games of a file, not yet checked."""
    if path.suffix.lower() == ".toml":
        return [read_toml(path)]
    text, decoder = read_text(path, MAX_FILE_BYTES).rstrip(), json.JSONDecoder()
    if text.count("{") + text.count("[") > MAX_BRACKETS or text.count(",") > MAX_COMMAS:
        raise ValueError(
            f"{path}: more than the limit of {MAX_BRACKETS:,} lists and objects, "
            f"or of {MAX_COMMAS:,} values"
        )
    found: list[Any] = []
    end = 0
    while end < len(text) or not found:
        if len(found) == MAX_GAMES:
            raise ValueError(f"{path}: more than the limit of {MAX_GAMES:,} games")
        space = _SPACE.match(text, end)
        try:
            game, end = decoder.raw_decode(text, space.end() if space else end)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}: not valid JSON: {error}") from None
        found.append(game)
    if len(found) == 1:
        return [Entry(found[0], str(path))]
    return [Entry(game, f"{path}, game {index}") for index, game in enumerate(found)]


def check_game(game: Entry, wanted: str | None = None) -> SavedGame:
    name = game_name(game, wanted)
    kind = games.replay_of(name)
    keys = set(map(fold, game.value)) if isinstance(game.value, Mapping) else set()
    if keys & _TABLE_KEYS and not keys & {"setup", "moves"}:
        table: SavedGame = games.module(games.POWER_GRID, "typed_table").read_table(game)
        return table
    game.check_version("game", kind.newest_format)
    optional = ("game", "version", "options", "players", "agents", "forced_moves", "result")
    fields = game.table((*optional, "earlier_players"), required=(*_GAME_KEYS, "setup", "moves"))
    forced = fields.get("forced_moves", Entry("recorded")).choice("value", ["recorded", "omitted"])
    options, setup = _read_options(fields, kind), fields["setup"]
    try:
        env = games.make(name, **options)
        replay = kind(env, env.from_setup(setup.value), omits_forced=forced == "omitted")
    except ValueError as error:
        game.fail(str(error))

    names = fields.get("players") or fields.get("agents")  # as recorded games call them
    players = names.texts(env.num_players) if names else None
    try:
        for number, move in enumerate(fields["moves"].items(most=MAX_MOVES), start=1):
            replay.play(Entry(move.value, game.source, f"move {number}"))
        replay.finish(fields.get("result"))
    except ValueError:
        replay.check_setup(setup)  # a fault in it would be the cause
        raise
    replay.check_setup(setup)
    actions = tuple(replay.actions)
    listed = fields.get("earlier_players", Entry([]))
    earlier = _read_earlier_players(listed, env.num_players, len(actions))
    return SavedGame(env, setup.value, actions, replay.state, players, replay.judgements, earlier)


def _read_earlier_players(entry: Entry, seats: int, moves: int) -> dict[int, tuple[str, ...]]:
    rows = (item.table(required=["moves", "players"]) for item in entry.items(most=moves))
    return dict(
        sorted((row["moves"].integer(1, moves), row["players"].texts(seats)) for row in rows)
    )


def game_name(game: Entry, wanted: str | None = None) -> str:
    """A file that names no game is one of Power Grid."""
    keys = game.value if isinstance(game.value, Mapping) else {}
    written = next((keys[key] for key in keys if fold(key) == "game"), games.POWER_GRID)
    name = games.read_name(Entry(written, game.source, "game"))
    if wanted not in (None, name):
        game.fail(f"this is a game of {name}, not of {wanted}")
    return name


def _read_options(fields: Mapping[str, Entry], kind: type[Replay]) -> dict[str, Any]:
    options = {key: fields[key] for key in _GAME_KEYS}
    if "options" in fields:
        options |= fields["options"].table([key for key in kind.arguments if key not in options])
    # A saved game carries a user's board in full, and so never makes us open another file.
    board = fields["board"]
    if isinstance(board.value, str):
        options["board"] = Entry(board.choice("board", kind.boards()))
    elif not isinstance(board.value, Mapping):
        board.fail(f"expected a built-in board's name or a whole board, not {shown(board.value)}")
    return games.as_stored({key: entry.value for key, entry in options.items()})
