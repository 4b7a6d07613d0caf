"""The general network, how it grows out of a scoring one, and the games that it learns."""

import jax
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.core.network import Design, Layers
from agents.networks.agent import seat_policy
from agents.powergrid import shortlist
from agents.powergrid.general import most_legal_actions
from agents.powergrid.kit import PowerGrid
from agents.powergrid.mixture import generated_board, mixture
from agents.recipe import Recipe
from tests.agents.test_agents import games
from tests.helpers import random_states


def general(env):
    return PowerGrid(env).network(Design("general", Layers((8,), "relu", shared_trunk=True)))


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
    assert most_legal_actions(pg.make(**options)) == most


@pytest.mark.exhaustive
def test_a_grown_network_judges_the_shortlist_as_before():
    env, states = random_states(num_players=3)
    recipe = Recipe(
        env, {"init_from": "champion-paper", "network": "general", "hidden": (160, 144)}, None
    )
    assert recipe.config.hidden == (160, 144)
    policies = agents.load("champion-paper", env), seat_policy(recipe._initial, recipe.kit)
    before, after = (jax.jit(jax.vmap(policy.weigh))(states) for policy in policies)
    kept = slice(shortlist.SIZE)
    np.testing.assert_allclose(after[1][:, kept], before[1][:, kept], atol=1e-3)
    np.testing.assert_allclose(after[2], before[2], atol=1e-4)


@pytest.mark.parametrize("hidden", [(64, 256), (256,)])
def test_a_network_cannot_shrink(hidden):
    with pytest.raises(ValueError, match=r"`hidden` \(128, 128\), which can only get wider"):
        Recipe(None, {"init_from": "champion-paper", "network": "general", "hidden": hidden}, None)


@pytest.mark.parametrize("seed", range(2))
def test_a_generated_map_can_be_played_with_any_of_its_regions(seed):
    board = generated_board(seed)
    assert board == generated_board(seed) != generated_board(seed + 1)
    assert len(pg.make("classic", board, 2).cities) == 42  # which checks that regions hold together


def test_the_champion_learned_every_option_but_not_three_boards():
    origin = agents.load("champion", pg.make()).origin
    assert origin.settings == [PowerGrid(env).settings for env in dict.fromkeys(mixture())]
    learned = {key: {str(game.get(key)) for game in origin.settings} for key in origin.settings[0]}
    assert not learned["board"] & {"brazil", "france", "italy"}
    assert learned["num_players"] == set("23456")
    assert all(len(learned[key]) > 1 for key in ("rules", "bids", "hidden_money", "regions"))


def test_a_game_that_is_listed_again_gets_another_share():
    three, four = pg.make(num_players=3), pg.make()
    tables = Recipe([four, three, pg.make()], {}, None)._tables
    assert [(table.kit.game, table.share) for table in tables] == [(four, 2), (three, 1)]


@pytest.mark.parametrize(("count", "taught"), [(0, [True, True]), (1, [True, False])])
def test_a_teacher_may_serve_only_the_first_games(count, taught):
    given = {"imitate": "random", "imitation_games": count}
    tables = Recipe([pg.make(), pg.make(num_players=3)], given, None)._tables
    assert [table.teacher is not None for table in tables] == taught


@pytest.mark.parametrize(("count", "later"), [(0, ["random", "osla"]), (1, ["random"])])
def test_a_leagues_later_opponents_may_play_only_the_first_games(count, later):
    given = {"scheme": "league", "opponents": ["random", "osla"], "league_games": count}
    tables = Recipe([pg.make(), pg.make(num_players=3)], given, None)._tables
    assert [table.opponents.names for table in tables] == [["random", "osla"], later]


@pytest.mark.parametrize(("env", "flags"), [(pg.make(), {}), (None, {"board": "germany"})])
def test_the_mixture_takes_no_other_game(env, flags):
    with pytest.raises(ValueError, match="`preset` mixture has its own games"):
        Recipe(env, {"preset": "mixture", **flags}, None)
