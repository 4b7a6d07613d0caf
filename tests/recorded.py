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

SHARED = Path(os.environ.get("POWERGRID_SHARED", Path(__file__).parents[2] / "shared"))
needs_records = pytest.mark.skipif(
    not (SHARED / "games").is_dir(),
    reason="the recorded games are absent; POWERGRID_SHARED names the folder that holds games/",
)


@functools.lru_cache(maxsize=1)
def games_in(name):
    with gzip.open(SHARED / "games" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def facts(name):
    return json.loads((SHARED / "facts" / f"{name}.json").read_text(encoding="utf-8"))


def env_of(game, **options):
    return pg.make(
        game["rules"], game["board"], game["num_players"], **game.get("options", {}), **options
    )


def expand(legal):
    names = set()
    for name in legal:
        bids = re.fullmatch(r"bid_(\d+)\.\.(\d+)", name)
        names |= {f"bid_{n}" for n in range(int(bids[1]), int(bids[2]) + 1)} if bids else {name}
    return names


def check_games(games, inspect=None, **options):
    """Replays games of one configuration side by side, and compares every move with its record."""
    env = env_of(games[0], **options)
    names, omitted = np.array(env.action_names), games[0]["forced_moves"] == "omitted"
    listed = np.array([not (omitted and re.fullmatch(r"buy_.*_[2-9]", name)) for name in names])
    index = {name: i for i, name in enumerate(env.action_names)}
    scripts = np.full((len(games), max(len(game["moves"]) for game in games) + 1), -1, np.int32)
    for script, game in zip(scripts, games, strict=True):
        script[: len(game["moves"])] = [index[move["action"]] for move in game["moves"]]

    @jax.jit
    @jax.vmap
    def play_some(state, played, script):
        def move(carry, _):
            state, played = carry
            mask = state.legal_action_mask & listed
            forced = omitted & (mask.sum() == 1)
            after = env.step(state, jnp.where(forced, mask.argmax(), script[played]))
            recorded = ~forced & (script[played] >= 0)
            return (after, played + recorded), (state, mask, recorded)

        return jax.lax.scan(move, (state, played), length=128)

    firsts = [env.from_setup(game["setup"]) for game in games]
    for first, game in zip(firsts, games, strict=True):
        assert env.setup(first) == game["setup"]
    states = jax.tree.map(lambda *leaves: np.stack(leaves), *firsts)
    played, positions = np.zeros(len(games), np.int32), [{} for _ in games]

    def compare(number, state, changes, where):
        positions[number].update(changes)
        ours = env.position(state)
        assert {key: ours[key] for key in positions[number]} == positions[number], where

    for _ in range(100):
        carry, (seen, masks, recorded) = jax.device_get(play_some(states, played, scripts))
        for number, game in enumerate(games):
            for offset, t in enumerate(np.flatnonzero(recorded[number])):
                move, where = (
                    game["moves"][played[number] + offset],
                    (number, played[number] + offset),
                )
                state = _one(seen, number, t)
                compare(number, state, move["position"], where)
                assert seen._table.mover[number, t] == move["player"], where
                assert set(names[masks[number, t]]) == expand(move["legal"]), where
                if inspect:
                    inspect(env, state, move)
        states, played = carry
        if states.terminated.all():
            break

    assert played.tolist() == [len(game["moves"]) for game in games]
    for number, game in enumerate(games):
        compare(number, _one(states, number), game["result"]["position"], (number, "result"))
        assert env.winners(_one(states, number)) == game["result"]["winners"]


def _one(states, *index):
    return jax.tree.map(lambda leaf: leaf[index], states)
