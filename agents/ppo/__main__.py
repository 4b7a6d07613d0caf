"""`python -m agents.ppo`: the trainer's command line."""

import argparse
import dataclasses
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import powergrid_jax as pg
from agents import cli
from agents.loading import BUILT_IN
from agents.ppo.config import PRESETS, SETTINGS, Config
from agents.ppo.devices import use_all_cores
from agents.ppo.folder import Checkpoint, RunFolder
from agents.ppo.run import Run
from agents.ppo.trainer import Trainer
from powergrid_jax.files import as_path

# These may change on --resume. Only the first two affect the weights.
_MAY_CHANGE = ("learning_rate", "total_steps", "checkpoint_every", "evaluations", "eval_games")


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return cli.run(lambda: _train(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m agents.ppo",
        description="Trains a Power Grid policy with masked PPO, on a GPU if there is one, and "
        "otherwise on the CPU's cores. Ctrl-C saves the run and stops.",
    )
    add = parser.add_argument
    add(
        "--out",
        type=as_path,
        metavar="FOLDER",
        help="the run's folder (default: runs/ppo-DATE-TIME)",
    )
    add("--resume", action="store_true", help="go on with the run in --out, with its settings")
    add(
        "--preset",
        choices=PRESETS,
        help="start from the paper's settings; other flags override them",
    )
    cli.add_game_flags(parser, cli.TABLE_FLAGS + cli.LEARNING_FLAGS)

    number = {"type": cli.whole_number, "metavar": "N"}
    readers: dict[Any, dict[str, Any]] = {
        bool: {"action": argparse.BooleanOptionalAction},
        int: number,
        float: {"type": float, "metavar": "X"},
        str: {"metavar": "NAME"},
        tuple[int, ...]: {"nargs": "+", **number},
        tuple[str, ...]: {"nargs": "*", "metavar": "AGENT"},
    }
    training = parser.add_argument_group("training")
    for field in SETTINGS:
        default = field.default
        if isinstance(default, tuple):
            default = " ".join(map(str, default)) or "none"
        about = f"{field.metadata['help']} (default: {default})"
        training.add_argument(cli.flag(field.name), help=about, **readers[field.type])
    return parser


def _given(options: argparse.Namespace) -> dict[str, Any]:
    """The settings that the preset and the flags give."""
    preset = PRESETS.get(options.preset, {})
    flags = {field.name: getattr(options, field.name) for field in SETTINGS}
    given = preset | {name: value for name, value in flags.items() if value is not None}
    return given | {"game": preset.get("game", {}) | cli.game_options(options)}


def _resumed(checkpoint: Checkpoint, given: dict[str, Any]) -> Config:
    saved = checkpoint.config
    game = pg.make(**saved.game | given["game"]).settings
    settings: dict[str, Any] = dataclasses.asdict(saved) | given | {"game": game}
    config = Config(**settings)
    before, after = (dataclasses.asdict(c) | c.game for c in (saved, config))
    for name in before:
        if name not in (*_MAY_CHANGE, "game") and before[name] != after[name]:
            values = (
                "" if isinstance(before[name], dict) else f" from {before[name]} to {after[name]}"
            )
            raise ValueError(f"--resume cannot change {cli.flag(name)}{values}")
    return config


def _train(options: argparse.Namespace) -> int:
    folder = RunFolder(options.out or Path("runs", time.strftime("ppo-%Y%m%d-%H%M%S")))
    if options.resume:
        if not options.out:
            raise ValueError("--resume needs --out, the folder of the run")
        if not folder.checkpoint.is_file():
            raise ValueError(f"{folder.path} holds no checkpoint to resume from")
        with folder.locked():
            checkpoint = folder.read_checkpoint()
            config = _resumed(checkpoint, _given(options))
            return _run(
                Trainer(config, folder.kept_opponents(config.opponents)), folder, checkpoint
            )

    folder.check_unused()
    trainer = Trainer(Config(**_given(options)))  # bad settings leave no folder behind
    with folder.locked():
        folder.check_unused()
        folder.keep_opponents(trainer.config.opponents)
        return _run(trainer, folder, None)


def _run(trainer: Trainer, folder: RunFolder, checkpoint: Checkpoint | None) -> int:
    env, devices, path = trainer.env, trainer.devices, shlex.quote(str(folder.path))
    path = f"./{path}" if path in BUILT_IN else path
    print(
        f"Training on {trainer.config.num_envs:,} games of {env.settings['rules']} on "
        f"{env.board_name}, on {len(devices)} x {devices[0].device_kind}, into {path}\n"
        "Compiling, which takes about half a minute...",
        flush=True,
    )
    if not Run(trainer, folder).train(checkpoint):
        print(f"Stopped and saved. To go on:\n  {_python()} -m agents.ppo --out {path} --resume")
        return 130
    others = " random" * (env.num_players - 1)
    print(f"Saved the policy and {folder.plot}. To evaluate it:")
    print(f"  {_python()} -m agents.evaluate {path}{others}")
    return 0


def _python() -> str:
    """The interpreter as it was typed, since `make train` activates no environment."""
    return shlex.quote(sys.orig_argv[0])


if __name__ == "__main__":
    use_all_cores()
    sys.exit(main())
