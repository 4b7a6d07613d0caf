"""`powergrid advise`: the best moves in a position, and their chances of winning."""

import argparse
import itertools
import json
import shlex
import sys
from typing import Any

import powergrid_jax as pg
from powergrid_jax._io.entries import Entry
from powergrid_jax._io.files import as_path

from ..advising import advise
from ..core import cli
from ..core.compiling import start_quickly
from ..search.advice import Advice


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="powergrid advise",
        description="Shows the best moves in a position, the chance of winning after each, and in "
        "a sale the highest bid that is worth making.",
    )
    add, count = parser.add_argument, cli.whole_number
    about = "a table as you type it, in TOML or JSON (see docs/advice.md), or a saved game"
    add("file", type=as_path, help=about)
    add("--move", type=count, metavar="N", help="of a saved game: the position after N moves")
    add("--policy", default="champion", metavar="AGENT", help="who plays the moves out")
    add("--also", nargs="+", default=(), metavar="ACTION", help="more moves to try, by name")
    add("--playouts", type=count, metavar="N", help="(default: about four seconds' worth)")
    add("--seed", type=count, default=0, metavar="N", help="(default: 0)")
    add("--json", action="store_true", help="print the advice as JSON")
    add("--save", type=as_path, metavar="FILE", help="also write the position as a saved game")
    options = parser.parse_args(arguments)
    return cli.run(lambda: _advise(options))


def _advise(options: argparse.Namespace) -> int:
    if options.save:
        cli.check_new_file(options.save, "--save")
    game = pg.load_game(options.file)
    env, last = game.env, len(game.actions)
    move = last if options.move is None else Entry(options.move, "--move").integer(0, last)
    state = next(itertools.islice(game.states(), move, None))
    if not options.json:  # so that the reader can check what was understood
        seat = int(state.current_player)
        cli.say(f"{env.render(state, 'text', seat=seat, players=game.players)}\n")
    cli.say("Playing the moves out. The first time, compiling takes a while...", sys.stderr)
    how = {"moves": options.also, "playouts": options.playouts, "seed": options.seed}
    advice = advise(env, state, options.policy, **how)
    cli.say(json.dumps(_as_json(env, advice), indent=2) if options.json else str(advice))
    if options.save:
        first = next(game.states())
        pg.save_game(options.save, env, first, game.actions[:move], players=game.players)
        cli.say(f"To play on: powergrid play --resume {shlex.quote(str(options.save))}", sys.stderr)
    return 0


def _as_json(env: Any, advice: Advice) -> dict[str, Any]:
    rows = zip(env.action_names, advice.win_chance.tolist(), advice.error.tolist(), strict=True)
    tried = [{"action": name, "win_chance": p, "error": e} for name, p, e in rows if p >= 0]
    return {
        "best": env.action_names[advice.best],
        "bid_limit": advice.bid_limit,
        "moves": sorted(tried, key=lambda row: -row["win_chance"]),
        "bid_chances": advice.bid_chances,
        "playouts": advice.playouts,
    }


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
