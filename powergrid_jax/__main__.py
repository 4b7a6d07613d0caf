"""`python -m powergrid_jax replay FILE`."""

import argparse
import sys
from pathlib import Path

from powergrid_jax.entries import Entry, listing
from powergrid_jax.records import SavedGame, check_game, read_games


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m powergrid_jax")
    commands = parser.add_subparsers(dest="command", required=True)
    about = "Check saved games move by move, and name the first bad move of each."
    replay = commands.add_parser("replay", help=about, description=about)
    replay.add_argument(
        "file", type=Path, help="a saved game, or JSON Lines of games; may be gzipped"
    )
    replay.add_argument(
        "--game", type=int, metavar="N", help="check only this game, counting from 0"
    )
    options = parser.parse_args(arguments)
    try:
        return _replay(options.file, options.game)
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def _replay(path: Path, only: int | None) -> int:
    games = read_games(path)
    if only is not None:
        games = [games[Entry(only, "--game").integer(0, len(games) - 1)]]
    bad = 0
    for game in games:
        try:
            print(f"{game.source}: {_describe(check_game(game))}", flush=True)
        except ValueError as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            bad += 1
    if len(games) > 1:
        print(f"{len(games) - bad} of {len(games)} games replay exactly")
    return 1 if bad else 0


def _describe(game: SavedGame) -> str:
    env, state = game.env, game.last_state
    if state.terminated:
        outcome = f"won by seat {listing(env.winners(state))} in round {state.round}"
    else:
        outcome = "truncated" if state.truncated else f"unfinished in round {state.round}"
    played = f"{env.settings['rules']} on {env.board_name}, {env.num_players} players"
    return f"ok: {played}, {len(game.actions)} moves, {outcome}"


if __name__ == "__main__":
    sys.exit(main())
