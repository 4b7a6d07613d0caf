"""`python -m agents.evaluate`: plays a line-up of agents, and reports their win rates."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

import jax

import powergrid_jax as pg
from powergrid_jax.core.files import as_path

from .arena.intervals import CONFIDENCE, wilson
from .arena.match import Results, load_lineup, play_lineup
from .arena.series import progress_bar, showing
from .core import cli
from .core.compiling import start_quickly
from .loading import BUILT_IN, POLICY_OPTIONS
from .powergrid import saving
from .powergrid.choosing import game_for_seats

MAX_GAMES = 10_000_000
SAVED_GAMES = 10


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m agents.evaluate",
        description="Plays whole games between agents, with seats rotated. The game is the one "
        "that the first policy was trained on, unless flags say otherwise.",
    )
    add = parser.add_argument
    add("agents", nargs="*", metavar="AGENT", help="one for each seat: a name or a run's folder")
    add("--list", action="store_true", help="describe all agents and their options")
    add("--games", type=cli.whole_number, default=1000, metavar="N", help="(default: 1000)")
    add("--seed", type=cli.whole_number, default=0, metavar="N", help="(default: 0)")
    add("--json", action="store_true", help="print the results as JSON")
    add("--save", type=as_path, metavar="FOLDER", help="save the first games there, for the viewer")
    add(
        "--save-games",
        type=cli.whole_number,
        metavar="N",
        help=f"how many (default: {SAVED_GAMES})",
    )
    cli.add_game_flags(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.list:
        return cli.run(_list_agents)
    if not options.agents:
        parser.error("name an agent for each seat; --list describes them")
    return cli.run(lambda: _evaluate(options))


def _list_agents() -> int:
    kinds = {name: (agent.about, agent.options) for name, agent in BUILT_IN.items()}
    kinds["RUN"] = "a run's folder or a policy file; plays its most likely action", POLICY_OPTIONS
    lines = []
    for name, (about, options) in kinds.items():
        lines.append(f"{name:10} {about}")
        if options:
            defaults = ",".join(f"{key}={str(value).lower()}" for key, value in options.items())
            lines.append(f"{'':10} options, with their defaults: {name}:{defaults}")
    sys.stdout.write("\n".join([*lines, ""]))  # in one piece, so that `| head` breaks no pipe
    return 0


def _evaluate(options: argparse.Namespace) -> int:
    cli.check_range("games", options.games, 1, MAX_GAMES)
    cli.check_range("seed", options.seed, 0, cli.MAX_SEED)
    env = game_for_seats(options.agents, cli.game_options(options))
    lineup = load_lineup(options.agents, env)
    files = _files_to_save(options)
    with progress_bar(options.games, "game") as bar, cli.on_stop():
        key = jax.random.key(options.seed)
        results, kept = play_lineup(
            env, lineup, options.games, key, showing(bar), len(files), partly=True
        )
    report = _report(env, options.agents, options.seed, results)
    print(json.dumps(report, indent=2) if options.json else _table(report), flush=True)
    if files:
        saving.save_games(files[: len(kept)], env, options.agents, lineup, kept)
        first = shlex.quote(str(files[0]))
        print(f"To watch the first game: python -m powergrid_jax view {first}", file=sys.stderr)
    if report["games"] < options.games:
        raise KeyboardInterrupt
    return 0


def _files_to_save(options: argparse.Namespace) -> list[Path]:
    if options.save is None:
        if options.save_games is not None:
            raise ValueError("--save-games needs --save FOLDER")
        return []
    count = SAVED_GAMES if options.save_games is None else options.save_games
    cli.check_range("save_games", count, 1, saving.MAX_SAVED_GAMES)
    return saving.game_files(options.save, min(count, options.games))


def _report(env: pg.Env, agents: list[str], seed: int, results: Results) -> dict[str, Any]:
    games = len(results.rounds)
    totals = [float(results.wins_of(place).sum()) for place in range(len(agents))]
    rows = [
        {"agent": name, "wins": wins, "win_rate": wins / games, "interval": wilson(wins, games)}
        for name, wins in zip(agents, totals, strict=True)
    ]
    return {
        "game": {key: env.settings[key] for key in cli.TABLE_FLAGS} | {"board": env.board_name},
        "seed": seed,
        "games": games,
        "truncated": int(results.truncated.sum()),
        "mean_rounds": float(results.rounds.mean()),
        "confidence": CONFIDENCE,
        "agents": rows,
    }


def _table(report: dict[str, Any]) -> str:
    game = report["game"]
    width = max(len("agent"), *(len(row["agent"]) for row in report["agents"]))
    lines = [
        f"{report['games']:,} games of {game['rules']} on {game['board']}, seats rotated: "
        f"{report['mean_rounds']:.1f} rounds on average, {report['truncated']} truncated",
        f"{'agent':{width}}  win rate  {CONFIDENCE:.0%} interval",
    ]
    for row in report["agents"]:
        low, high = row["interval"]
        lines.append(f"{row['agent']:{width}}  {row['win_rate']:8.1%}  {low:.1%} to {high:.1%}")
    return "\n".join(lines)


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
