"""`python -m agents.play`: play against agents in a browser."""

import argparse
import contextlib
import importlib.util
import logging
import os
import secrets
import shlex
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax

import powergrid_jax as pg
from powergrid_jax._io.entries import fold
from powergrid_jax._io.files import as_path
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.power_grid.render.words import BOARDS, PERSON

from .. import flags as game_flags
from .. import loading, snapshots
from ..arena.names import player_name
from ..commands.choosing import game_for
from ..core import cli
from ..core.compiling import start_quickly
from ..games.power_grid.spec import PowerGrid
from .game import Game
from .levels import DEFAULT_LEVEL, LEVELS, agent_named
from .session import Session
from .tables import PAPERS_BOARD, PRINTED_GAME

_PLAYERS = 4


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("play"),
        description="Opens a page on which you play against agents. Without flags it asks which "
        "game you want. With a level the default is Recharged, and with agents it is the game that "
        "the first policy was trained on. Ctrl-C saves the game and stops.",
    )
    add, number = parser.add_argument, cli.whole_number
    add("agents", nargs="*", metavar="AGENT", help="one for each other seat: a name or a run")
    add("--level", choices=LEVELS, type=str.lower,
        help=f"the opponents, if no AGENT is named (default: {DEFAULT_LEVEL})")  # fmt: skip
    add("--seat", type=number, metavar="N", help="yours, from 0 (default: 0, or as it was saved)")
    add("--hints", metavar="AGENT", help="the policy behind Hint and the review (default: the "
        "first at the table, or champion). Hint shows any other agent's move as well")  # fmt: skip
    add("--seed", type=number, metavar="N", help="(default: another deal every time)")
    add("--out", type=as_path, metavar="FILE",
        help="a new file to save to (default: game-DATE-TIME.json)")  # fmt: skip
    add("--resume", type=as_path, metavar="FILE",
        help="go on with a saved game or a typed table; without AGENT, "
        "against those who played it")  # fmt: skip
    add("--port", type=number, default=0, metavar="N", help="(default: any free one)")
    add("--browser", action=argparse.BooleanOptionalAction, default=True, help="open the page")
    game_flags.add_game_flags(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.agents and options.level:
        parser.error("give either --level or an agent for each other seat")
    return cli.run(lambda: _play(options))


def _play(options: argparse.Namespace) -> int:
    if not importlib.util.find_spec("flask"):
        raise ValueError('the page needs Flask; in the clone, run: pip install -e ".[play]"')
    from werkzeug.serving import make_server

    from .server import HOST, Server

    cli.check_range("port", options.port, 0, 65535)
    file = options.out or Path(time.strftime("game-%Y%m%d-%H%M%S.json"))
    cli.check_new_file(file)
    try:
        listener = socket.create_server((HOST, options.port))
    except OSError as error:
        raise ValueError(f"--port {options.port}: {os.strerror(error.errno or 0)}") from None

    with listener:
        session = _open_session(options, file)
        server, port = Server(session), listener.getsockname()[1]
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        http = make_server(HOST, port, server.app, threaded=True, fd=listener.fileno())
        address = f"http://{HOST}:{port}/{server.token}/"
        try:
            opening = _opened(address, file.parent) if options.browser else contextlib.nullcontext()
            with contextlib.suppress(KeyboardInterrupt), cli.on_stop(), opening:
                cli.say(f"Play at {address} (Ctrl-C saves and stops)")
                http.serve_forever()
        finally:
            with cli.on_stop(lambda *_: None):  # a second Ctrl-C must not cut the save short
                saved = session.keep()

    for own, is_over in [*session.saved, *([(saved, session.present_game.over)] if saved else [])]:
        command = "python -m powergrid_jax view" if is_over else f"{cli.command('play')} --resume"
        done = "Saved" if own == file else f"Saved as {own}, and {file} is left as it was"
        cli.say(f"{done}. To open it: {command} {shlex.quote(str(own))}")
    if session.is_compiling:  # XLA cannot be stopped, and would abort a Python that ends as usual
        os._exit(0)
    return 0


@contextlib.contextmanager
def _opened(address: str, folder: Path) -> Iterator[None]:
    """Opens the page by way of a private file, since all users can read a browser's command line.

    The file lies beside the game, because some browsers may not read the temporary folder.
    """
    handle, name = tempfile.mkstemp(".html", "open-power-grid-", folder.absolute())
    try:
        with open(handle, "w", encoding="utf-8") as file:
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">')
        threading.Thread(target=webbrowser.open, args=[Path(name).as_uri()], daemon=True).start()
        yield
    finally:
        Path(name).unlink(missing_ok=True)


def _open_session(options: argparse.Namespace, file: Path) -> Session:
    """With a game under way, unless nothing says which. Then the page asks."""
    seed = secrets.randbelow(cli.MAX_SEED) if options.seed is None else options.seed
    cli.check_range("seed", seed, 0, cli.MAX_SEED)
    key, flags = key_from_seed(seed), game_flags.game_options(options)
    session = Session(file, jax.random.fold_in(key, 1 << 30), options.hints)
    if options.agents or options.level or options.resume or options.seat is not None or flags:
        session.begin(game := _set_up(options, flags, key))
        cli.say("Compiling the game and the agents...")
        game.warm_up()
        session.warm_up_coach()
    elif options.hints:  # so that a mistake shows now
        loading.load(options.hints, game_for([options.hints], {}))
    return session


def _set_up(options: argparse.Namespace, flags: dict[str, Any], key: jax.Array) -> Game:
    saved = _read_saved(options.resume, flags) if options.resume else None
    before = list(saved.players or ()) if saved else []
    played, is_table = before.count(PERSON) == 1, bool(saved and "position" in saved.setup)
    opponents, names = options.agents, list(map(player_name, options.agents))
    if options.level or not (opponents or played or (saved and not is_table)):
        seats = saved.env.num_players if saved else flags.get("num_players", _PLAYERS)
        cli.check_range("num_players", seats, 2, 6)
        names = [LEVELS[options.level or DEFAULT_LEVEL].label] * (seats - 1)
        opponents = list(map(agent_named, names))
        has_printed_board = fold(flags.get("board", "usa")) in set(BOARDS) - {PAPERS_BOARD}
        flags = PRINTED_GAME | flags if "rules" not in flags and has_printed_board else flags
    elif not opponents:
        if not played:
            raise ValueError(
                f"you did not play {options.resume}; name an agent for each other seat"
            )
        names = [name for name in before if name != PERSON]
        opponents = list(map(agent_named, names))
        snapshots.check_no_code(PowerGrid, opponents, "name the agents again")
    usual_seat = int(saved.last_state.current_player) if saved and is_table else 0
    usual_seat = before.index(PERSON) if played else usual_seat
    seat = usual_seat if options.seat is None else options.seat

    players = saved.env.num_players if saved else flags.get("num_players", len(opponents) + 1)
    if players != len(opponents) + 1:
        raise ValueError(f"{players} players need {players - 1} agents, not {len(opponents)}")
    env = saved.env if saved else game_for(opponents, flags | {"num_players": players})
    cli.check_range("seat", seat, 0, players - 1)

    lineup = loading.seat(PowerGrid(env), opponents).agents
    deal_key, move_key = jax.random.split(key)
    first_state = env.from_setup(saved.setup) if saved else env.init(deal_key)
    agents, names = [*lineup[:seat], None, *lineup[seat:]], [*names[:seat], PERSON, *names[seat:]]
    game = Game(env, first_state, agents, names, move_key)
    if saved:
        game.replay(saved)
    return game


def _read_saved(file: Path, flags: dict[str, object]) -> pg.SavedGame:
    if flags:
        raise ValueError(f"{cli.flag(next(iter(flags)))} cannot change a game that is resumed")
    return pg.load_game(file, game="power-grid")


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
