"""The rollout search, on games and policies small enough to work out by hand."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents.core.network import Architecture, Network, Output
from agents.core.policy import Objective, Policy, PolicyMetadata
from agents.core.spec import GameSpec
from agents.networks.agent import PolicyAgent
from agents.search.guided import guided_search
from agents.search.playouts import Playouts
from agents.search.rollout import RolloutSearch, rollout_search
from powergrid_jax._xla.loops import gpu_forms
from tests.games import Nim
from tests.helpers import random_states
from tests.watching import POLICY


def keys(count, seed=0):
    return jax.random.split(jax.random.key(seed), count)


def policy(spec, think, custom=(), home="{}", **objective):
    """`think` gives the logits and the observer's value for an observation."""

    class ByHand(Network):
        def apply(self, params, observation):
            batched = observation.allowed.ndim > 1
            logits, value = (jax.vmap(think) if batched else think)(observation.inputs)
            return Output(logits.astype(jnp.float32), value.astype(jnp.float32)[..., None])

        values_rivals = False

    metadata = PolicyMetadata("", (home,), (), (), True, custom, Objective(**objective))
    return PolicyAgent({}, spec, ByHand(spec.wrapper, Architecture("by hand")), metadata)


class State(NamedTuple):
    moves: Any
    cards: Any
    current_player: Any
    rewards: Any
    terminated: Any

    truncated = False

    @property
    def legal_action_mask(self):
        return jnp.ones(3, bool)


class Cards:
    """Each seat sees only its own card, from 0 to 2. `pay` says what an action gives seat 0."""

    num_players, num_actions = 2, 3

    def __init__(self, pay):
        self._pay = pay

    def holding(self, cards):
        return State(jnp.int32(0), cards, jnp.int32(0), jnp.zeros(2), jnp.bool_(False))

    def init(self, key):
        return self.holding(jax.random.randint(key, (2,), 0, 3))

    def step(self, state, action):
        amount, ends = self._pay(state, action)
        rewards = amount * jnp.array([1.0, -1.0])
        return State(state.moves + 1, state.cards, 1 - state.current_player, rewards, ends)

    def observe(self, state, seat):
        return {"cards": jnp.where(jnp.arange(2) == seat, state.cards, -1), "moves": state.moves}

    def resample_hidden(self, key, state):
        own = jnp.arange(2) == state.current_player
        return state._replace(cards=jnp.where(own, state.cards, self.init(key).cards))


def test_it_finds_what_beats_its_policy_and_searches_only_where_it_is_to_move():
    spec = GameSpec(Nim())
    takes_one = policy(spec, lambda _: (jnp.array([1, 0, -1]), jnp.zeros(())))
    stones = np.arange(1, 12)
    states = jax.vmap(lambda n: spec.wrapper.step(Nim().at(n + 1, 1), 0))(stones)
    act = jax.vmap(rollout_search(spec, takes_one, 32, 96, 0))
    # Whoever leaves an even number wins, if both go on taking one.
    assert act(keys(11), states, stones > 0).tolist() == (1 - stones % 2).tolist()
    assert act(keys(11), states, stones == 4).tolist() == (stones == 4).tolist()


def test_it_sees_no_hidden_card_and_nor_do_the_rivals_that_it_plays_out():
    def pay(state, action):
        """Seat 0 folds, bets that the other card is 0, or dares the rival to name its own."""
        first = jnp.array([0, jnp.where(state.cards[1] == 0, 2, -2), 0])[action]
        second = jnp.where(action == state.cards[0], -1, 1)
        return jnp.where(state.moves == 0, first, second), (state.moves > 0) | (action < 2)

    def think(seen):
        """It folds. As the rival it names the card of seat 0 if it sees that, or else 0."""
        named = jnp.where(seen["moves"] == 0, 0, seen["cards"][0].clip(0))
        return jax.nn.one_hot(named, 3), jnp.zeros(())

    spec, deals = (
        GameSpec(Cards(pay)),
        np.array([[own, other] for own in range(3) for other in range(3)]),
    )
    act = jax.vmap(rollout_search(spec, policy(spec, think), 512, 8, 0), in_axes=(None, 0))
    actions = act(jax.random.key(0), jax.vmap(spec.game.holding)(deals))
    assert actions.reshape(3, 3).tolist() == [[0, 0, 0], [2, 2, 2], [2, 2, 2]]


def test_rivals_are_sampled_and_keep_their_habits_while_the_searcher_plays_its_best():
    def pay(state, action):
        """The digits of the return are the actions after the first: rival, own, rival."""
        return jnp.array([0, 1, 10, 100])[state.moves] * action, state.moves == 3

    spec, odds = GameSpec(Cards(pay)), np.array([0.6, 0.3, 0.1])
    playouts = Playouts(spec, policy(spec, lambda _: (jnp.log(odds), jnp.zeros(()))), 8, 0.5)
    states, play = jax.vmap(spec.game.init)(keys(2000)), jax.jit(playouts.returns)
    found, after_another = (
        np.int32(play(keys(2000, 1), states, np.full(2000, first), np.ones(2000, bool)))
        for first in (0, 1)
    )
    np.testing.assert_array_equal(found, after_another)
    shares = [np.mean(found == digits) for digits in (0, 101, 202)]
    assert sum(shares) == pytest.approx(1)
    np.testing.assert_allclose(shares, odds**2 / (odds**2).sum(), atol=0.03)


def test_it_does_not_count_on_a_rivals_likeliest_move():
    def pay(state, action):
        """Seat 0 folds, or dares. A dare wins a little if the rival folds, and else loses much."""
        answer = jnp.where(action == 0, 1, -9)
        return jnp.where(state.moves == 0, 0, answer), (state.moves > 0) | (action == 0)

    spec = GameSpec(Cards(pay))
    timid, state = (
        policy(spec, lambda _: (jnp.array([1, 0, 0]), jnp.zeros(()))),
        spec.game.init(keys(1)[0]),
    )
    by_temperature = [rollout_search(spec, timid, 512, 8, t)(keys(1)[0], state) for t in (0, 1)]
    assert [bool(action) for action in by_temperature] == [True, False]


class Shaped(GameSpec):
    def potential(self, state):
        return jnp.array([100.0, -100.0])

    def margin(self, state):
        return jnp.array([1000.0, -1000.0])


@pytest.mark.parametrize(
    ("horizon", "trained", "expected"),
    [
        # Seat 0 decides after 4 and 6 moves, and is then paid 3 + 3 * 1, and 3 + 5 * 1.
        (8, {}, (6 + 40 + 8 + 60) / 2),
        (8, {"shaping": 0.5, "margin": 1}, (6 + 40 + 8 + 60) / 2 + 50),
        (1, {}, 3 + 10),  # no decision of its own, so the last state counts
        (3, {"gamma": 0.5}, 3 + 0.5 * (1 + 20)),
        (16, {"shaping": 0.5, "margin": 0.5}, 3 + 9 + 500),
        (8, {"custom": ("reward",)}, 3 + 9),  # only the game's own rewards, to the end
        (8, {"home": '{"reward": "another"}', "margin": 1}, 3 + 9),
    ],
)
def test_a_playout_is_worth_the_return_that_the_policy_learned(horizon, trained, expected):
    spec = Shaped(Cards(lambda state, action: (action + 1, state.moves == 9)))

    def think(seen):
        observes_own_seat = seen["cards"][0] >= 0
        return jnp.array([1, 0, 0]), jnp.where(observes_own_seat, 10, -7) * seen["moves"]

    playouts = Playouts(spec, policy(spec, think, **trained), horizon, 0)
    states = jax.vmap(spec.game.holding)(np.zeros((1, 2), np.int32))
    found = jax.jit(playouts.returns)(keys(1), states, np.array([2]), np.array([True]))
    assert found.tolist() == pytest.approx([expected])


class Collecting(GameSpec):
    """The potential of seat 0 is its own card, as if that were its cities."""

    def potential(self, state):
        return state.cards[0] * jnp.array([1.0, -1.0])


class Building(Cards):
    def step(self, state, action):
        """The first action becomes the card of seat 0, which pays it in the end."""
        cards = jnp.where(state.moves == 0, action, state.cards)
        return super().step(state, action)._replace(cards=cards)

    def resample_hidden(self, key, state):
        return state


def test_a_policy_judges_with_the_potential_that_its_network_leaves_out():
    spec = Collecting(Cards(lambda state, action: (0, False)))
    shaped = policy(spec, lambda _: (jnp.zeros(3), jnp.float32(0.25)), shaping=0.5)
    assert shaped.judge(spec.game.holding(jnp.array([2, 0])))[1].tolist() == [1.25, -0.75]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pay", "shaping"),
    [
        (lambda state, _: (state.cards[0] * (state.moves == 50), state.moves == 50), 1),
        (lambda state, action: (action * (state.moves == 0), state.moves == 50), 0),
    ],
    ids=["in the potential", "paid on the way"],
)
def test_the_tree_search_counts_what_a_move_gains(pay, shaping):
    spec = Collecting(Building(pay))
    idle = policy(spec, lambda _: (jnp.array([0.1, 0, 0]), jnp.zeros(())), shaping=shaping)
    assert guided_search(spec, idle, 8)(keys(1)[0], spec.game.holding(jnp.zeros(2, int))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("search", [None, guided_search, rollout_search])
def test_a_policy_whose_logits_are_nan_does_not_play_on(search):
    spec = GameSpec(Nim())
    broken = policy(spec, lambda seen: (jnp.array([0, 1, 0]) / seen[0] * seen[0], jnp.zeros(())))
    agent = search(spec, broken, *[8, 8][: 1 + (search is rollout_search)]) if search else broken
    with pytest.raises(ValueError, match="cannot choose: its network gave NaN"):
        agent(keys(1)[0], spec.wrapper.init(keys(1)[0]))


@pytest.mark.slow
def test_the_budget_goes_to_close_calls_and_is_never_passed_on_any_device():
    def pay(state, action):
        """With the own card 0 nothing beats folding, with 1 a move surely does, with 2 perhaps."""
        luck, bet = state.cards[1] - 1, (state.cards[1] * 2 % 3) - 1
        others = jnp.array([[-1, -1], [1, -1], [bet + 0.2, bet + 0.1]])[state.cards[0]]
        return 50 * luck + jnp.where(action == 0, 0, others[action - 1]), True

    spec, own = GameSpec(Cards(pay)), np.arange(90) % 3
    search = RolloutSearch(spec, policy(spec, lambda _: (jnp.array([1, 0, 0]), jnp.zeros(()))), 96)
    states = jax.vmap(spec.game.holding)(np.stack([own, own], axis=1))

    def race(states):
        return search.race(keys(90), states, search.candidates(states), jnp.ones(90, bool))

    found = jax.device_get(jax.jit(race)(states))
    # The luck is the same for all moves, so the first round of 3 moves in 4 worlds settles two.
    for card, best in (0, 0), (1, 1):
        assert set(zip(found.best[own == card], found.spent[own == card], strict=True)) == {
            (best, 12)
        }
    assert (found.gain[own == 1] == 1).all()
    assert 24 < found.spent[own == 2].mean() < 90 < found.spent.max() <= 96
    with gpu_forms(True):
        np.testing.assert_equal(jax.device_get(jax.jit(race)(states)), found)


@pytest.mark.slow
def test_noise_seldom_overrules_a_policy_that_is_sure():
    spec = GameSpec(Cards(lambda state, action: ((state.cards[1] + action) % 3 - 1, True)))
    sure = policy(spec, lambda _: (jnp.array([10, 0, 0]), jnp.zeros(())))
    act = jax.vmap(rollout_search(spec, sure, 32, 8))
    assert np.mean(act(keys(400), jax.vmap(spec.game.init)(keys(400, 1))) > 0) < 0.2


def test_a_policy_file_keeps_what_its_values_mean(tmp_path):
    old = Policy.read(POLICY / "policy.safetensors")
    assert old.metadata.objective == (1, 1, 1, True)
    changed = old.metadata._replace(objective=Objective(0.9, 0.25, 0.5))
    old._replace(metadata=changed).write(tmp_path / "policy", {})
    assert Policy.read(tmp_path / "policy").metadata == changed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("budget=1", "from 2 to 4,096 playouts, not 1"),
        ("horizon=0", "from 1 to 10,000 decisions, not 0"),
        ("temperature=-1", "from 0 to 100, not -1"),
        ("temperature=nan", "from 0 to 100, not nan"),
        ("simulations=0", "1 to 1,024 simulations, not 0"),
        ("simulations=many", "simulations of search is a whole number"),
        ("simulations=8,budget=8", "the tree search, which takes no budget"),
    ],
)
def test_bad_options_get_a_message(options, message):
    with pytest.raises(ValueError, match=message):
        agents.load(f"search:{options}", pg.make())


@pytest.mark.exhaustive
def test_it_teaches_a_policy_what_beats_that_policy():
    game = GameSpec(Nim())
    takes_one = policy(game, lambda _: (jnp.array([1, 0, -1]), jnp.zeros(())))
    teacher, quick = (
        rollout_search(game, takes_one, 32, 16, 0),
        {"evaluations": 0, "progress": False},
    )
    run = agents.train(game.game, imitate=teacher, num_envs=64, total_steps=20_000, **quick)
    learned = [int(run.policy(jax.random.key(0), Nim().at(stones))) for stones in range(3, 9)]
    assert learned == [0, 1, 0, 1, 0, 1]


@pytest.mark.slow
def test_in_power_grid_it_plays_legally_and_is_blind_to_the_pile_and_to_hidden_money():
    tournament = {"hidden_money": True, "regions": "draft", "bids": "any"}
    env, states = random_states(
        rules="recharged", board="northern-europe", num_players=2, **tournament
    )
    has_choice = np.asarray(states.num_legal_actions) > 1
    states = jax.tree.map(lambda leaf: leaf[has_choice], states)
    count = len(states.illegal)
    act = jax.jit(jax.vmap(agents.load("search:horizon=32", env)))
    actions = np.asarray(act(keys(count), states))
    assert states.legal_action_mask[np.arange(count), actions].all()
    assert (actions != act(keys(count, 1), states)).any(), "the worlds matter"
    resampled = jax.jit(jax.vmap(env.resample_hidden))(keys(count, 2), states)
    assert (resampled.money != states.money).any()
    np.testing.assert_array_equal(act(keys(count), resampled), actions)
