"""Seeded games with restarts, which every device must play alike. Run, it writes them to a file."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

import powergrid_jax as pg

Arrays = Mapping[str, np.ndarray]


def play(game: dict[str, Any], games: int, moves: int) -> dict[str, np.ndarray]:
    """`moves.*` are [moves, games, ...], and `last.*` are of the states that they lead to."""
    env = pg.make(**game)
    batches = pg.BatchEnv(env, games)

    def act(key: jax.Array, state: pg.State) -> tuple[jax.Array, jax.Array]:
        return env.random_action(key, state), state.money

    @jax.jit
    def rollout(key: jax.Array) -> dict[str, Any]:
        deal_key, move_key = jax.random.split(key)
        batch, records = batches.rollout(move_key, batches.init(deal_key), act, moves)
        records["money"], states = records.pop("extra"), batch.states
        observations = jax.vmap(env.observe)(states, states.current_player)
        return {"moves": records, "last": {"state": states, "observation": observations}}

    return {
        jax.tree_util.keystr(path, simple=True, separator="."): np.asarray(leaf)
        for path, leaf in jax.tree.leaves_with_path(rollout(jax.random.key(0)))
    }


def compare(ours: Arrays, cpus: Arrays) -> dict[str, Any]:
    """Whole numbers must be equal. Rewards and observations may differ by rounding."""
    different, first_moves = [], []
    for name, array in ours.items():
        tolerance = 1e-5 if array.dtype.kind == "f" else 0
        differs = ~np.isclose(array, cpus[name], rtol=0, atol=tolerance)
        if differs.any():
            different.append(name)
            if name.startswith("moves."):
                first_moves.append(int(np.nonzero(differs)[0][0]))
    return {
        "moves": ours["moves.action"].size,
        "restarts": int((ours["moves.terminated"] | ours["moves.truncated"]).sum()),
        "different": different,
        "first_different_move": min(first_moves, default=None),
    }


if __name__ == "__main__":
    np.savez(sys.argv[1], allow_pickle=False, **play(**json.loads(sys.argv[2])))
