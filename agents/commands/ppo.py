"""The trainer's command line."""

import argparse
import contextlib
import os
import shlex
import sys
import threading
from collections.abc import Iterator
from typing import Any

from powergrid_jax._io.files import as_path

from .. import flags
from ..core import cli, folders
from ..core.network import is_users
from ..core.settings import add_flags, flag_for
from ..games import GAMES
from ..loading import built_in
from ..rl.config import Config
from ..runs import cluster
from ..runs.folder import RunFolder
from ..runs.hardware import unused_gpu_note
from ..runs.loop import Loop
from ..training import prepare
from .choosing import name_of_game


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return cli.run(lambda: _train(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=cli.command("ppo"),
        description="Trains a policy, by default with masked PPO, on a GPU if there is one, "
        "and otherwise on the CPU's cores. Ctrl-C saves the run and stops. The defaults below are "
        "Power Grid's; docs/ticket-to-ride.md has those that differ there.",
    )
    add = parser.add_argument
    about = "the run's folder (default: runs/ppo-DATE-TIME)"
    add("--out", type=as_path, metavar="FOLDER", help=about)
    add("--resume", action="store_true", help="go on with the run in --out, with its settings")
    about = (
        "settings that other flags override. paper: those of the game's paper. mixture: those "
        "of the champion, with its 25 games of Power Grid"
    )
    add("--preset", metavar="NAME", help=about)
    flags.add_flags_of_all_games(parser, learning=True)

    add_flags(parser.add_argument_group("training"), Config.flags())

    add = parser.add_argument_group("several machines, which share the run's folder").add_argument
    add("--distributed", action="store_true", help="join the processes of this Slurm or MPI job")
    add("--coordinator", metavar="HOST:PORT", help="or join by hand: the address of process 0")
    add("--num-processes", **flag_for(int, "with --coordinator: how many there are"))
    add("--process-id", **flag_for(int, "with --coordinator: which one this is, from 0"))
    return parser


def _game_of(options: argparse.Namespace) -> str:
    """Without `--game`, that of the run to resume, or of the first policy that is named."""
    if options.resume and options.out and options.game is None:
        with contextlib.suppress(ValueError):  # which `prepare` reports
            learns = RunFolder(options.out).read_checkpoint().config.game_name
            return name_of_game(learns if learns in GAMES else None)
    return name_of_game(options.game, [options.init_from or "random", *(options.opponents or ())])


def _train(options: argparse.Namespace) -> int:
    game = _game_of(options)
    keywords = vars(options) | flags.game_options(options, game)
    keywords["game"] = game
    if not (options.out or options.resume or cluster.is_asked_for(keywords)):
        keywords["out"] = folders.new_folder("ppo")
    with prepare(None, progress=True, **keywords) as loop:
        trainer, path = loop.trainer, shlex.quote(str(keywords["out"]))
        path = f"./{path}" if path in built_in(trainer.games[0].spec) else path
        devices = trainer.devices
        if note := unused_gpu_note(devices[0].platform):
            cli.say(note, sys.stderr)
        others = len(trainer.games) - 1
        games = trainer.games[0].spec.describe() + (
            f" ({others + 1} kinds in all)" if others else ""
        )
        cli.say(
            f"Training on {sum(trainer.layout.games):,} games of {games}, "
            f"on {len(devices)} x {devices[0].device_kind}, into {path}\n"
            f"Compiling, which takes up to a minute {'a kind ' if others else ''}the first time..."
        )
        loop.compile(progress=True)
        with _stop_requests() as stop:
            loop.run(stop)
    _say_what_next(loop, path, options)
    return 0 if loop.complete else 130


def _say_what_next(loop: Loop, path: str, options: argparse.Namespace) -> None:
    # As it was typed, since `make train` activates no environment.
    python, config = shlex.quote(sys.orig_argv[0]), loop.trainer.config
    code = {part: getattr(options, part) or "" for part in ("network", "observe")}
    code = {part: name for part, name in code.items() if is_users(name)}
    if loop.complete:
        parts = ",".join(f"{part}={name}" for part, name in code.items())
        agent = f"{path}:{parts}" if parts else path
        others = [loop.trainer.games[0].spec.usual_rival] * (config.game["num_players"] - 1)
        assert loop.folder
        cli.say(f"Saved the policy and {loop.folder.plot}. To evaluate it:")
        cli.say(f"  {cli.command('evaluate', python)} {agent} {' '.join(others)}")
        return
    again = [f"--{part} {name}" for part, name in code.items()]
    again += [f"--algorithm {options.algorithm}"] if is_users(config.algorithm) else []
    for setting in ("opponents", "eval_opponents", "imitate"):
        given = getattr(options, setting) or []
        names = [given] if isinstance(given, str) else given
        if any(map(is_users, names)):
            again.append(f"{cli.flag(setting)} {shlex.join(names)}")
    command = " ".join([f"{cli.command('ppo', python)} --out {path} --resume", *again])
    cli.say(f"Stopped and saved. To go on:\n  {command}")


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """A signal to stop lets the update finish and the run be saved. A second one stops at once."""
    stop = threading.Event()

    def request(*_: Any) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        with contextlib.suppress(OSError):  # the terminal may be gone
            os.write(2, b"\nSaving after this update. Ctrl-C again stops without saving.\n")

    with cli.on_stop(request):
        yield stop
