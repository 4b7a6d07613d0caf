"""The general network, and the games that it learns."""

import types

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.core.network import Architecture, Layers
from agents.games.power_grid import shortlist
from agents.games.power_grid.mixture import generated_board, mixture
from agents.games.power_grid.spec import PowerGrid
from agents.run_setup import RunSetup
from tests.agents.test_agents import games
from tests.helpers import random_states


def general(env):
    return PowerGrid(env).network(Architecture("general", Layers((8,), "relu", shared_trunk=True)))


@pytest.mark.parametrize("options", list(games()))
def test_it_weighs_each_legal_move_once_and_is_blind_to_what_is_hidden(options):
    env, states = random_states(**options)
    see = jax.jit(jax.vmap(lambda state: general(env).observe_all(state, state.current_player)))
    observation, actions = seen = jax.device_get(see(states))
    weighed = np.zeros(states.legal_action_mask.shape, int)
    np.add.at(weighed, (np.arange(len(actions))[:, None], actions), observation.allowed)
    np.testing.assert_array_equal(weighed, states.legal_action_mask)
    assert all(np.isfinite(part).all() for part in observation.inputs.values())
    keys = jax.random.split(jax.random.key(0), len(actions))
    resampled = jax.jit(jax.vmap(env.resample_hidden))(keys, states)
    jax.tree.map(np.testing.assert_array_equal, see(resampled), seen)


@pytest.mark.exhaustive
def test_it_learns_on_all_kinds_of_unlisted_moves_and_sees_them_as_in_play():
    env, states = random_states(num_players=3)
    network = general(env)

    def see(state):
        return [f(state, state.current_player) for f in (network.observe, network.observe_all)]

    (few, listed), (every, actions) = jax.device_get(jax.jit(jax.vmap(see))(states))
    (tried,) = np.nonzero(few.allowed[:, -1])
    kinds = {env.action_meanings[action].kind for action in listed[tried, -1]}
    assert kinds >= {"buy", "build"}
    assert len(set(listed[tried, -1])) > 30
    places = ((actions[tried] == listed[tried, -1:]) & every.allowed[tried]).argmax(axis=1)
    assert (places >= shortlist.SIZE).all()
    in_play = every.inputs["moves"][tried, places - 1]
    np.testing.assert_array_equal(few.inputs["moves"][tried, -1], in_play)


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 48),
        ({"rules": "classic", "bids": "any"}, 201),
        ({"rules": "classic", "board": "korea"}, 61),
    ],
)
def test_there_is_a_place_for_every_city_bid_or_purchase(options, most):
    env = pg.make(**options)
    assert len(shortlist.every_rank(types.SimpleNamespace(env=env, slots=3))) == most


@pytest.mark.parametrize("seed", range(2))
def test_a_generated_map_can_be_played_with_any_of_its_regions(seed):
    board = generated_board(seed)
    assert board == generated_board(seed) != generated_board(seed + 1)
    assert len(pg.make("classic", board, 2).cities) == 42  # which checks that regions hold together


def test_the_champion_learned_every_option_but_not_three_boards():
    metadata = agents.load("champion", pg.make()).metadata
    assert metadata.settings == [PowerGrid(env).settings for env in dict.fromkeys(mixture())]
    learned = {
        key: {str(game.get(key)) for game in metadata.settings} for key in metadata.settings[0]
    }
    assert not learned["board"] & {"brazil", "france", "italy"}
    assert learned["num_players"] == set("23456")
    assert all(len(learned[key]) > 1 for key in ("rules", "bids", "hidden_money", "regions"))


def test_a_game_that_is_listed_again_gets_another_share():
    three, four = pg.make(num_players=3), pg.make()
    tables = RunSetup([four, three, pg.make()], {}, None)._games
    assert [(table.spec.game, table.share) for table in tables] == [(four, 2), (three, 1)]


def test_each_game_may_have_its_own_league():
    given = {"scheme": "league", "opponents": [["random", "osla"], ["osla"]]}
    setup = RunSetup([pg.make(), pg.make(num_players=3)], given, None)
    assert setup.config.opponents == ("random", "osla")
    assert [setup.config.opponents_of(game) for game in range(2)] == [[0, 1], [1]]


@pytest.mark.parametrize("scheme", ["fixed", "league"])
def test_a_run_is_evaluated_against_the_first_games_opponents(scheme):
    given = {"scheme": scheme, "opponents": [["random"], ["osla"]]}
    assert list(RunSetup([pg.make(), pg.make(num_players=3)], given, None).eval_opponents()) == [
        "random"
    ]


def test_every_game_needs_opponents():
    with pytest.raises(ValueError, match="some for each of the 2 games"):
        RunSetup([pg.make(), pg.make(num_players=3)], {"opponents": [["random"]]}, None)


@pytest.mark.parametrize(("env", "flags"), [(pg.make(), {}), (None, {"board": "germany"})])
def test_the_mixture_takes_no_other_game(env, flags):
    with pytest.raises(ValueError, match="`preset` mixture has its own games"):
        RunSetup(env, {"preset": "mixture", **flags}, None)
