"""What users call: arguments, steps, set-ups, observations, rewards and hidden things."""

import functools
import json
import pickle
import subprocess
import sys

import chex
import jax
import numpy as np
import pytest
from scipy import stats

import powergrid_jax as pg
from powergrid_jax import ticket_to_ride
from tests.powergrid_jax.ticket_to_ride.tables import YARD, Game, cards, random_game

ENV = ticket_to_ride.make()
PAPER = ticket_to_ride.make(observation="paper")
KEY = jax.random.key(0)


@functools.cache
def game():
    return random_game(ENV, 1, {"claim": 0.1})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "classic"}, "valid choices: engine, paper, printed"),
        ({"board": "germany"}, "valid choices: small, usa, or the path"),
        ({"num_players": 3}, "num_players on the board 'small': .* from 2 to 2, not 3"),
        ({"reward": "pytag"}, "reward: unknown choice"),
        ({"observation": "some"}, "observation: unknown choice"),
        ({"last_rounds": True}, "did you mean 'last_round'"),
        ({"last_round": 1}, "last_round: expected true or false"),
        ({"end_cars": 10}, "end_cars: .* from 0 to 9"),
        ({"max_turns": 10**6}, "max_turns: .* to 10000"),
        ({"tickets_kept_at_start": 3}, "tickets_kept_at_start: .* from 1 to 2"),
        ({"tickets_dealt": 5}, "has 8 tickets, and the set-up for 2 players needs 10"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ticket_to_ride.make(**arguments)


@pytest.mark.parametrize(
    "env",
    [
        ENV,
        ticket_to_ride.make("Printed", "USA", 4, reward="paper", end_cars=5),
        ticket_to_ride.make("printed", tickets_dealt=1, tickets_kept_at_start=1),
        ticket_to_ride.make("engine", YARD, tickets_dealt=3),
    ],
    ids=repr,
)
def test_settings_and_pickles_give_the_same_game(env):
    for copy in (
        ticket_to_ride.make(**json.loads(json.dumps(env.settings))),
        pickle.loads(pickle.dumps(env)),
    ):
        assert (copy, hash(copy), repr(copy)) == (env, hash(env), repr(env))
    assert env not in (PAPER, pg.make())


def test_a_game_is_the_same_however_it_is_spelt():
    offers = {"tickets_dealt": 3, "tickets_kept_at_start": 2}
    assert ticket_to_ride.make(endless_piles=True, **offers) == ticket_to_ride.make("engine")
    assert ticket_to_ride.make(end_cars=3).settings == ENV.settings


@pytest.mark.slow
def test_importing_power_grid_leaves_this_game_out_and_importing_it_starts_no_back_end():
    code = """if True:
        import sys, powergrid_jax
        assert not [name for name in sys.modules if "ticket_to_ride" in name]
        from powergrid_jax import ticket_to_ride
        ticket_to_ride.make("printed", "usa").action_names
        assert not sys.modules["jax._src.xla_bridge"].backends_are_initialized()
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_init_and_step_return_the_same_types():
    states, _ = game()
    first, last = ([jax.typeof(leaf) for leaf in jax.tree.leaves(states[i])] for i in (0, -1))
    assert first == last
    assert not any(kind.weak_type for kind in first)


@pytest.mark.parametrize("action", [-1, 0, 77, 78, 128 + 7, 2**40])
def test_an_illegal_action_changes_nothing(action):
    first = game()[0][0]
    after = ENV.step(first, action)
    assert after.illegal
    chex.assert_trees_all_equal((after._table, after._legal), (first._table, first._legal))


def test_a_finished_game_stays_finished_and_pays_once():
    last = game()[0][-1]
    assert sorted(last.rewards.tolist()) == [-1, 1]
    assert np.flatnonzero(last.legal_action_mask).tolist() == [0]
    after = ENV.step(last, 0)
    chex.assert_trees_all_equal(after._table, last._table)
    assert not after.illegal
    assert not after.rewards.any()


def test_states_of_other_games_and_batches_are_refused():
    state = game()[0][0]
    others = {
        "another game": (ticket_to_ride.make("engine"), state),
        "another reward": (ticket_to_ride.make(reward="paper"), state),
        "use jax.vmap": (ENV, jax.tree.map(lambda leaf: np.stack([leaf] * 2), state)),
        "a State of ticket-to-ride": (ENV, "state"),
    }
    for message, (env, given) in others.items():
        with pytest.raises(ValueError, match=message):
            env.step(given, 0)


def test_random_actions_are_uniform_over_the_legal_ones():
    state = max(game()[0], key=lambda state: np.asarray(state.legal_action_mask).sum())
    legal = np.flatnonzero(state.legal_action_mask)
    drawn = jax.vmap(ENV.random_action, (0, None))(jax.random.split(KEY, 4000), state)
    counts = np.bincount(drawn, minlength=ENV.num_actions)[legal]
    assert counts.sum() == 4000
    assert stats.chisquare(counts).pvalue > 1e-3
    assert state.num_legal_actions == len(legal)
    assert [ENV.nth_legal_action(state, n) for n in (0, 7, 999)] == legal[[0, 7, -1]].tolist()


@pytest.mark.slow
def test_draws_are_uniform_and_independent():
    states = jax.vmap(ENV.init)(jax.random.split(KEY, 20_000))
    row, offer = np.asarray(states.face_up), np.asarray(states.offer)
    pairs = np.bincount(5 * row[:, 0] + row[:, 1]).reshape(5, 5)
    assert stats.chisquare(pairs, 20_000 * 6 * (6 - np.eye(5)) / (30 * 29), axis=None).pvalue > 1e-3
    assert stats.chisquare(np.bincount(8 * row[:, 0] + offer[:, 0])).pvalue > 1e-3
    offers = np.bincount(8 * offer[:, 0] + offer[:, 1], minlength=64).reshape(8, 8)
    assert not offers.trace()
    assert stats.chisquare(offers[~np.eye(8, dtype=bool)]).pvalue > 1e-3


def test_a_live_game_can_be_played_again_from_its_set_up():
    states, actions = game()
    state = ENV.from_setup(json.loads(json.dumps(ENV.setup(states[0], actions))))
    for action in actions:
        state = ENV.step(state, action)
    assert ENV.position(state) == ENV.position(states[-1])
    assert [len(drawn) for drawn in ENV.setup(states[0]).values()] == [13, 2]
    with pytest.raises(ValueError, match="needs the first state"):
        ENV.setup(states[1])
    with pytest.raises(ValueError, match=r"actions\[0\]: 'draw_pile' cannot be played"):
        ENV.setup(states[0], [0])


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"cards": cards("rbygw rrbb yygg")}, "'tickets' is missing"),
        ({"cards": ["pink"], "tickets": [0, 1]}, r"cards\[0\]: unknown card 'pink'"),
        ({"cards": cards("rrrrr rrbb yygg"), "tickets": [0, 1]}, r"cards\[6\]: 'red' is not in"),
        ({"cards": cards("rbygw rrbb yygg"), "tickets": [1, 1]}, r"tickets\[1\]: 1 is not in"),
        ({"cards": cards("rbygw rrbb yygg"), "tickets": [1, 8]}, "from 0 to 7, not 8"),
        ({"cards": cards("rbygw"), "tickets": [0, 1]}, "needs at least 13, not 5"),
    ],
)
def test_an_impossible_set_up_is_refused(setup, message):
    with pytest.raises(ValueError, match=message):
        ENV.from_setup(setup)


def opened(env):
    """Seat 1 is about to choose from its second offer."""
    game = Game(env, "rbygw rrbw yygg", [7, 2, 0, 1, 5, 3])
    return game.play("keep_0_1 keep_1 claim_0_red2 draw_tickets")


def test_the_papers_observation():
    state = opened(PAPER).state
    assert (PAPER.observation_size, sum(PAPER.observation_choices)) == (38, 169)
    assert PAPER.observe(state, 0).tolist() == [
        *(1, *[0] * 15),
        *(8, 10),
        *(0, 1, 2, 3, 4),
        *(0, 1, 0, 0, 1),
        *(0, 0, 1, 0, 0, 0, 0, 1),
        *(0, 0),
    ]
    seen = dict(zip(PAPER.observation_names, PAPER.observe(state, 1).tolist(), strict=True))
    expected = {"route_0": 2, "seat_0/cars": 10, "hand/green": 2, "offer_0": 6, "offer_1": 4}
    assert seen.items() >= expected.items()


def test_the_full_observation_counts_seats_from_the_observer():
    state, names = opened(ENV).state, ENV.observation_names
    assert len(set(names)) == len(names)
    first, second = (dict(zip(names, ENV.observe(state, s).tolist(), strict=True)) for s in (0, 1))
    assert 0 <= min(first.values()) < max(first.values()) == 1
    for name in ("seat_0/route_0", "seat_1/to_move", "open/ticket_7", "hand/at_least_1/wild"):
        assert (first[name], second[name]) == (1, 0), name
    for name in ("seat_1/route_0", "offer_0/ticket_5", "open/ticket_1", "hand/at_least_2/green"):
        assert (first[name], second[name]) == (0, 1), name
    for name, value in {"free/route_0": 0, "face_up_4/wild": 1, "phase/tickets": 1}.items():
        assert first[name] == second[name] == value
    assert first["seat_0/cars"] == second["seat_1/cars"] == pytest.approx(0.8)


@pytest.mark.slow
def test_the_full_observation_has_one_size_on_a_board():
    two, five = (ticket_to_ride.make("paper", YARD, seats) for seats in (2, 5))
    assert two.observation_names == five.observation_names


@pytest.mark.slow
def test_the_papers_rewards_are_the_movers_changes_of_score_without_the_bonus():
    env = ticket_to_ride.make(reward="paper", longest_bonus=10)
    game = Game(env, "rbygw rrww yygg", [7, 2, 0, 1])
    rewards = []
    for move in ("keep_0", "keep_0_1", "claim_11_red1", "claim_6_green1", "claim_12_red1"):
        rewards.append(game.play(move).state.rewards.tolist())
    assert rewards == [[-2, 0], [0, -9], [1, 0], [0, 1], [1 + 2 * 2, 0]]
    assert not env.step(game.state, -1).rewards.any()
    rng, paid = np.random.default_rng(0), np.sum(rewards, axis=0)
    while game.phase != "over":
        paid += game.play(rng.choice(sorted(game.legal))).state.rewards
    rows = sorted(env.standings(game.state), key=lambda row: row["seat"])
    assert paid.tolist() == [row["score"] - row["bonus"] for row in rows] != game.scores


def test_a_seats_position_hides_what_it_cannot_see():
    seen = ENV.position(opened(ENV).state, seat=0)
    assert [seen[key] for key in ("pile", "ticket_pile", "offer")] == [None] * 3
    assert [seen[key][1] for key in ("hands", "open_tickets", "done_tickets", "scores")] == [
        None
    ] * 4
    assert (seen["open_tickets"][0], seen["hand_sizes"], seen["ticket_counts"]) == (
        [2, 7],
        [2, 4],
        [2, 1],
    )


def test_games_that_differ_only_in_hidden_things_look_and_are_redealt_alike():
    one = Game(ENV, "rbygw rrbw yygg bb", [7, 2, 0, 1, 5, 3]).play("keep_0 keep_1").state
    other = Game(ENV, "rbygw rrbw wwbr yy", [7, 2, 4, 5, 0, 1]).play("keep_0 keep_1").state
    for env in (ENV, PAPER):
        np.testing.assert_array_equal(env.observe(one, 0), env.observe(other, 0))
        assert (env.observe(one, 1) != env.observe(other, 1)).any()
    chex.assert_trees_all_equal(*(ENV.resample_hidden(KEY, state) for state in (one, other)))


def check_redealing(env):
    states, _ = random_game(env, 2, {"claim": 0.05, "draw_tickets": 3})
    redeal = jax.jit(env.resample_hidden)
    changed = set()
    for number, state in enumerate(states[:-1]):
        seat, new = int(state.current_player), redeal(jax.random.key(number), state)
        assert env.position(new, seat=seat) == env.position(state, seat=seat)
        before, after = env.position(state), env.position(new)
        changed |= {key for key in before if before[key] != after[key]}
        cards, tickets = [], []
        for position in (before, after):
            piles = position["pile"], *position["hands"]
            cards.append([sum(pile[card] for pile in piles) for card in env.board.cards])
            held = (*position["open_tickets"], *position["done_tickets"])
            tickets.append(np.concatenate([position["ticket_pile"], position["offer"], *held]))
        assert cards[0] == cards[1]
        sets = 1 if state._table.tickets.sets is None else state._table.tickets.sets
        assert np.bincount(tickets[1].astype(int)).max() <= sets
    assert changed >= {"hands", "pile", "open_tickets", "ticket_pile", "scores"}
    assert env.position(redeal(KEY, states[-1])) == env.position(states[-1])


@pytest.mark.slow
@pytest.mark.parametrize("table", ["paper", "printed", "both"])
def test_redealing_keeps_all_that_the_mover_sees_and_every_card(table):
    check_redealing(
        {
            "paper": ENV,
            "printed": ticket_to_ride.make("printed", YARD, 4),
            "both": ticket_to_ride.make("engine", return_tickets=True, max_turns=60),
        }[table]
    )


def test_redealing_is_uniform_over_what_the_mover_has_not_seen():
    state = Game(ENV, "rbygw rrbw yygg", [7, 2, 0, 1]).play("keep_0 keep_1").state
    redealt = [ENV.resample_hidden(jax.random.key(seed), state) for seed in range(700)]
    positions = [ENV.position(state) for state in redealt]
    tickets = np.bincount([position["open_tickets"][1][0] for position in positions], minlength=8)
    assert tickets[7] == 0
    assert stats.chisquare(tickets[:7]).pvalue > 1e-3
    hands = np.mean([list(position["hands"][1].values()) for position in positions], axis=0)
    np.testing.assert_allclose(hands, 4 * np.array([3, 4, 5, 5, 4]) / 21, atol=0.1)
