"""Every network that ships sees and plays what it did when it was released.

A change that fails here changes users' own policies.
"""

import json

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from tests.paths import FIXTURES, ROOT

FOLDER = FIXTURES / "champions"
SHIPPED = ROOT / "agents" / "games"
GAMES = {
    "paper": FIXTURES / "game-v1.json",
    "korea": FOLDER / "recharged-korea.json",
    "small": FOLDER / "ticket-to-ride-small.json",
    "usa": FOLDER / "ticket-to-ride-usa.json",
}
CASES = [
    "power_grid/champions/v4 paper",
    "power_grid/champions/v4 korea",
    "power_grid/champions/v3 paper",
    "power_grid/champions/v3 korea",
    "power_grid/champions/v2 paper",
    "power_grid/champions/paper paper",
    "power_grid/champions/classic korea",
    "ticket_to_ride/champions/small small",
    "ticket_to_ride/champions/usa-v1 usa",
    "ticket_to_ride/champions/usa-v2 usa",
]


def seen_and_played(case):
    """Over a game's decisions: the odds of each move, and the mean of each feature."""
    file, name = case.split()
    game = pg.load_game(GAMES[name])
    policy = agents.load(SHIPPED / f"{file}.safetensors", game.env)
    decisions = [state for state in list(game.states())[:-1] if state.num_legal_actions > 1]
    states = jax.tree.map(lambda *leaves: np.stack(leaves), *decisions)

    def both(state):
        seen, _ = policy.network.observe_all(state, state.current_player)
        return policy.judge(state)[0], seen.inputs

    odds, inputs = jax.device_get(jax.jit(jax.vmap(both))(states))
    parts = (part.reshape(-1, part.shape[-1]).astype(float) for part in jax.tree.leaves(inputs))
    return odds, np.concatenate([part.mean(axis=0) for part in parts]).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_network_has_the_features_and_the_moves_that_it_had(case):
    expected = json.loads((FOLDER / "expected.json").read_text())[case]
    odds, features = seen_and_played(case)
    np.testing.assert_allclose(features, expected["features"], atol=2e-4)
    played = odds[np.arange(len(odds)), expected["actions"]]
    np.testing.assert_allclose(played, odds.max(axis=1), atol=1e-4)  # another CPU may break a tie


def test_no_network_is_left_out():
    files = SHIPPED.rglob("*.safetensors")
    shipped = {file.relative_to(SHIPPED).with_suffix("").as_posix() for file in files}
    assert shipped == {case.split()[0] for case in CASES}
