"""Saves the games of a match for the viewer, with what any policies thought of their moves."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax

import powergrid_jax as pg

from ..arena.match import Played
from ..arena.names import player_name
from ..loading import Agent

MAX_SAVED_GAMES = 1000

Opinion = tuple[Any, Any]  # a probability for each action, and a value for each seat


def game_files(folder: Path, count: int, prefix: str = "game") -> list[Path]:
    """Makes the folder and names new files in it. Call it first, so that no match is in vain."""
    files = [folder / f"{prefix}-{number:0{len(str(count - 1))}}.json" for number in range(count)]
    if taken := [file for file in files if file.exists()]:
        raise ValueError(f"{taken[0]} exists already; choose another folder")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    return files


def save_games(
    files: Sequence[Path],
    env: pg.Env,
    names: Sequence[str],
    lineup: Sequence[Agent],
    games: Sequence[Played],
    overwrite: bool = False,
) -> None:
    """`games` are those that a match kept, of these agents under these names."""
    for file, game in zip(files, games, strict=True):
        state, judgements = game.first_state, {}
        for index, action in enumerate(game.actions):
            if judgement := judge(lineup[game.seating[state.current_player]], state):
                judgements[index] = judgement
            state = env.step(state, action)
        players = [player_name(names[agent]) for agent in game.seating]
        pg.save_game(
            file, env, game.first_state, game.actions,
            players=players, judgements=judgements, overwrite=overwrite,
        )  # fmt: skip


def judge(agent: Agent, state: pg.State) -> Opinion | None:
    """What a trained policy thinks here. None for other agents, and for a forced move."""
    if not hasattr(agent, "judge") or state.num_legal_actions == 1:
        return None
    return jax.device_get(_compiled(agent.judge)(state))


@functools.lru_cache(maxsize=16)
def _compiled(function: Callable[[pg.State], Opinion]) -> Callable[[pg.State], Opinion]:
    return jax.jit(function)
