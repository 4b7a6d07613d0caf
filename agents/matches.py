"""`agents.match`, `agents.compare` and `agents.round_robin`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from powergrid_jax._io.entries import shown
from powergrid_jax._io.files import as_path
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import Game, Start
from powergrid_jax.games import replay_of

from .arena import saving
from .arena.comparison import Comparison, paired_interval
from .arena.match import NO_LIMIT, Played, play_lineup
from .arena.names import labels, player_name
from .arena.round_robin import Ranking, RoundRobin
from .arena.schedule import Results
from .arena.series import showing
from .arena.summary import MatchResult, away_notes, summarise
from .core import cli
from .core.progress import Interrupted, progress_bar
from .games import spec_for
from .loading import AgentLike, label, seat

MAX_GAMES = 10_000_000
SAVED_GAMES = 10


class MatchSetup:
    """The checked arguments of a match."""

    def __init__(
        self,
        env: Game,
        lineup: Sequence[AgentLike],
        games: int,
        seed: int,
        start: Start | None,
        max_moves: int | None,
    ) -> None:
        spec, self.games = spec_for(env), cli.checked_count("games", games, 1, MAX_GAMES)
        self.key = key_from_seed(cli.checked_count("seed", seed, 0, cli.MAX_SEED))
        if not isinstance(lineup, list | tuple) or len(lineup) != spec.wrapper.num_players:
            raise ValueError(
                f"the line-up must be a list of {spec.wrapper.num_players} agents, one for each "
                f"seat, not {shown(lineup)}"
            )
        self.max_moves, self.agents = _checked_moves(max_moves), seat(spec, lineup)
        self.spec = spec.starting_with(start)

    def play(self, progress: bool, keep: int = 0) -> tuple[Results, list[Played]]:
        with progress_bar(self.games, "game", disable=not progress) as bar:
            how = self.games, self.key, showing(bar), keep, self.max_moves
            return play_lineup(self.spec, self.agents, *how)


def match(
    env: Game,
    lineup: Sequence[AgentLike],
    games: int = 1000,
    seed: int = 0,
    *,
    start: Start | None = None,
    save: str | os.PathLike[str] | None = None,
    save_games: int = SAVED_GAMES,
    max_moves: int | None = None,
    progress: bool = True,
) -> MatchResult:
    """Plays games with an agent for each seat. The line-up moves one seat on in each game.

    Args:
        env: any game.
        lineup: an agent for each seat, in any form that `load` takes.
        games: how many.
        seed: of the deals, and of the agents' draws.
        start: from a key to a first state, such as a position. By default `env.init`.
        save: a folder for the first `save_games` games, which the viewer opens.
        max_moves: a game is truncated after so many. By default there is no limit in a built-in
            game, and one of 10,000 in a game of your own or with `start`.
        progress: whether to show a bar.

    After a batch of 1,024 games, Ctrl-C raises `Interrupted`, with the finished batches.
    """
    setup, files = MatchSetup(env, lineup, games, seed, start, max_moves), list[Path]()
    spec, agents = setup.spec, setup.agents
    if save is not None:
        count = cli.checked_count("save_games", save_games, 1, saving.MAX_SAVED_GAMES)
        if start and spec.game_name:  # which refuses a state that no file can start from
            replay_of(spec.game_name).first_state(env, start(setup.key))
        files = saving.game_files(spec, as_path(save), min(count, setup.games))
    try:
        results, kept = setup.play(progress, len(files))
    except Interrupted as stopped:
        results, kept = stopped.result
    saving.save_games(files[: len(kept)], spec, agents, kept)
    result = summarise(spec, agents, results)
    if result.games < setup.games:
        raise Interrupted(result)
    return result


def compare(
    env: Game,
    first: AgentLike,
    second: AgentLike,
    against: AgentLike | Sequence[AgentLike] | None = None,
    games: int = 2000,
    seed: int = 0,
    *,
    start: Start | None = None,
    max_moves: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Tells which of two agents wins more against the same rivals, with an interval for the gap.

    Each plays the same `games` deals, from the same seats, and the rivals have the same luck.

    Args:
        against: one agent for all other seats, or one for each. By default `expert` in Power
            Grid, `base` in Ticket to Ride, and `random` in a game of your own.

    The other arguments are as in `match`.
    """
    spec = spec_for(env)
    others, rival = spec.wrapper.num_players - 1, against or f"{spec.usual_rival}:"
    rivals: list[Any] = list(rival) if isinstance(rival, list | tuple) else [rival] * others
    if len(rivals) != others:
        raise ValueError(f"`against` must be one agent or a list of {others}, not {shown(against)}")
    both = [
        MatchSetup(env, [own, *rivals], games, seed, start, max_moves) for own in (first, second)
    ]
    try:
        a, b = (setup.play(progress)[0] for setup in both)
    except Interrupted:  # half a comparison says nothing
        raise KeyboardInterrupt from None
    rates = float(a.wins_of(0).mean()), float(b.wins_of(0).mean())
    one, other = labels([setup.agents.names[0] for setup in both])
    return Comparison(
        names=(one, other),
        against=[player_name(name).removesuffix(":") for name in both[0].agents.names[1:]],
        games=both[0].games,
        win_rates=rates,
        difference=rates[0] - rates[1],
        interval=paired_interval(a, b),
        notes=list(dict.fromkeys(note for setup in both for note in away_notes(setup.agents))),
    )


def round_robin(
    env: Game,
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    games: int = 200,
    seed: int = 0,
    *,
    start: Start | None = None,
    max_moves: int | None = None,
    progress: bool = True,
) -> Ranking:
    """Rates agents: each, alone, plays `games` games against a table of each other one.

    Args:
        entrants: a dict of agents by name, or a list.

    The other arguments are as in `match`. It keeps nothing on disk, unlike the command.
    """
    return plan_round_robin(env, entrants, games, seed, max_moves, start).play(progress=progress)


def plan_round_robin(
    env: Game,
    entrants: Mapping[str, AgentLike] | Sequence[AgentLike],
    games: int,
    seed: int,
    max_moves: int | None = None,
    start: Start | None = None,
) -> RoundRobin:
    """Checks all, and plays nothing yet."""
    if isinstance(entrants, list | tuple):
        entrants = dict(zip(labels(list(map(label, entrants))), entrants, strict=True))
    if not isinstance(entrants, Mapping):
        raise ValueError(f"the entrants must be agents by name, or a list, not {shown(entrants)}")
    spec = spec_for(env)
    agents = seat(spec, list(entrants.values()), list(map(str, entrants)))
    return RoundRobin(spec.starting_with(start), agents, games, seed, _checked_moves(max_moves))


def _checked_moves(max_moves: int | None) -> int | None:
    return None if max_moves is None else cli.checked_count("max_moves", max_moves, 1, NO_LIMIT)
