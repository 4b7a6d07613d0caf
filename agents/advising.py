"""`agents.advise`."""

from collections.abc import Iterable
from typing import Any

from powergrid_jax._io.entries import Entry, shown
from powergrid_jax.core.agent import check_one_game
from powergrid_jax.core.game import AnyState, Game
from powergrid_jax.core.replay import action_name

from .core import cli
from .core.spec import GameSpec
from .games import spec_for
from .loading import AgentLike, label, load_with
from .search.advice import MAX_PLAYOUTS, Advice, Adviser


def advise(
    env: Game,
    state: AnyState,
    policy: AgentLike = "champion",
    *,
    moves: Iterable[int | str] = (),
    playouts: int | None = None,
    seed: int = 0,
) -> Advice:
    """Gives the player to move their chance of winning after each of the likeliest moves.

    It plays each move out to the end many times, with `policy` sampling its moves in every seat,
    and with a fresh draw of all that the mover cannot see.

    Args:
        env: any game.
        state: a position of it, in which somebody has to move.
        policy: a trained policy. A game of your own has no champion, and so needs one.
        moves: legal actions, by name or index, to try beside the policy's likeliest six.
        playouts: how many in all. By default as many as one core plays in about four seconds.
        seed: of the playouts.
    """
    spec = spec_for(env)
    count = 0 if playouts is None else cli.checked_count("playouts", playouts, 1, MAX_PLAYOUTS)
    if not hasattr(state, "legal_action_mask"):
        raise ValueError(f"`state` must be a state of the game, not {shown(state)}")
    check_one_game(state)
    also = [_legal_action(spec, state, move) for move in moves]
    return adviser_for(spec, policy, seed).advise(state, count, also)


def adviser_for(spec: GameSpec, policy: AgentLike, seed: int = 0) -> Adviser:
    agent: Any = load_with(spec, policy)
    if not agent.traits.judges:
        raise ValueError(f"advice needs a trained policy, and {label(policy)} is none")
    return Adviser(agent, cli.checked_count("seed", seed, 0, cli.MAX_SEED))


def _legal_action(spec: GameSpec, state: AnyState, move: int | str) -> int:
    names = spec.wrapper.action_names
    legal = [
        name
        for name, is_legal in zip(names, state.legal_action_mask.tolist(), strict=True)
        if is_legal
    ]
    return names.index(
        Entry(action_name(move, names, "`moves`"), "`moves`").choice("legal move", legal)
    )
