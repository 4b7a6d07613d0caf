"""`python -m powergrid_jax replay FILE` and `python -m powergrid_jax view FILE`."""

import argparse
import itertools
import sys
from pathlib import Path

from powergrid_jax._io.entries import Entry, listing, printable, printable_lines
from powergrid_jax._io.files import as_path, write_atomically
from powergrid_jax._xla.gpu import share_the_gpu
from powergrid_jax.core.replay import SavedGame
from powergrid_jax.games import NAMES, read_name, replay_of
from powergrid_jax.records import check_game, game_name, read_games
from powergrid_jax.render import viewer

_FORMS = {".svg": "svg", ".txt": "text"}
_FILE_HELP = "a saved game, a typed table, or JSON Lines of games; may be gzipped"
_NAME_HELP = (
    f"With a name ({listing(NAMES)}), a file of another game is refused. "
    "Give the flag twice for both"
)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m powergrid_jax")
    commands = parser.add_subparsers(dest="command", required=True)
    about = "Check saved games move by move, and name the first bad move of each."
    add = commands.add_parser("replay", help=about, description=about).add_argument
    add("file", type=as_path, help=_FILE_HELP)
    add("--game", action="append", default=[], metavar="N|NAME",
        help=f"check only game N of the file, counting from 0. {_NAME_HELP}")  # fmt: skip
    about = "Write a saved game as one HTML page to step through, or one position as a picture."
    add = commands.add_parser("view", help=about, description=about).add_argument
    add("file", type=as_path, help=_FILE_HELP)
    add("--game", action="append", default=[], metavar="N|NAME",
        help=f"which game of the file, counting from 0. {_NAME_HELP}")  # fmt: skip
    add("--move", type=int, metavar="N",
        help="the position after N moves (default: a page's first, a picture's last)")  # fmt: skip
    add("--out", type=as_path, metavar="FILE",
        help="a new .html, .svg or .txt file (default: NAME.html or NAME-game-N.html)")  # fmt: skip
    add("--overwrite", action="store_true", help="replace that file if it exists")
    options = parser.parse_args(arguments)
    try:
        number, name = _number_and_name(options.game)
        if options.command == "view":
            return _view(options, number or 0, name)
        return _replay(options.file, number, name)
    except (ValueError, OSError) as error:
        _complain(error)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def _complain(error: Exception) -> None:
    print(printable_lines(f"error: {error}"), file=sys.stderr, flush=True)


def _number_and_name(values: list[str]) -> tuple[int | None, str | None]:
    """Of all that was given for --game, the last of each."""
    number = name = None
    for value in values:
        try:
            number = int(value)
        except ValueError:
            name = read_name(value, "--game")
    return number, name


def _replay(path: Path, only: int | None, name: str | None) -> int:
    games = read_games(path)
    if only is not None:
        games = [games[Entry(only, "--game").integer(0, len(games) - 1)]]
    for game in games if name else ():
        game_name(game, name)
    bad = 0
    for game in games:
        try:
            print(printable(f"{game.source}: {_describe(check_game(game))}"), flush=True)
        except ValueError as error:
            _complain(error)
            bad += 1
    if len(games) > 1:
        print(f"{len(games) - bad} of {len(games)} games replay exactly")
    return 1 if bad else 0


def _view(options: argparse.Namespace, number: int, name: str | None) -> int:
    games, stem = read_games(options.file), Path(options.file.name.removesuffix(".gz")).stem
    index = Entry(number, "--game").integer(0, len(games) - 1)
    out = options.out or options.file.with_name(
        f"{stem}-game-{index}.html" if index else f"{stem}.html"
    )
    suffix = Entry(out.suffix.lower(), "--out").choice("kind of file", [".html", *_FORMS])
    if out.exists() and (out.samefile(options.file) or out.is_dir()):
        raise ValueError(f"{out} is a folder or the game itself; name another file with --out")
    if out.exists() and not options.overwrite:
        raise ValueError(f"{out} exists already; add --overwrite, or name another with --out")
    if not out.parent.is_dir():
        raise ValueError(f"--out: the folder {out.parent} does not exist")

    game = check_game(games[index], name)
    last = len(game.actions)
    usual = last if suffix in _FORMS else 0
    move = Entry(usual if options.move is None else options.move, "--move").integer(0, last)
    if suffix in _FORMS:
        state = next(itertools.islice(game.states(), move, None))
        content = game.env.render(state, _FORMS[suffix], players=game.players_at(move)) + "\n"
    else:
        content = viewer(game, move)
    write_atomically(out, content.encode(), overwrite=options.overwrite)
    print(printable(f"wrote {out}"))
    return 0


def _describe(game: SavedGame) -> str:
    env, state = game.env, game.last_state
    when = replay_of(env.game).when(state)
    if state.terminated:
        outcome = f"won by seat {listing(env.winners(state))} {when}"
    else:
        outcome = "truncated" if state.truncated else f"unfinished {when}"
    played = f"{env.settings['rules']} on {env.board_name}, {env.num_players} players"
    return f"ok: {played}, {len(game.actions)} moves, {outcome}"


if __name__ == "__main__":
    share_the_gpu()
    sys.exit(main())
