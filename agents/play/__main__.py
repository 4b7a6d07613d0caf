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

import jax

import powergrid_jax as pg
from powergrid_jax._io.files import as_path
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.power_grid.render.words import PERSON

from .. import flags as game_flags
from .. import loading, snapshots
from ..arena.names import player_name
from ..commands.choosing import game_for
from ..core import cli
from ..core.compiling import start_quickly
from ..games.power_grid.spec import PowerGrid
from .game import Game
from .levels import DEFAULT_LEVEL, LEVELS

_ADVISER = "expert"
_PLAYERS = 4


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("play"),
        description="Opens a page on which you play against agents. The game is the one that the "
        "first policy was trained on, unless flags say otherwise. Ctrl-C saves it and stops.",
    )
    add, number = parser.add_argument, cli.whole_number
    add("agents", nargs="*", metavar="AGENT", help="one for each other seat: a name or a run")
    add("--level", choices=LEVELS, type=str.lower,
        help=f"the opponents, if no AGENT is named (default: {DEFAULT_LEVEL})")  # fmt: skip
    add("--seat", type=number, metavar="N", help="yours, from 0 (default: 0, or as it was saved)")
    add("--hints", metavar="AGENT", help=f"your adviser (default: the first policy, or {_ADVISER})")
    add("--seed", type=number, metavar="N", help="(default: another deal every time)")
    add("--out", type=as_path, metavar="FILE",
        help="a new file to save to (default: game-DATE-TIME.json)")  # fmt: skip
    add("--resume", type=as_path, metavar="FILE",
        help="go on with a saved game; without AGENT, against those who played it")  # fmt: skip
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
        game, adviser = _set_up(options)
        cli.say("Compiling the game and the agents...")
        game.warm_up()
        server, port = Server(game, file, adviser), listener.getsockname()[1]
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
                saved = server.keep()

    if saved:
        command = "python -m powergrid_jax view" if game.over else f"{cli.command('play')} --resume"
        done = "Saved" if saved == file else f"Saved as {saved}, and {file} is left as it was"
        cli.say(f"{done}. To open it: {command} {shlex.quote(str(saved))}")
    if server.is_compiling:  # XLA cannot be stopped, and would abort a Python that ends as usual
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


def _set_up(options: argparse.Namespace) -> tuple[Game, str]:
    """The game, and the name of the adviser."""
    seed = secrets.randbelow(cli.MAX_SEED) if options.seed is None else options.seed
    cli.check_range("seed", seed, 0, cli.MAX_SEED)
    flags = game_flags.game_options(options)
    saved = _read_saved(options.resume, flags) if options.resume else None
    before = list(saved.players or ()) if saved else []
    played = before.count(PERSON) == 1
    opponents = options.agents
    if options.level or not (opponents or saved):
        seats = saved.env.num_players if saved else flags.get("num_players", _PLAYERS)
        cli.check_range("num_players", seats, 2, 6)
        opponents = [LEVELS[options.level or DEFAULT_LEVEL].agent] * (seats - 1)
    elif not opponents:
        if not played:
            raise ValueError(
                f"you did not play {options.resume}; name an agent for each other seat"
            )
        opponents = [name for name in before if name != PERSON]
        snapshots.check_no_code(PowerGrid, opponents, "name the agents again")
    usual_seat = before.index(PERSON) if played else 0
    seat = usual_seat if options.seat is None else options.seat

    players = saved.env.num_players if saved else flags.get("num_players", len(opponents) + 1)
    if players != len(opponents) + 1:
        raise ValueError(f"{players} players need {players - 1} agents, not {len(opponents)}")
    env = saved.env if saved else game_for(opponents, flags | {"num_players": players})
    cli.check_range("seat", seat, 0, players - 1)

    advised_by = options.hints or _ADVISER
    *lineup, adviser = loading.seat(PowerGrid(env), [*opponents, advised_by]).agents
    policies = [pair for pair in zip(opponents, lineup, strict=True) if pair[1].traits.judges]
    if policies and not options.hints:
        advised_by, adviser = policies[0]
    agents = [*lineup[:seat], None, *lineup[seat:]]
    names = [player_name(name) for name in opponents]
    names.insert(seat, PERSON)

    deal_key, move_key = jax.random.split(key_from_seed(seed))
    first_state = env.from_setup(saved.setup) if saved else env.init(deal_key)
    game = Game(env, first_state, agents, names, adviser, move_key)
    for action in saved.actions if saved else ():
        game.record(action)
    return game, player_name(advised_by)


def _read_saved(file: Path, flags: dict[str, object]) -> pg.SavedGame:
    if flags:
        raise ValueError(f"{cli.flag(next(iter(flags)))} cannot change a game that is resumed")
    return pg.load_game(file, game="power-grid")


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
