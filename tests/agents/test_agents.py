"""What holds for every script and search. test_policies.py has the same for networks."""

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.games.power_grid.spec import PowerGrid
from agents.loading import built_in, champions
from tests.helpers import LATER_BOARDS, PRINTED_BOARDS, random_states
from tests.variants import only

HONEST = [
    name for name in built_in(PowerGrid) if name not in ("mcts", "search", *champions(PowerGrid))
] + ["mcts:budget=30,rollouts=false"]
TOURNAMENT = {"hidden_money": True, "regions": "draft", "bids": "any"}


def games():
    yield pytest.param({"num_players": 3}, id="paper", marks=pytest.mark.exhaustive)
    tournament = {"rules": "recharged", "board": "northern-europe", "num_players": 2, **TOURNAMENT}
    yield pytest.param(tournament, id="tournament", marks=pytest.mark.slow)
    for i, board in enumerate([*PRINTED_BOARDS, *LATER_BOARDS]):
        options = {
            "rules": ("recharged", "classic")[i % 2],
            "board": board,
            "num_players": 2 + i % 5,
        }
        yield pytest.param(
            options | (TOURNAMENT if i % 3 == 2 else {}), id=board, marks=pytest.mark.exhaustive
        )


@pytest.mark.parametrize("options", list(games()))
def test_moves_are_legal_and_never_depend_on_what_is_hidden(options):
    env, states = random_states(**options)
    keys = jax.random.split(jax.random.key(0), len(states.illegal))
    resampled = jax.jit(jax.vmap(env.resample_hidden))(keys[::-1], states)
    assert not all(map(np.array_equal, jax.tree.leaves(resampled), jax.tree.leaves(states)))
    legal = np.asarray(states.legal_action_mask)
    for name in HONEST:
        act = jax.jit(jax.vmap(agents.load(name, env)))
        actions = np.asarray(act(keys, states))
        assert (actions.dtype, actions.min() >= 0) == (np.int32, True), name
        assert legal[np.arange(len(legal)), actions].all(), name
        np.testing.assert_array_equal(act(keys, resampled), actions, err_msg=name)
        assert len(set(actions)) > 10, name


@pytest.mark.parametrize("board", only(["korea"], ["north-america", *LATER_BOARDS]))
@pytest.mark.slow
def test_every_agent_traces_without_rank_promotion(board):
    env = pg.make() if board == "north-america" else pg.make("classic", board, **TOURNAMENT)
    key = jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    with jax.numpy_rank_promotion("raise"):
        for name in built_in(PowerGrid).keys() - PowerGrid.other_champions.keys() | {"champion-v1"}:
            action = jax.eval_shape(agents.load(name, env), key, state)
            assert (action.shape, action.dtype) == ((), np.int32), name


@pytest.mark.parametrize("board", LATER_BOARDS)
def test_the_searches_have_room_for_every_kind_of_move(board):
    spec = PowerGrid(pg.make("classic", board))
    for task in ("buy_", ("build_", "jump_")):
        assert spec.most_choices > sum(name.startswith(task) for name in spec.game.action_names)
