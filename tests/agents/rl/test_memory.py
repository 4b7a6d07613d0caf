"""Policies with a memory learn what no other can, and play wherever whole games are played."""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import agents
import powergrid_jax as pg
from agents import rl
from agents.arena import blocks
from tests.powergrid_jax.interop.adapters import ID
from tests.watching import game_against, paper_game

pytestmark = pytest.mark.slow
QUICK = {"num_envs": 64, "evaluations": 0, "stagger": False, "progress": False}


class State(NamedTuple):
    cards: Any
    moves: Any
    rewards: Any

    truncated = False
    current_player = property(lambda self: self.moves % 2)
    terminated = property(lambda self: self.moves == 8)
    # The second turn is forced, and so must not move a memory on.
    legal_action_mask = property(lambda self: jnp.array([True, self.moves // 2 != 1]))


class Recall:
    """Each seat sees its card at its first turn alone, and is paid for naming it at its fourth."""

    num_players = num_actions = 2

    def init(self, key):
        return State(jax.random.randint(key, (2,), 0, 2), jnp.int32(0), jnp.zeros(2))

    def step(self, state, action):
        right = (state.moves >= 6) & (action == state.cards[state.current_player])
        return State(state.cards, state.moves + 1, right * jax.nn.one_hot(state.current_player, 2))

    def observe(self, state, seat):
        card = (state.moves < 2) * (2 * state.cards[seat] - 1)
        return jnp.append(jax.nn.one_hot(state.moves // 2, 4), card)


class GRU(nn.Module):
    num_actions: int

    def initial_memory(self):
        return jnp.zeros(8)

    @nn.compact
    def __call__(self, observation, memory):
        memory, _ = nn.GRUCell(8)(memory, observation)
        return nn.Dense(self.num_actions)(memory), nn.Dense(1)(memory), memory


GAME = Recall()


@functools.cache
def trained():
    settings = {"total_steps": 40_000, "learning_rate": 0.02, "scheme": "league", "turn_length": 3}
    return agents.train(GAME, network=GRU, minibatch_size=256, **settings, **QUICK)


@pytest.mark.parametrize("queued", [False, True])
def test_a_gru_recalls_a_card_that_it_can_no_longer_see(queued, monkeypatch):
    monkeypatch.setattr(blocks, "on_gpu", lambda: queued)
    policy = trained().policy
    assert agents.match(GAME, [policy, policy], games=64).returns == [1, 1]


def test_its_past_policies_recall_theirs_too():
    results = [row["results"]["past"] for row in trained().metrics[-8:]]
    won = sum(r["wins"] for r in results) / sum(r["games"] for r in results)
    assert 0.45 < won < 0.58  # against a rival that forgets, it would win three quarters


def test_it_plays_as_an_opponent_of_a_learner_that_cannot_recall():
    run = agents.train(GAME, opponents=trained().policy, total_steps=8000, hidden=8, **QUICK)
    results = [result for row in run.metrics for result in row["results"].values()]
    won = sum(r["wins"] for r in results) / sum(r["games"] for r in results)
    assert won == pytest.approx(0.25, abs=0.03)


def test_and_in_gymnasium_after_it_was_saved(tmp_path):
    trained().policy.save(tmp_path / "gru")
    opponent = agents.load(tmp_path / "gru", GAME, network=GRU)
    env = gymnasium.make(ID, game=GAME, opponents=opponent)
    for seed in range(8):
        env.reset(seed=seed)
        assert [env.step(0)[2] for _ in range(4)][-1]
        assert env.unwrapped.game_state.rewards[1] == 1


def test_where_it_cannot_play_the_error_says_why():
    policy, key = trained().policy, jax.random.key(0)
    with pytest.raises(ValueError, match="has a memory, so one position is not enough"):
        policy(key, GAME.init(key))
    with pytest.raises(ValueError, match="search cannot run on a policy with a memory"):
        agents.load("search", GAME, policy=policy)
    with pytest.raises(ValueError, match="which the algorithm PPO does not train"):
        agents.train(GAME, network=GRU, algorithm=rl.PPO)


def test_learning_runs_the_memories_again_as_the_rollout_had_them():
    settings = QUICK | {"total_steps": 2000, "learning_rate": 1e-12, "rollout_length": 11}
    run = agents.train(GAME, network=GRU, skip_forced=False, **settings)
    assert max(row["approx_kl"] for row in run.metrics) < 1e-7


def test_the_play_page_and_saved_games_give_it_the_memory_that_it_had(tmp_path):
    env, key = paper_game().env, jax.random.key(0)
    network = rl.network(env, GRU)
    policy = rl.policy(network, network.init(key))
    game = game_against(env, env.from_setup(paper_game().setup), policy, seat=2)

    def play(choices):
        for _ in range(choices):
            game.choose(game.opinion_of(policy))
            while not game.persons_turn:
                game.advance()

    play(5)
    before = [move.action for move in game.moves]
    game.undo()
    game.undo()
    play(2)
    assert [move.action for move in game.moves] == before

    memories, judged = [policy.initial_memory()] * 3, 0
    for move in game.moves:
        if move.before.num_legal_actions > 1:
            odds, _ = policy.judge(move.before, memories[move.seat])
            action, memories[move.seat] = policy.step(key, move.before, memories[move.seat])
            assert env.action_names[action] == move.action
            if move.judgement:
                np.testing.assert_allclose(move.judgement[0], odds, atol=1e-6)
                judged += 1
    assert judged > 4

    short = pg.make(num_players=3, max_rounds=2)
    agents.match(short, [policy] * 3, games=1, save=tmp_path)
    saved = pg.load_game(tmp_path / "game-0.json")
    for number, judgement in saved.judgements.items():
        assert max(judgement.choices, key=judgement.choices.get) == saved.actions[number]
