"""`agents.match` and `agents.round_robin`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax

from powergrid_jax.core.entries import shown
from powergrid_jax.core.files import as_path
from powergrid_jax.core.game import Game

from .arena import saving
from .arena.match import play_lineup
from .arena.names import labels
from .arena.round_robin import Ranking, RoundRobin
from .arena.series import showing
from .arena.summary import MatchResult, summarise
from .core import cli
from .core.progress import Interrupted, progress_bar
from .games import kit_for
from .loading import AgentLike, label, seat

MAX_GAMES = 10_000_000
SAVED_GAMES = 10


def match(
    env: Game,
    lineup: Sequence[AgentLike],
    games: int = 1000,
    seed: int = 0,
    *,
    save: str | os.PathLike[str] | None = None,
    save_games: int = SAVED_GAMES,
    progress: bool = True,
) -> MatchResult:
    """Plays whole games, with an agent for each seat. The line-up moves one seat on in each.

    The first `save_games` go to the folder `save`, if there is one, for the viewer. After a batch
    of 1,024 games, Ctrl-C raises `Interrupted`, with the finished batches as its `result`.
    """
    kit, games = kit_for(env), cli.checked_count("games", games, 1, MAX_GAMES)
    key = jax.random.key(cli.checked_count("seed", seed, 0, cli.MAX_SEED))
    if not isinstance(lineup, list | tuple) or len(lineup) != kit.referee.num_players:
        raise ValueError(
            f"the line-up must be a list of {kit.referee.num_players} agents, one for each seat, "
            f"not {shown(lineup)}"
        )
    agents, files = seat(kit, lineup), list[Path]()
    if save is not None:
        count = cli.checked_count("save_games", save_games, 1, saving.MAX_SAVED_GAMES)
        files = saving.game_files(kit, as_path(save), min(count, games))

    with progress_bar(games, "game", disable=not progress) as bar:
        try:
            results, kept = play_lineup(kit, agents, games, key, showing(bar), len(files))
        except Interrupted as stopped:
            results, kept = stopped.result
    saving.save_games(files[: len(kept)], kit, agents, kept)
    result = summarise(kit, agents, results)
    if result.games < games:
        raise Interrupted(result)
    return result


def round_robin(
    env: Game,
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    games: int = 200,
    seed: int = 0,
    *,
    progress: bool = True,
) -> Ranking:
    """Each entrant, alone, plays `games` games against a table of each other one."""
    return plan_round_robin(env, entrants, games, seed).play(progress=progress)


def plan_round_robin(
    env: Game, entrants: Mapping[str, AgentLike] | Sequence[AgentLike], games: int, seed: int
) -> RoundRobin:
    """Checks all, and plays nothing yet."""
    if isinstance(entrants, list | tuple):
        entrants = dict(zip(labels(list(map(label, entrants))), entrants, strict=True))
    if not isinstance(entrants, Mapping):
        raise ValueError(f"the entrants must be agents by name, or a list, not {shown(entrants)}")
    kit = kit_for(env)
    return RoundRobin(
        kit, seat(kit, list(entrants.values()), list(map(str, entrants))), games, seed
    )
