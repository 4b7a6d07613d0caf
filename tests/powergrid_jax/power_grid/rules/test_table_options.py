"""Hidden money, and regions that are drafted or fixed."""

import itertools

import chex
import jax
import numpy as np
import pytest

import powergrid_jax as pg
from tests.helpers import Game, deal, each


def tournament_game():
    return Game("classic", "italy", regions="draft", hidden_money=True)


def drafted():
    return tournament_game().play(
        *(f"pick_region_{name}" for name in ("south", "centre", "emilia"))
    )


def test_players_draft_in_turn_order_and_the_auction_then_opens():
    game = tournament_game().set(turn_order=[2, 0, 1], mover=2)
    movers = []
    for region in ("far-south", "centre", "south"):
        assert game["phase"] == "draft"
        movers.append(game.mover)
        game.play(f"pick_region_{region}")
    assert (movers, game.mover, game["phase"]) == ([2, 0, 1], 2, "auction")
    assert game["regions"] == ["centre", "far-south", "south"]


def test_a_pick_is_legal_if_the_final_set_can_still_be_contiguous():
    assert len(tournament_game().legal()) == 6
    game = tournament_game().play("pick_region_far-south")
    assert game.legal() == ["pick_region_centre", "pick_region_south"]


def test_every_draft_ends_in_a_connected_map_and_every_such_map_can_be_drafted():
    game, reached = tournament_game(), set()
    first, board = game.state, game.rules.board
    for picks in itertools.permutations(board.regions, 3):
        game.state = first
        if all(f"pick_region_{p}" in game.legal() and game.play(f"pick_region_{p}") for p in picks):
            reached.add(tuple(sorted(picks)))

    def connected(regions):
        cities = {i for i, city in enumerate(game.env.cities) if city["region"] in regions}
        links = [{a, b} for a, b, _ in game.env.connections if {a, b} <= cities]
        found = {min(cities)}
        for _ in cities:
            found = found.union(*(link for link in links if link & found))
        return found == cities

    assert reached == set(filter(connected, itertools.combinations(sorted(board.regions), 3)))
    assert ("centre", "northeast", "northwest") not in reached  # Livorno would be cut off


def test_two_players_go_round_again():
    game = Game("classic", players=2, regions="draft")
    movers = [game.mover] + [game.play(game.legal()[0]).mover for _ in range(3)]
    assert (movers, game["phase"]) == ([0, 1, 0, 0], "auction")


def test_houses_go_only_into_the_drafted_regions():
    game = drafted().at("build")
    regions = {game.env.cities[int(name.split("_")[-1])]["region"] for name in game.legal("build")}
    assert regions == {"south", "centre", "emilia"}


def test_regions_can_be_fixed_by_name():
    env = pg.make(num_players=3, regions=["West", "mexico", "northwest"])
    drawn = {tuple(env.setup(state)["regions"]) for state in each(deal(env, 8))}
    assert drawn == {("mexico", "northwest", "west")}
    with pytest.raises(ValueError, match="not the regions that this game has fixed"):
        env.from_setup(Game("paper").setup)


def test_hidden_money_shows_a_seat_only_its_own():
    poor, rich = drafted().set(money=[7, 8, 9]), drafted().set(money=[7, 80, 900])
    env = poor.env
    np.testing.assert_array_equal(env.observe(poor.state, 0), env.observe(rich.state, 0))
    assert env.observe(rich.state, 1)[env.observation_names.index("seat_0.money")] == pytest.approx(
        0.8
    )


def test_resampling_keeps_the_movers_money_and_tells_nothing_of_the_others():
    poor, rich = (
        drafted().set(money=money).play("auction_plant_6") for money in ([7, 8, 9], [99, 8, 0])
    )
    resample = jax.jit(jax.vmap(poor.env.resample_hidden, in_axes=(0, None)))
    keys = jax.random.split(jax.random.key(0), 64)
    guesses = resample(keys, poor.state)
    chex.assert_trees_all_equal(guesses, resample(keys, rich.state))
    money = np.asarray(guesses.money)
    assert set(money[:, 1]) == {8}
    assert money[:, 0].min() >= 6, "the high bidder can pay"
    assert len(set(money[:, 2])) > 20
