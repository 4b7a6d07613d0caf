"""`python -m agents.analyze`: how agents play, and where they win."""

import argparse
import sys

from powergrid_jax.core.chance import key_from_seed

from . import flags
from .arena.names import labels
from .arena.report import Report, as_text, win_rate
from .arena.saving import MAX_SAVED_GAMES
from .arena.schedule import Schedule
from .arena.series import Series
from .arena.summary import away_notes
from .commands.choosing import folder_for, game_of
from .commands.folder import Folder, WithAgents, add_folder_flags
from .core import cli
from .core.compiling import start_quickly
from .core.settings import add_flags, setting
from .games import spec_for
from .loading import seat


class AnalysisSettings(WithAgents, frozen=True):
    games: int = setting(1000, "to play", 1, 100_000)
    save_games: int = setting(0, "to keep for the viewer", 0, MAX_SAVED_GAMES)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=cli.command("analyze"),
        description="Plays whole games with seats rotated, and reports each agent's fuels, plants, "
        "prices and cities, and its win rate by seat and by starting region. In Ticket to Ride, it "
        "reports moves, routes and tickets.",
    )
    about = "one for each seat. If there are fewer, the last takes the other seats"
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=about)
    add_folder_flags(parser)
    add_flags(parser, AnalysisSettings.flags())
    flags.add_flags_of_all_games(parser)
    options = parser.parse_intermixed_args(arguments)
    return cli.run(lambda: _analyze(folder_for("analyze", options, AnalysisSettings)))


def _analyze(folder: Folder) -> int:
    settings, named = folder.settings, folder.settings["agents"]
    if not named:
        raise ValueError(f"name an agent; {cli.command('evaluate')} --list describes them")
    players = settings.get("num_players")
    env = game_of(folder, len(named) if players is None and len(named) > 2 else players)
    if len(named) > env.num_players:
        raise ValueError(f"--num-players is {env.num_players}, but {len(named)} agents are named")
    sources = dict(zip(named, folder.agents, strict=True))
    spec, names = spec_for(env), labels(list(sources))
    agents = seat(spec, list(sources.values()), names)
    seated = named + named[-1:] * (env.num_players - len(named))
    lineup = [list(sources).index(name) for name in seated]
    schedule = Schedule.rotating(lineup, settings["games"])
    series = Series(folder.path, "game", spec, schedule, with_ledger=True)

    with folder.in_use():
        key = key_from_seed(settings["seed"])
        results = series.play(agents, key, range(settings["save_games"]))
        analysis = spec.analysis(results, series.read("ledger"), names)
        summary = (
            f"{settings['games']:,} games of {spec.describe()}, seats rotated: "
            f"{results.rounds.mean():.1f} rounds on average. {results.truncated.sum():,} hit the "
            "round limit, and count as won by nobody."
        )
        alone = len(names) == 1
        scope = "An agent's figures are for one seat in one game."
        if alone:
            scope += f" {names[0]} holds every seat, so it has no win rate of its own."
        summary = " ".join([summary, *away_notes(agents, names), scope])
        overview = [
            {"agent": name, "seats": lineup.count(agent)}
            | ({} if alone else win_rate(results.wins_of(agent), seats=lineup.count(agent)))
            | dict(analysis.overview(name))
            for agent, name in enumerate(names)
        ]
        report = Report("Strategy analysis")
        report.text(summary)
        report.table("agents", overview)
        analysis.add_sections(report)
        cli.say(f"{summary}\n{as_text(overview)}\nReport: {report.write(folder.path)}")
    return 0


if __name__ == "__main__":
    start_quickly()
    sys.exit(main())
