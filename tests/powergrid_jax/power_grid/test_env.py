"""The interface: its types, its errors, rewards and observations."""

import dataclasses
import subprocess
import sys
from collections import Counter

import chex
import flax.serialization
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import PartitionSpec
from scipy import stats

import powergrid_jax as pg
from tests.helpers import Game, each, one, random_states


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "deluxe"}, "'deluxe'.*paper, classic, recharged"),
        ({"board": "mars"}, "'mars'.*baden-wurttemberg.*usa"),
        ({"board": "usa"}, "'paper'.*'usa'.*classic, recharged"),
        ({"rules": "classic", "board": "north-america"}, "'classic'.*'north-america'.*paper"),
        ({"num_players": 2}, "2 cannot play.*3, 4, 5, 6"),
        ({"num_players": 4.0}, "num_players.*4.0"),
        ({"observation": "pixels"}, "'pixels'.*full, paper"),
        ({"rules": "classic", "observation": "paper"}, "'paper' needs the paper rules.*full"),
        ({"reward": None}, "None.*win, paper, pytag"),
        ({"bids": "any"}, "'any' needs the printed rules.*increment"),
        ({"max_rounds": 0}, "max_rounds.*1 to 1000000, not 0"),
        ({"hidden_money": "yes"}, "hidden_money.*true or false.*'yes'"),
        ({"alpha": float("nan")}, "alpha.*nan"),
        ({"regions": "west"}, "'west'.*random, draft"),
        ({"regions": ["west", "east"]}, "'east'.*north-east"),
        (
            {"regions": ["west", "mexico", "north-east", "northwest"]},
            "not 4 contiguous.*valid choices",
        ),
    ],
)
def test_a_bad_argument_is_named_with_the_valid_choices(arguments, message):
    with pytest.raises(ValueError, match=message):
        pg.make(**arguments)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"turn_order": [0, 1, 1]}, "duplicate seat 1"),
        ({"turn_order": [0, 1]}, "turn_order: expected 3 entries"),
        ({"market": [3, 4, 5, 6, 7, 8, 9, 41]}, "unknown plant 41; valid choices: 3, 4"),
        ({"market": [3, 4]}, "market: expected 8 entries"),
        ({"deck": [3, "step3"]}, "duplicate card 3"),
        ({"deck": [20]}, "'step3' is missing"),
        ({"deck": ["step3", 20]}, "last card must be 'step3'"),
        ({"regions": ["northeast", "northwest", "southwest"]}, "not 3 contiguous regions"),
        ({"reshuffle": [3]}, "missing: 4, 5"),
        ({"seed": 1}, "unknown key 'seed'"),
    ],
)
def test_an_impossible_set_up_is_refused(change, message):
    game = Game("recharged")
    with pytest.raises(ValueError, match=message):
        game.env.from_setup(game.setup | change)


def test_misuse_gets_a_clear_error():
    game = Game("paper")
    env, state = game.env, game.state
    for call, message in [
        (lambda: env.step(state, 1.0), "action: expected one whole number"),
        (lambda: env.step(state, "pass_round"), "action: expected one whole number"),
        (lambda: env.step(jax.tree.map(lambda x: x[None], state), 0), "use jax.vmap"),
        (lambda: pg.make().step(state, 0), "another game"),
        (lambda: pg.make(num_players=3, reward="pytag").step(state, 0), "another reward"),
        (lambda: env.observe(state, 3), "seat: .*0 to 2, not 3"),
        (lambda: env.observe(state, jnp.int32(3)), "seat: .*0 to 2, not 3"),
        (lambda: env.observe(state, np.array(-1)), "seat: .*0 to 2, not -1"),
        (lambda: env.routes_from(state, jnp.int32(47)), "city: .*0 to 46, not 47"),
        (lambda: env.position(state, seat=3), "seat: .*0 to 2, not 3"),
        (lambda: env.from_position({}, key=0), "key: expected a key"),
        (lambda: env.routes_from(state, 47), "city: .*0 to 46, not 47"),
        (lambda: env.setup(env.step(state, 0)), "first state"),
        (lambda: env.standings(state), "terminated"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("rules", ["paper", "recharged"])
def test_a_set_up_and_its_first_state_are_inverses(rules):
    env = pg.make(rules, num_players=3)
    state = env.init(jax.random.key(0))
    chex.assert_trees_all_equal(env.from_setup(env.setup(state)), state)
    assert pg.make(**env.settings).position(state) == env.position(state)


@pytest.mark.parametrize(
    "action", [1, 5, -1, 178, 192, -(2**31), 2**31 - 1, 2**32, np.int64(2**32)]
)
def test_an_illegal_action_only_sets_the_flag(action):
    game = Game("paper")
    after = game.env.step(game.state, action)
    assert after.illegal
    chex.assert_trees_all_equal(dataclasses.replace(after, illegal=game.state.illegal), game.state)
    assert not game.env.step(after, 0).illegal


@pytest.mark.parametrize("rules", ["paper", "recharged"])
def test_init_and_step_return_the_same_types_and_trace_once(rules):
    env = pg.make(rules, num_players=3)
    chex.clear_trace_counter()

    @jax.jit
    @chex.assert_max_traces(n=1)
    def whose_turn(state):
        return state.current_player

    first = env.init(jax.random.key(0))
    states = [
        first,
        env.from_setup(env.setup(first)),
        env.resample_hidden(jax.random.key(1), first),
    ]
    for state in [*states, env.step(first, env.random_action(jax.random.key(2), first))]:
        whose_turn(state)
        assert [*map(jax.typeof, jax.tree.leaves(state))] == [
            *map(jax.typeof, jax.tree.leaves(first))
        ]
    chex.assert_type([first.current_player, first.rewards], [jnp.int32, jnp.float32])


def test_it_traces_with_64_bit_types_switched_on():
    env = pg.make("recharged", "china", 3, hidden_money=True)
    with jax.enable_x64():
        key = jax.random.key(0)
        first = jax.eval_shape(env.init, key)
        after = jax.eval_shape(
            lambda s: env.step(env.resample_hidden(key, s), env.random_action(key, s)), first
        )
        assert jax.eval_shape(env.observe, first, 0).dtype == jnp.float32
    assert jax.tree.leaves(after) == jax.tree.leaves(first)


@pytest.mark.parametrize(
    "rules", ["paper", pytest.param("recharged", marks=pytest.mark.exhaustive)]
)
def test_it_works_under_shard_map(rules):
    env, keys = pg.make(rules, num_players=3), jax.random.split(jax.random.key(0), 4)

    def play(key):
        def move(state, key):
            return env.step(state, env.random_action(key, state)), None

        return jax.lax.scan(move, env.init(key), jax.random.split(key, 100))[0].money

    mesh, games = jax.sharding.Mesh(jax.devices()[:2], ("games",)), PartitionSpec("games")
    money = jax.jit(jax.shard_map(jax.vmap(play), mesh=mesh, in_specs=games, out_specs=games))(keys)
    state = env.init(keys[3])
    for key in jax.random.split(keys[3], 100):
        state = env.step(state, env.random_action(key, state))
    np.testing.assert_array_equal(money[3], state.money)


def test_importing_starts_no_back_end_and_needs_none_of_the_trainers_libraries():
    code = """if True:
        import sys, jax, chex
        before = dict(jax.config.values)
        import powergrid_jax
        powergrid_jax.make("classic")
        assert not {"optax", "distrax", "agents"} & set(sys.modules)
        import flax.serialization
        first = powergrid_jax.State(*range(7))
        assert "illegal" in flax.serialization.to_state_dict(first)
        import agents
        assert not jax._src.xla_bridge.backends_are_initialized()
        assert all(jax.config.values[name] == value for name, value in before.items())
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_flax_stores_a_state():
    game = Game("paper")
    first, later = game.state, game.play("auction_plant_4").state
    stored = flax.serialization.to_bytes({"state": later})
    restored = flax.serialization.from_bytes({"state": first}, stored)["state"]
    chex.assert_trees_all_equal(game.env.step(restored, 1), game.env.step(later, 1))
    with pytest.raises(ValueError, match="of another game"):
        flax.serialization.from_bytes({"state": Game("recharged").state}, stored)


@pytest.mark.parametrize(
    "options",
    [
        {"rules": "recharged", "board": "northern-europe", "hidden_money": True},
        pytest.param({"observation": "paper", "reward": "pytag"}, marks=pytest.mark.exhaustive),
        pytest.param(
            {"rules": "classic", "board": "baden-wurttemberg", "regions": "draft"},
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_it_traces_without_rank_promotion(options):
    env = pg.make(**options, num_players=2 if "rules" in options else 3)
    properties = [name for name, member in vars(pg.State).items() if isinstance(member, property)]

    def use_all(key):
        state = env.resample_hidden(key, env.step(env.init(key), 0))
        seen = env.observe(state, 0), env.observe_parts(state, 0), env.plant_cards(state)
        return seen, [getattr(state, name) for name in properties]

    with jax.numpy_rank_promotion("raise"):
        assert jax.eval_shape(lambda: use_all(jax.random.key(0)))[0][0].ndim == 1


def test_each_action_has_a_meaning():
    def meanings(env):
        fields = (meaning._asdict().items() for meaning in env.action_meanings)
        given = [{key: value for key, value in items if value is not None} for items in fields]
        return dict(zip(env.action_names, given, strict=True))

    printed = meanings(pg.make("classic", "germany", 2, bids="any", regions="draft"))
    region = pg.make("classic", "germany").regions[2]
    assert printed["auction_plant_42"] == {"kind": "auction", "plant": 42}
    assert printed["bid_17"] == {"kind": "bid", "amount": 17}
    assert printed["discard_3"] == {"kind": "discard", "slot": 3}
    assert printed["return_oil"] == {"kind": "return_fuel", "fuel": 1, "units": 1}
    assert printed["buy_uranium_6"] == {"kind": "buy", "fuel": 3, "units": 6}
    assert printed["build_city_0"] == {"kind": "build", "city": 0}
    assert printed[f"pick_region_{region}"] == {"kind": "pick_region", "region": 2}
    paper = meanings(pg.make())
    assert paper["run_8_gas1oil2"] == {"kind": "run", "plant": 8, "burns": (0, 1, 2, 0)}
    assert paper["run_11"] == {"kind": "run", "plant": 11, "burns": (0, 0, 0, 0)}
    for name in ("pass_round", "pass_bid", "increase_bid"):
        assert paper[name] == {"kind": name}


def test_random_actions_are_uniform_over_the_legal_ones():
    game = Game("paper").at("build")
    keys = jax.random.split(jax.random.key(0), 5000)
    counts = Counter(jax.vmap(game.env.random_action, (0, None))(keys, game.state).tolist())
    legal = np.flatnonzero(game.state.legal_action_mask).tolist()
    assert sorted(counts) == legal
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4
    in_order = [int(game.env.nth_legal_action(game.state, n)) for n in range(len(legal) + 1)]
    assert in_order == [*legal, legal[-1]]


def test_the_properties_of_a_batch_agree_with_the_positions():
    env, states = random_states(num_players=3)
    names = ("money", "round", "step", "turn_order", "plants", "cities", "fuel", "market", "phase")
    arrays = {name: np.asarray(getattr(states, name)) for name in names}
    for i in range(0, len(states.illegal), 13):
        position = env.position(one(states, i))
        for name in ("money", "round", "step", "turn_order"):
            assert arrays[name][i].tolist() == position[name]
        assert [row[row > 0].tolist() for row in arrays["plants"][i]] == position["plants"]
        assert [np.flatnonzero(row).tolist() for row in arrays["cities"][i]] == position["cities"]
        assert arrays["fuel"][i].tolist() == [list(held.values()) for held in position["fuel"]]
        assert np.trim_zeros(arrays["market"][i]).tolist() == position["market"]
        assert pg.PHASES[arrays["phase"][i]] == position["phase"]
    nested = jax.tree.map(lambda leaf: leaf.reshape(-1, 16, *leaf.shape[1:]), states)
    np.testing.assert_array_equal(nested.money.reshape(-1, 3), arrays["money"])


def test_listed_prices_are_what_a_player_pays():
    game = Game("paper").at("build", cities=[[1], [], [0]])
    state = game.state
    assert (state.house_prices[1], state.house_prices[5], state.house_prices[46]) == (0, 10, 0)
    assert state.routes[2, 5] == game.env.routes_from(state, 0)[5] == 8
    assert state.fuel_prices[0, 4] == 11
    assert state.fuel_prices[3, :3].tolist() == [9, 18, -1]


def ending(**options):
    game = Game("paper", **options).at("run", step=2, cities=[17, 4], plants=[[11], [24]])
    return game.play("run_11", "pass_round", "run_24", "pass_round")


def test_a_win_is_paid_once_to_every_seat_and_a_finished_game_stays_finished():
    game = ending()
    assert not game.state.rewards.any()
    over = game.play("pass_round").state
    assert (over.rewards.tolist(), bool(over.terminated), bool(over.truncated)) == (
        [-0.5, 1, -0.5],
        True,
        False,
    )
    assert game.legal() == ["pass_round"]
    for action in (0, 7):
        later = game.env.step(over, action)
        assert later.terminated
        assert not later.rewards.any()
        assert game.env.position(later) == game.env.position(over)


def test_a_game_is_truncated_after_its_last_round_without_a_winner():
    game = Game("paper", max_rounds=2).finish_round()
    assert not game.state.truncated
    game.finish_round().play("pass_round")
    assert (bool(game.state.truncated), bool(game.state.terminated), game["round"]) == (
        True,
        False,
        3,
    )
    assert (game.env.winners(game.state), game.legal()) == ([], ["pass_round"])
    assert not game.state.rewards.any()


def test_the_papers_reward_is_paid_once_a_round_for_power_and_income():
    game = ending(reward="paper", alpha=0.3, beta=0.7)
    np.testing.assert_allclose(game.state.rewards, [0, 0.3 * 3 / 21 + 0.7 * 44 / 150, 0], rtol=1e-6)
    assert not game.env.step(game.state, -1).rewards.any()


def test_the_pytag_reward_is_paid_at_each_move_in_the_bureaucracy_and_at_the_end():
    game = (
        Game("paper", reward="pytag").at("build", cities=[17, [40]], plants=[[24]]).finish_phase()
    )
    np.testing.assert_allclose(game.state.rewards, [0.8, 0, 0])
    np.testing.assert_allclose(game.play("run_24").state.rewards, [0.8 + 1.2 * 3 / 20, 0, 0])
    np.testing.assert_allclose(game.play("pass_round").state.rewards, [0, 0.8 / 17, 0], rtol=1e-6)
    assert game.finish_phase().state.rewards.tolist() == [4, -2, -2]


def seen_by(game, seat):
    values = game.env.observe(game.state, seat)
    chex.assert_shape(values, (game.env.observation_size,))
    return dict(zip(game.env.observation_names, values.tolist(), strict=True))


def test_the_full_observation_is_named_and_counts_seats_from_the_observer():
    game = Game("paper").at("choose", money=[10, 20, 30], plants=[[22]], cities=[[], [], [0]])
    seen = seen_by(game.play("auction_plant_4", "increase_bid"), 2)
    expected = {
        **{"seat_0.money": 0.3, "seat_1.money": 0.1, "seat_2.money": 0.2, "seat_3.present": 0},
        **{
            "seat_0.city_0": 1,
            "seat_1.city_0": 0,
            "city_0.cheapness": 0,
            "city_1.cheapness": 10 / 15,
        },
        **{"seat_1.plant_0.number": 22 / 50, "seat_1.plant_0.burns_gas": 1, "seat_1.capacity": 0.5},
        **{"auction.number": 4 / 50, "auction.bid": 5 / 50, "seat_2.high_bidder": 1, "task_bid": 1},
        **{"seat_0.to_move": 1, "step_1": 1, "market_3.on_offer": 1, "market_4.on_offer": 0},
        **{"plant_10_unseen": 0, "plant_11_unseen": 1, "coal_on_sale": 23 / 27},
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("rules", ["paper", "classic"])
def test_its_features_do_not_depend_on_the_number_of_players(rules):
    fewest, most = (pg.make(rules, num_players=n) for n in (3 if rules == "paper" else 2, 6))
    assert fewest.observation_names == most.observation_names


def test_different_positions_look_different():
    env, states = random_states(num_players=3)
    seen = np.asarray(jax.jit(jax.vmap(env.observe, (0, None)))(states, 0))
    assert np.isfinite(seen).all()
    positions = {}
    for row, state in zip(seen, each(states), strict=True):
        assert positions.setdefault(row.tobytes(), env.position(state)) == env.position(state)


def test_the_papers_observation_has_671_named_numbers_and_its_blind_spots():
    def seen(cities):
        game = Game("paper", observation="paper").set(step=2, cities=cities, plants=[[25]])
        return seen_by(game, 1)

    near = seen([[3], [3]])
    assert len(near) == 671
    assert [near[f"city_3.slot_{i}.{who}"] for i, who in enumerate(("other", "mine", "empty"))] == [
        1
    ] * 3
    assert near["seat_2.plant_0"] == pytest.approx(25 / 2500)
    assert seen([[17]]) == seen([[18]])
