"""`agents.match` and `agents.round_robin`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from powergrid_jax._io.entries import shown
from powergrid_jax._io.files import as_path
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import Game

from .arena import saving
from .arena.match import NO_LIMIT, play_lineup
from .arena.names import labels
from .arena.round_robin import Ranking, RoundRobin
from .arena.series import showing
from .arena.summary import MatchResult, summarise
from .core import cli
from .core.progress import Interrupted, progress_bar
from .games import spec_for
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
    max_moves: int | None = None,
    progress: bool = True,
) -> MatchResult:
    """Plays whole games, with an agent for each seat. The line-up moves one seat on in each.

    The first `save_games` go to the folder `save`, if there is one, for the viewer. After a batch
    of 1,024 games, Ctrl-C raises `Interrupted`, with the finished batches as its `result`.
    A game is truncated after `max_moves`, which for a user's game is 10,000 unless given.
    """
    spec, games = spec_for(env), cli.checked_count("games", games, 1, MAX_GAMES)
    key = key_from_seed(cli.checked_count("seed", seed, 0, cli.MAX_SEED))
    if not isinstance(lineup, list | tuple) or len(lineup) != spec.wrapper.num_players:
        raise ValueError(
            f"the line-up must be a list of {spec.wrapper.num_players} agents, one for each seat, "
            f"not {shown(lineup)}"
        )
    max_moves = _checked_moves(max_moves)
    agents, files = seat(spec, lineup), list[Path]()
    if save is not None:
        count = cli.checked_count("save_games", save_games, 1, saving.MAX_SAVED_GAMES)
        files = saving.game_files(spec, as_path(save), min(count, games))

    with progress_bar(games, "game", disable=not progress) as bar:
        try:
            results, kept = play_lineup(
                spec, agents, games, key, showing(bar), len(files), max_moves
            )
        except Interrupted as stopped:
            results, kept = stopped.result
    saving.save_games(files[: len(kept)], spec, agents, kept)
    result = summarise(spec, agents, results)
    if result.games < games:
        raise Interrupted(result)
    return result


def round_robin(
    env: Game,
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    games: int = 200,
    seed: int = 0,
    *,
    max_moves: int | None = None,
    progress: bool = True,
) -> Ranking:
    """Each entrant, alone, plays `games` games against a table of each other one."""
    return plan_round_robin(env, entrants, games, seed, max_moves).play(progress=progress)


def plan_round_robin(
    env: Game,
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    games: int,
    seed: int,
    max_moves: int | None = None,
) -> RoundRobin:
    """Checks all, and plays nothing yet."""
    if isinstance(entrants, list | tuple):
        entrants = dict(zip(labels(list(map(label, entrants))), entrants, strict=True))
    if not isinstance(entrants, Mapping):
        raise ValueError(f"the entrants must be agents by name, or a list, not {shown(entrants)}")
    spec = spec_for(env)
    agents = seat(spec, list(entrants.values()), list(map(str, entrants)))
    return RoundRobin(spec, agents, games, seed, _checked_moves(max_moves))


def _checked_moves(max_moves: int | None) -> int | None:
    return None if max_moves is None else cli.checked_count("max_moves", max_moves, 1, NO_LIMIT)
