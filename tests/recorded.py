"""The games recorded from two outside engines, and a checker that shares no code with `replay`."""

import functools
import gzip
import json
import os
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import powergrid_jax as pg
from powergrid_jax.power_grid import positions
from tests.helpers import one

CHUNK = 128  # moves in one compiled call
SHARED = Path(os.environ.get("POWERGRID_SHARED", Path(__file__).parents[2] / "shared"))
needs_records = pytest.mark.skipif(
    not ((SHARED / "games").is_dir() or os.environ.get("POWERGRID_NEEDS_RECORDS")),
    reason="the recorded games are absent; POWERGRID_SHARED names the folder that holds games/",
)


@functools.lru_cache(maxsize=1)
def games_in(name):
    with gzip.open(SHARED / "games" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def facts(name):
    return json.loads((SHARED / "facts" / f"{name}.json").read_text(encoding="utf-8"))


def env_of(game, **options):
    options = {"revision": 1} | game.get("options", {}) | options
    return pg.make(game["rules"], game["board"], game["num_players"], **options)


def expand(legal):
    names = set()
    for name in legal:
        bids = re.fullmatch(r"bid_(\d+)\.\.(\d+)", name)
        names |= {f"bid_{n}" for n in range(int(bids[1]), int(bids[2]) + 1)} if bids else {name}
    return names


def check_games(games, inspect=None, **options):
    """Replays games of one configuration, and compares every move with its record."""
    env = env_of(games[0], **options)
    names, omitted = np.array(env.action_names), games[0]["forced_moves"] == "omitted"
    listed = np.array([not (omitted and re.fullmatch(r"buy_.*_[2-9]", name)) for name in names])
    index = {name: i for i, name in enumerate(env.action_names)}

    @jax.jit
    def play_some(state, script):
        def move(carry, _):
            state, played = carry
            mask = state.legal_action_mask & listed
            forced = omitted & (mask.sum() == 1)
            after = env.step(state, jnp.where(forced, mask.argmax(), script[played]))
            recorded = ~forced & (script[played] >= 0)
            return (after, played + recorded), (state, mask, recorded)

        (state, _), seen = jax.lax.scan(move, (state, 0), length=CHUNK)
        return state, seen

    for number, game in enumerate(games):
        state, moves, position = env.from_setup(game["setup"]), game["moves"], {}
        assert env.setup(state) == game["setup"]
        played, script = 0, np.array([index[move["action"]] for move in moves] + [-1] * CHUNK)
        while True:
            state, seen = play_some(state, script[played : played + CHUNK])
            states, masks, recorded = jax.device_get(seen)
            leaves, structure = jax.tree.flatten(states._table)
            # As `env.position` would, but for all moves at once.
            leaves = [leaf.tolist() if leaf.ndim == 1 else leaf for leaf in leaves]
            before = [structure.unflatten(row) for row in zip(*leaves, strict=True)]
            for t in np.flatnonzero(recorded):
                move, where = moves[played], f"game {number}, move {played}"
                position |= move["position"]
                assert positions.position(env._rules, before[t]).items() >= position.items(), where
                assert before[t].mover == move["player"], where
                assert set(names[masks[t]]) == expand(move["legal"]), where
                if inspect and "observation" in move:
                    inspect(env, one(states, t), move)
                played += 1
            if played == len(moves) and not recorded.any():
                break
        assert env.position(state).items() >= (position | game["result"]["position"]).items()
        assert env.winners(state) == game["result"]["winners"]
