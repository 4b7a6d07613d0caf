"""The suite's command line."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from powergrid_jax._io.files import as_path

from ..core import cli, folders
from ..core.progress import Interrupted
from ..core.settings import add_flags
from ..rl.config import Config
from . import report, results, rules, running, tasks
from .exploitability import exploitability

_NOT_FLAGS = (*rules.FIXED, "also_players")


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    with cli.on_stop():
        return cli.run(lambda: options.work(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=cli.command("suite"),
        description="A benchmark for papers: frozen tasks, published baselines, and intervals.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, work: Any, about: str, has_task: bool = True) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        own.set_defaults(work=work)
        if has_task:
            own.add_argument("task", metavar="TASK", help=", ".join(tasks.TASKS))
        return own

    def add_training_flags(own: argparse.ArgumentParser) -> None:
        about = "small (the default), large, or a number of moves for a trial"
        own.add_argument("--budget", type=_budget, metavar="SIZE", help=about)
        about = "a new folder (default: runs/suite-DATE-TIME)"
        own.add_argument("--out", type=as_path, metavar="FOLDER", help=about)
        own.add_argument("--resume", action="store_true", help="go on with the work in --out")

    command("list", _list, "describe the tasks", has_task=False)

    own = command("run", _run, "train a method on a task, and score it as it learns")
    about = f"how many runs, from --seed on (default: {running.SEEDS})"
    own.add_argument("--seeds", type=cli.whole_number, metavar="N", help=about)
    own.add_argument("--name", help="of the method (default: its algorithm's)")
    add_training_flags(own)
    flags = {name: flag for name, flag in Config.flags().items() if name not in _NOT_FLAGS}
    add_flags(own.add_argument_group("training, as in `ppo`"), flags)

    own = command("score", _score, "score agents that were trained elsewhere")
    about = "one for each seed: a name, a policy file or module:name"
    own.add_argument("agents", nargs="+", metavar="AGENT", help=about)
    about = "how many each one learned from, counting those of all seats"
    own.add_argument("--moves", type=cli.whole_number, default=0, metavar="N", help=about)
    about = "how long each one trained, on all its cores together"
    own.add_argument("--core-minutes", type=cli.whole_number, default=0, metavar="N", help=about)
    own.add_argument("--name", help="of the method (default: the first agent's)")
    own.add_argument("--out", type=as_path, metavar="FILE", help="a new result file")

    own = command("report", _report, "set results beside the baselines", has_task=False)
    about = "result files, or folders of runs. With none, the baselines of all tasks"
    own.add_argument("files", nargs="*", type=as_path, metavar="FILE", help=about)
    about = "a new file: the curves as .pdf, .svg or .png, or the table as .csv, .md or .tex. "
    about += "Give the flag again for more (default: the curves, as a PDF beside the first FILE)"
    own.add_argument("--out", type=as_path, action="append", metavar="FILE", help=about)
    own.add_argument("--overwrite", action="store_true", help="replace those files if they exist")

    own = command("exploit", _exploit, "train a best response to an agent, by the fixed recipe")
    own.add_argument("agent", metavar="AGENT", help="a name, a run's folder or module:name")
    add_training_flags(own)
    return parser


def _budget(text: str) -> str | int:
    return cli.whole_number(text) if text[:1].isdigit() else text


def _list(_: argparse.Namespace) -> int:
    for task in map(tasks.task, tasks.TASKS):
        cli.say(f"{task.id}: {task.asks}\n  {task.describe()}")
    return 0


def _folder(options: argparse.Namespace) -> Any:
    return options.out if options.out or options.resume else folders.new_folder("suite")


@contextlib.contextmanager
def _saying_how_to_resume(out: Path) -> Iterator[None]:
    try:
        yield
    except Interrupted:
        flags = f"--out {shlex.quote(str(out))} --resume"
        cli.say(f"Stopped and saved. To go on, run the same command with {flags}", sys.stderr)
        raise


def _run(options: argparse.Namespace) -> int:
    out, own = _folder(options), {name: getattr(options, name) for name in ("budget", "name")}
    with _saying_how_to_resume(out):
        given = Config.given_in(options)
        result = running.run(
            options.task, options.seeds, out, resume=options.resume, **own, **given
        )
    file = shlex.quote(str(out / results.FILE))
    cli.say(f"{result}\nTo set it beside the baselines:\n  {cli.command('suite')} report {file}")
    return 0


def _score(options: argparse.Namespace) -> int:
    if options.out:
        cli.check_new_file(options.out)
    given = {name: getattr(options, name) for name in ("moves", "core_minutes", "name")}
    result = running.score(options.task, options.agents, **given)
    for agent, score in zip(options.agents, result.scores, strict=True):
        cli.say(f"{agent}: {score}")
    if options.out:
        result.save(options.out)
    cli.say(str(result))
    return 0


def _report(options: argparse.Namespace) -> int:
    shown = report.beside_baselines(list(map(results.load, options.files)))
    cli.say(report.table(shown))
    firsts = [first / results.FILE if first.is_dir() else first for first in options.files[:1]]
    for file in options.out or [first.with_suffix(".pdf") for first in firsts]:
        if file.exists() and not options.overwrite:
            raise ValueError(f"{file} exists already; add --overwrite, or name another with --out")
        report.write(shown, file, options.overwrite)
        cli.say(f"wrote {file}", sys.stderr)
    return 0


def _exploit(options: argparse.Namespace) -> int:
    out, how = _folder(options), {"budget": options.budget, "resume": options.resume}
    with _saying_how_to_resume(out):
        cli.say(str(exploitability(options.task, options.agent, out, **how)))
    return 0
