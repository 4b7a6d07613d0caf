"""Saves the games of a match for the viewer, with what any policies thought of their moves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from powergrid_jax._xla.programs import jitted
from powergrid_jax.core.agent import BaseAgent
from powergrid_jax.core.chance import key_from_seed
from powergrid_jax.core.game import AnyState
from powergrid_jax.core.seating import Seating

from ..core.spec import GameSpec
from .match import Played
from .names import player_name

MAX_SAVED_GAMES = 1000

Opinion = tuple[Any, Any]  # a probability for each action, and a value for each seat


def file_name(number: int, count: int) -> str:
    return f"game-{number:0{len(str(count - 1))}}.json"


def game_files(spec: GameSpec, folder: Path, count: int) -> list[Path]:
    """Makes the folder and names new files in it. Call it first, so that no match is in vain."""
    _ = spec.save_game  # which a game may lack
    files = [folder / file_name(number, count) for number in range(count)]
    if taken := [file for file in files if file.exists()]:
        raise ValueError(f"{taken[0]} exists already; choose another folder")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    return files


def save_games(
    files: Sequence[Path],
    spec: GameSpec,
    agents: Seating,
    games: Sequence[Played],
    overwrite: bool = False,
) -> None:
    """`games` are those that a match kept, of these agents."""
    for file, game in zip(files, games, strict=True):
        state, judgements = game.first_state, {}
        seated = [agents.agents[agent] for agent in game.seating]
        memories = [agent.initial_memory() for agent in seated]
        for index, action in enumerate(game.actions):
            seat = int(state.current_player)
            if judgement := judge(seated[seat], state, memories[seat]):
                judgements[index] = judgement
                memories[seat] = remember(seated[seat], state, memories[seat])
            state = spec.game.step(state, action)
        players = [player_name(agents.names[agent]) for agent in game.seating]
        spec.save_game(
            file, spec.game, game.first_state, game.actions,
            players=players, judgements=judgements, overwrite=overwrite,
        )  # fmt: skip


def judge(agent: BaseAgent, state: AnyState, memory: Any) -> Opinion | None:
    """What a trained policy thinks here. None for other agents, and for a forced move."""
    if not agent.traits.judges or state.legal_action_mask.sum() == 1:
        return None
    return jax.device_get(jitted(type(agent).judge, agent)(state, memory))


def remember(agent: BaseAgent, state: AnyState, memory: Any) -> Any:
    """The mover's memory after a decision. It does not depend on what was chosen."""
    return agent.step(key_from_seed(0), state, memory)[1] if agent.traits.remembers else None
