"""The scoring network, the champions, and search on top of a policy."""

import functools
import json
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.core.network import Architecture, Layers, Observation
from agents.games.power_grid import features
from agents.games.power_grid.derived_features import DerivedFeatures
from agents.games.power_grid.spec import PowerGrid
from agents.search.guided import by_seat
from tests.agents.runs.test_training_runs import RUN_V1
from tests.agents.test_agents import games
from tests.helpers import random_states

SCORING_V1 = RUN_V1.parent / "scoring-v1"


def scoring(env):
    return PowerGrid(env).network(Architecture("scoring", Layers((8,), "relu", shared_trunk=True)))


@pytest.mark.parametrize("options", list(games())[1:])
def test_the_shortlist_is_legal_never_empty_and_blind_to_what_is_hidden(options):
    env, states = random_states(**options)
    keys = jax.random.split(jax.random.key(0), len(states.illegal))
    see = jax.jit(jax.vmap(lambda state: scoring(env).observe(state, state.current_player)))
    observation, actions = seen = jax.device_get(see(states))
    legal = np.asarray(states.legal_action_mask)
    assert np.take_along_axis(legal, actions, axis=1)[observation.allowed].all()
    assert observation.allowed.any(axis=1).all()
    assert all(
        len(set(a[ok])) == ok.sum() for a, ok in zip(actions, observation.allowed, strict=True)
    )
    assert all(np.isfinite(part).all() for part in observation.inputs.values())
    resampled = jax.jit(jax.vmap(env.resample_hidden))(keys, states)
    jax.tree.map(np.testing.assert_array_equal, see(resampled), seen)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("board", "usual", "own"), [("korea", "buy", "buy_north"), ("japan", "build", "jump")]
)
def test_the_shortlist_offers_the_boards_own_moves_beside_the_usual_ones(board, usual, own):
    env, states = random_states(rules="classic", board=board, every=5, moves=400)
    see = jax.jit(jax.vmap(lambda state: scoring(env).observe(state, state.current_player)))
    observation, actions = jax.device_get(see(states))
    kinds = np.array([meaning.kind for meaning in env.action_meanings])
    legal = np.asarray(states.legal_action_mask)
    offers = {k: ((kinds[actions] == k) & observation.allowed).any(axis=1) for k in (usual, own)}
    only_own = legal[:, kinds == own].any(axis=1) & ~legal[:, kinds == usual].any(axis=1)
    assert only_own.any()
    assert offers[own][only_own].all()
    assert (offers[own] & offers[usual]).any()


def test_whole_houses_are_counted_rightly_where_division_falls_short(monkeypatch):
    """A GPU's may be two units in the last place off."""
    env, states = random_states(num_players=3)

    def reach():
        seats = jax.vmap(
            lambda state: features.seats(DerivedFeatures(env, state, jnp.int32(0)))["reach"]
        )
        return jax.jit(seats)(states)

    exact = reach()
    monkeypatch.setattr(
        jax.core.Tracer, "__truediv__", lambda a, b: jnp.divide(a, b) * (1 - 2**-22)
    )
    np.testing.assert_allclose(reach(), exact, atol=1e-4)


def test_the_scoring_network_treats_all_rivals_and_moves_alike():
    random = np.random.default_rng(0)
    table, seats, moves = (random.normal(size=shape) for shape in [5, (6, 3), (7, 8)])

    def run(seats, moves):
        network, inputs = scoring(pg.make()), {"table": table, "seats": seats.T, "moves": moves.T}
        params = network._module.init(jax.random.key(0), inputs)
        return network.run(params, Observation(inputs, np.ones(9, bool)))[:2]

    logits, values = jax.jit(run)(seats, moves)
    turned = seats[:, [0, 2, 1]], moves[:, ::-1]
    other_logits, other_values = jax.jit(run)(*turned)
    np.testing.assert_allclose(other_logits, logits[np.r_[0, 8:0:-1]], atol=1e-6)
    np.testing.assert_allclose(other_values, values[np.r_[0, 2, 1]], atol=1e-6)
    assert len(set(logits.tolist() + values.tolist())) == 12


@pytest.mark.slow
def test_a_scoring_policy_of_format_1_judges_as_it_did():
    """This fails if a feature changes, even one that the scripted agents share."""
    expected = json.loads((SCORING_V1 / "expected.json").read_text())
    game = pg.load_game(RUN_V1.parent / "game-v1.json")
    states = jax.tree.map(lambda *leaves: np.stack(leaves), *list(game.states())[:-1:5])
    chances, values = jax.jit(jax.vmap(agents.load(SCORING_V1, game.env).judge))(states)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert not chances[~states.legal_action_mask].any()
    np.testing.assert_allclose(chances.max(axis=1), expected["highest_chance"], atol=5e-3)
    np.testing.assert_allclose(values, expected["values"], atol=5e-3)


@pytest.mark.parametrize(
    "game",
    [
        pytest.param({"num_players": 3}, id="paper", marks=pytest.mark.slow),
        pytest.param(
            {"rules": "classic", "board": "germany"}, id="away", marks=pytest.mark.exhaustive
        ),
    ],
)
def test_the_champion_beats_random_players(game):
    env = pg.make(**game)
    lineup = ["champion", *["random"] * (env.num_players - 1)]
    assert agents.match(env, lineup, 32).win_rates[0] > 0.9


def test_a_champion_fits_any_board_and_figures_and_says_when_it_is_away():
    env = pg.make("classic", "germany", hidden_money=True, figures={"start_money": 80})
    away = agents.load("champion-v1", env).traits.away
    assert away == "trained with board=usa, hidden_money=False, figures=unchanged"


@pytest.mark.slow
def test_search_plays_legally_and_is_blind_to_what_is_hidden():
    env, states = random_states(num_players=3)
    keys = jax.random.split(jax.random.key(0), len(states.illegal))
    act = jax.jit(jax.vmap(agents.load("search:simulations=8", env)))
    actions = np.asarray(act(keys, states))
    assert states.legal_action_mask[np.arange(len(actions)), actions].all()
    assert len(set(actions)) > 10
    resampled = jax.jit(jax.vmap(env.resample_hidden))(keys[::-1], states)
    np.testing.assert_array_equal(act(keys, resampled), actions)


class Toy(NamedTuple):
    number: jax.Array
    values: jax.Array


def test_in_the_search_each_seat_seeks_its_own_value():
    # Seat 0 chooses who moves next. Seat 1 would then help it, though it could do it the most
    # harm. Seat 2 could help it most, but would not. Expecting the worst, or the best, misleads.
    values = np.zeros((7, 3), np.float32)
    values[3:] = [[0.6, 1, 0], [-1, 0, 0], [1, 0, 0], [0.1, 0, 1]]
    movers = jnp.array([0, 1, 2, 0, 0, 0, 0])

    def node(number):
        return Toy(number, jnp.asarray(values)[number])

    def expand(_params, _key, action, parent):
        child = node(jnp.where(parent.number > 2, parent.number, 2 * parent.number + 1 + action))
        own = child.values[np.arange(1), movers[child.number]]
        step = mctx.RecurrentFnOutput(
            reward=0 * own, discount=1 + 0 * own, prior_logits=jnp.zeros((1, 2)), value=own
        )
        return step, child

    def search(**options):
        first = node(jnp.zeros(1, jnp.int32))
        root = mctx.RootFnOutput(
            prior_logits=jnp.zeros((1, 2)), value=jnp.zeros(1), embedding=first
        )
        key = jax.random.key(0)
        return mctx.gumbel_muzero_policy((), key, root, expand, 64, gumbel_scale=0.0, **options)

    loop = functools.partial(by_seat, lambda nodes: movers[nodes.number])
    found = jax.jit(lambda: search(loop_fn=loop))()
    assert found.action.tolist() == [0]
    np.testing.assert_allclose(found.search_tree.summary().qvalues[0], [0.6, 0.1], atol=0.1)
