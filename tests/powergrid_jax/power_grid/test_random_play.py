"""What holds in every state of random games, and their statistics."""

from collections import Counter

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import powergrid_jax as pg
from powergrid_jax.power_grid.rules import pile as piles
from tests.helpers import deal, each, random_move, random_states
from tests.recorded import facts, needs_records

GAMES = [{"num_players": 3}, {"rules": "recharged", "board": "spain-portugal", "num_players": 3}]
for_each_game = pytest.mark.parametrize("options", GAMES, ids=["paper", "printed"])


@for_each_game
def test_fuel_stays_within_the_supply_and_within_storage(options):
    env, states = random_states(**options)
    held, on_sale = np.asarray(states.fuel), np.asarray(states.fuel_market)
    supply = [len(prices) for prices in env._rules.figures.fuel_prices]
    assert (held.sum(axis=1) + on_sale <= supply).all()
    assert (np.asarray(states.money) >= 0).all()

    cards, plants = env.plant_cards(each(states)[0]), np.asarray(states.plants)
    room, burns = 2 * np.asarray(cards.needs)[plants], np.asarray(cards.fuels)[plants]
    settled = np.asarray(states.task) != pg.TASKS.index("return")
    for fuels in ([0], [1], [2], [3], list(env.figures["hybrid_fuels"])):
        fits = held[..., fuels].sum(axis=-1) <= (room * burns[..., fuels].any(axis=-1)).sum(axis=-1)
        assert fits[settled].all()
    assert held.max() >= 6


@for_each_game
def test_a_purchase_moves_fuel_and_nothing_but_a_refill_adds_any(options):
    env, states = random_states(**options)
    after = jax.jit(lambda states: random_move(env, jax.random.key(2), states))(states)
    before_total, after_total = (
        np.asarray(s.fuel.sum(axis=1) + s.fuel_market) for s in (states, after)
    )
    buying = np.asarray(states.phase) == pg.PHASES.index("fuel")
    np.testing.assert_array_equal(after_total[buying], before_total[buying])
    assert (np.asarray(after.fuel) != np.asarray(states.fuel))[buying].any()
    assert (after_total <= before_total)[np.asarray(after.round == states.round)].all()


@for_each_game
def test_every_card_is_in_one_place_and_none_comes_back(options):
    env, states = random_states(**options)
    in_game = {}
    for index, state in enumerate(each(states)):
        position, pile = env.position(state), state._table.market.pile
        owned = [plant for plants in position["plants"] for plant in plants]
        cards = position["market"] + owned + piles.ring_cards(pile) + pile.under.members()
        assert len(cards) == len(set(cards))
        newcomers = set(cards) - in_game.get(index % 16, set(cards))
        assert newcomers <= ({18, 22, 27} if options.get("board") else set())
        in_game[index % 16] = set(cards)
        if position["step"] < 3 and position["phase"] in ("fuel", "bureaucracy"):
            assert len(position["market"]) == 8


@for_each_game
def test_the_mask_is_never_empty_and_is_just_what_step_accepts(options):
    env, states = random_states(**options)
    assert states.terminated.any()
    assert states.legal_action_mask.any(axis=1).all()
    some = jax.tree.map(lambda leaf: leaf[::11], states)
    step_all = jax.vmap(jax.vmap(env.step, in_axes=(None, 0)), in_axes=(0, None))
    illegal = jax.jit(lambda states: step_all(states, jnp.arange(env.num_actions)).illegal)(some)
    np.testing.assert_array_equal(illegal, ~some.legal_action_mask)
    np.testing.assert_array_equal(some.num_legal_actions, some.legal_action_mask.sum(axis=1))


@pytest.mark.parametrize(
    "options",
    [
        {"rules": "recharged", "num_players": 3},
        pytest.param({"num_players": 3}, marks=pytest.mark.slow),
        pytest.param({"rules": "classic", "board": "central-europe"}, marks=pytest.mark.exhaustive),
    ],
    ids=["coal-reserve", "paper", "cheap-garbage"],
)
def test_buying_several_units_is_buying_them_one_by_one(options):
    env, states = random_states(games=64, moves=500, **options)
    shops = jax.tree.map(
        lambda leaf: leaf[np.asarray(states.task) == pg.TASKS.index("buy")], states
    )
    vmapped = jax.jit(jax.vmap(env.step, in_axes=(0, None)))
    compared = 0
    for fuel in env.fuels:
        singly, allowed = shops, True
        for units in range(1, 7 if fuel == "uranium" else 10):
            singly = vmapped(singly, env.action_names.index(f"buy_{fuel}_1"))
            allowed &= ~np.asarray(singly.illegal)
            at_once = vmapped(shops, env.action_names.index(f"buy_{fuel}_{units}"))
            np.testing.assert_array_equal(at_once.illegal, ~allowed)
            for ours, theirs in zip(jax.tree.leaves(at_once), jax.tree.leaves(singly), strict=True):
                np.testing.assert_array_equal(
                    np.asarray(ours)[allowed], np.asarray(theirs)[allowed]
                )
            compared += allowed.sum() * (units > 1)
    assert compared > 200


@pytest.mark.parametrize(
    "rules", ["recharged", pytest.param("classic", marks=pytest.mark.exhaustive)]
)
@pytest.mark.slow
def test_increments_are_any_bids_restricted_to_the_minimum(rules):
    by_one, by_any = (
        pg.make(rules, "spain-portugal", 3, bids=bids) for bids in ("increment", "any")
    )
    index = {name: i for i, name in enumerate(by_any.action_names)}
    same = jnp.array([index.get(name, -1) for name in by_one.action_names])

    def least_bid(state):
        opening = jnp.where(state.discount == state.auction_plant, 1, state.auction_plant).clip(1)
        return index["bid_1"] - 1 + jnp.where(state.high_bidder < 0, opening, state.auction_bid + 1)

    def move(pair, key):
        first, second = pair
        counterpart = jnp.where(same < 0, least_bid(second), same)
        agree = (first.legal_action_mask == second.legal_action_mask[counterpart]).all()
        action = by_one.random_action(key, first)
        first = by_one.step(first, action)

        def follow(number, state):
            opens = (state.auction_plant > 0) & (state.high_bidder < 0)
            return by_any.step(
                state,
                jnp.where(number == 0, counterpart[action], jnp.where(opens, least_bid(state), -1)),
            )

        second = jax.lax.fori_loop(0, 2, follow, second)
        tables = zip(*map(jax.tree.leaves, (first._table, second._table)), strict=True)
        return (first, second), jnp.stack([agree, *((a == b).all() for a, b in tables)])

    play = jax.jit(
        jax.vmap(lambda pair, key: jax.lax.scan(move, pair, jax.random.split(key, 1200)))
    )
    (last, _), agree = play(
        (deal(by_one, 16), deal(by_any, 16)), jax.random.split(jax.random.key(5), 16)
    )
    assert np.argwhere(~agree).tolist()[:5] == []
    assert last.terminated.sum() > 8


@needs_records
@pytest.mark.parametrize(
    "players", [4, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (3, 5, 6))]
)
def test_random_games_have_the_statistics_of_the_papers_engine(players):
    env, games = pg.make(num_players=players), 2048
    recorded = facts("paper-random-play")

    def move(carry):
        states, moves, forced, key = carry
        key, move_key = jax.random.split(key)
        going = ~states.terminated
        forced += going & (states.num_legal_actions == 1)
        return random_move(env, move_key, states), moves + going, forced, key

    zeros, first = jnp.zeros(games, jnp.int32), deal(env, games)
    start = first, zeros, zeros, jax.random.key(1)
    last, moves, forced, _ = jax.lax.while_loop(lambda c: ~c[0].terminated.all(), move, start)
    theirs = recorded["players"][str(players)]
    winner_powered = (last.powered * last.winners).max(axis=1)
    for name, ours in (
        ("moves", moves),
        ("rounds", last.round),
        ("winner_powered", winner_powered),
    ):
        error = theirs[name]["std"] * (1 / games + 1 / theirs["games"]) ** 0.5
        assert abs(ours.mean() - theirs[name]["mean"]) < 4 * error, name
        assert ours.std() == pytest.approx(theirs[name]["std"], rel=0.1), name
    assert forced.sum() / moves.sum() == pytest.approx(theirs["forced_move_share"], abs=0.005)

    regions = env._rules.board.regions
    drawn = Counter(np.asarray(first._table.regions.words[0]).tolist())
    sets = recorded["region_sets"][str(players)]
    chances = {sum(1 << regions.index(r) for r in s["regions"]): s["probability"] for s in sets}
    assert set(drawn) == set(chances)
    expected = np.array(list(chances.values())) * games / sum(chances.values())
    assert stats.chisquare([drawn[mask] for mask in chances], expected).pvalue > 1e-4
    exact = sorted(filter(None, env._rules.region_chances))
    chex.assert_trees_all_close(np.array(exact), np.sort(list(chances.values())), atol=1e-6)
