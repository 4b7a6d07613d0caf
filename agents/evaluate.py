"""`python -m agents.evaluate`: plays a line-up of agents, and reports their win rates."""

import argparse
import json
import shlex
import sys
from typing import Any

from powergrid_jax._io.files import as_path

from . import flags
from .arena.intervals import CONFIDENCE
from .arena.saving import file_name
from .arena.summary import MatchResult
from .commands.choosing import game_for_seats, name_of_game
from .core import cli
from .core.compiling import start_quickly
from .core.progress import Interrupted
from .games import spec_for, spec_named
from .loading import POLICY_OPTIONS, built_in
from .matches import SAVED_GAMES, match


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("evaluate"),
        description="Plays whole games between agents, with seats rotated. The game is the one "
        "that the first policy was trained on, unless flags say otherwise.",
    )
    add, count = parser.add_argument, cli.whole_number
    about = "one for each seat: a name, a run's folder or module:name"
    add("agents", nargs="*", metavar="AGENT", help=about)
    add("--list", action="store_true", help="describe all agents and their options")
    add("--games", type=count, default=1000, metavar="N", help="(default: 1000)")
    add("--seed", type=count, default=0, metavar="N", help="(default: 0)")
    add("--json", action="store_true", help="print the results as JSON")
    add("--save", type=as_path, metavar="FOLDER", help="save the first games there, for the viewer")
    add("--save-games", type=count, metavar="N", help=f"how many (default: {SAVED_GAMES})")
    flags.add_flags_of_all_games(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.list:
        return cli.run(lambda: _list_agents(name_of_game(options.game)))
    if not options.agents:
        parser.error("name an agent for each seat; --list describes them")
    return cli.run(lambda: _evaluate(options))


def _list_agents(game: str) -> int:
    known = built_in(spec_named(game))
    kinds = {name: (agent.about, agent.options) for name, agent in known.items()}
    kinds["RUN"] = "a run's folder or a policy file; plays its most likely action", POLICY_OPTIONS
    kinds["MODULE:NAME"] = "yours: a host agent, or a function from the game to an agent", {}
    lines = []
    for name, (about, options) in kinds.items():
        lines.append(f"{name:11} {about}")
        if options:
            defaults = ",".join(f"{key}={str(value).lower()}" for key, value in options.items())
            lines.append(f"{'':11} options, with their defaults: {name}:{defaults}")
    cli.say("\n".join(lines))
    return 0


def _evaluate(options: argparse.Namespace) -> int:
    if options.save is None and options.save_games is not None:
        raise ValueError("--save-games needs --save FOLDER")
    env = game_for_seats(options.agents, options)
    count = SAVED_GAMES if options.save_games is None else options.save_games
    try:
        with cli.on_stop():
            result = match(
                env,
                options.agents,
                options.games,
                options.seed,
                save=options.save,
                save_games=count,
            )
    except Interrupted as stopped:
        result = stopped.result
    report = _as_json(env, options.seed, result)
    cli.say(json.dumps(report, indent=2) if options.json else str(result))
    if options.save:
        first = shlex.quote(str(options.save / file_name(0, min(count, options.games))))
        cli.say(f"To watch the first game: python -m powergrid_jax view {first}", sys.stderr)
    if result.games < options.games:
        raise KeyboardInterrupt
    return 0


def _as_json(env: Any, seed: int, result: MatchResult) -> dict[str, Any]:
    name = spec_for(env).name
    game = {key: value for key, value in env.settings.items() if key in flags.table_flags(name)}
    columns = result.names, result.wins, result.win_rates, result.intervals, result.returns
    keys = "agent", "wins", "win_rate", "interval", "mean_return"
    return {
        "game_name": name,
        "game": game | {"board": env.board_name},
        "seed": seed,
        "games": result.games,
        "truncated": result.truncated,
        "mean_rounds": result.mean_rounds,
        "confidence": CONFIDENCE,
        "agents": [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)],
        "notes": result.notes,
    }


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
