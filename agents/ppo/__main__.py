"""`python -m agents.ppo`: the trainer's command line."""

import argparse
import contextlib
import dataclasses
import functools
import shlex
import sys
import time
from pathlib import Path
from typing import Any

import powergrid_jax as pg
from powergrid_jax.core.files import as_path

from ..core import cli, folders
from ..core.compiling import start_quickly
from ..loading import BUILT_IN, read_policy
from ..networks import describe
from . import cluster, tensorboard
from .config import PRESETS, SETTINGS, Config
from .devices import use_all_cores
from .folder import Checkpoint, RunFolder
from .run import Run
from .trainer import Trainer

# These may change on --resume. Only the first two affect the weights.
_MAY_CHANGE = (
    *("learning_rate", "total_steps"),
    *("checkpoint_every", "evaluations", "eval_games", "tensorboard"),
)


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
        tuple[int, ...]: {"nargs": "*", **number},
        tuple[str, ...]: {"nargs": "*", "metavar": "AGENT"},
    }
    training = parser.add_argument_group("training")
    for field in SETTINGS:
        default = field.default
        if isinstance(default, tuple):
            default = " ".join(map(str, default))
        about = field.metadata["help"] + f" (default: {default})" * (default != "")
        training.add_argument(cli.flag(field.name), help=about, **readers[field.type])
    cluster.add_flags(parser)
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


def _new_run(given: dict[str, Any]) -> tuple[Config, Any]:
    """The settings, and any parameters to start from, which also decide the network."""
    if given["game"].keys() & {"alpha", "beta"} and given["game"].get("reward") != "paper":
        raise ValueError("--alpha and --beta need --reward paper")
    if not given.get("init_from"):
        return Config(**given), None
    policy = read_policy(given["init_from"], pg.make(**given["game"]))
    shape = describe(policy.network)
    shape["network"] = shape.pop("kind")
    for name, value in shape.items():
        if given.get(name) not in (None, value, list(value) if name == "hidden" else value):
            raise ValueError(f"--init-from has {cli.flag(name)} {value}, which cannot change")
    if shape["network"] == "flat":  # the weights of the other fit any rules and board
        given["game"].setdefault("observation", policy.env.settings["observation"])
        env = pg.make(**given["game"])
        policy.check_fit(env)
        if env.observation_names != policy.env.observation_names:
            raise ValueError("--init-from learned from another --observation")
    return Config(**given | shape), policy.params


def _train(options: argparse.Namespace) -> int:
    if options.resume and not options.out:
        raise ValueError("--resume needs --out, the folder of the run")
    cluster.join(options)
    folder = RunFolder(options.out or Path("runs", time.strftime("ppo-%Y%m%d-%H%M%S")))
    lock = folders.locked(folder.path) if cluster.is_first() else contextlib.nullcontext()
    checkpoint = params = None
    with contextlib.ExitStack() as stack:
        with cluster.together():
            if options.resume:
                if not folder.checkpoint.is_file():
                    raise ValueError(f"{folder.path} holds no checkpoint to resume from")
                stack.enter_context(lock)
                checkpoint = folder.read_checkpoint()
                config = _resumed(checkpoint, _given(options))
                trainer = Trainer(
                    config, functools.partial(folders.kept_agent, folder.path, config.agents)
                )
                tensorboard.check_installed(config)
            else:
                folder.check_unused()
                config, params = _new_run(_given(options))
                trainer = Trainer(config)
                tensorboard.check_installed(config)
                stack.enter_context(lock)  # only now, so that bad settings leave no folder behind
                folder.check_unused()
                if cluster.is_first():
                    folders.keep_agents(folder.path, config.agents)
        return _run(trainer, folder, checkpoint, params)


def _run(trainer: Trainer, folder: RunFolder, checkpoint: Checkpoint | None, params: Any) -> int:
    env, devices, path = trainer.env, trainer.devices, shlex.quote(str(folder.path))
    path = f"./{path}" if path in BUILT_IN else path
    print(
        f"Training on {sum(trainer.plan.games.values()):,} games of {env.settings['rules']} on "
        f"{env.board_name}, on {len(devices)} x {devices[0].device_kind}, into {path}\n"
        "Compiling, which takes up to a minute the first time...",
        flush=True,
    )
    if not Run(trainer, folder).train(checkpoint, params):
        print(f"Stopped and saved. To go on:\n  {_python()} -m agents.ppo --out {path} --resume")
        return 130
    others = " expert" * (env.num_players - 1)
    print(f"Saved the policy and {folder.plot}. To evaluate it:")
    print(f"  {_python()} -m agents.evaluate {path}{others}")
    return 0


def _python() -> str:
    """The interpreter as it was typed, since `make train` activates no environment."""
    return shlex.quote(sys.orig_argv[0])


if __name__ == "__main__":
    use_all_cores()
    start_quickly()
    sys.exit(main())
