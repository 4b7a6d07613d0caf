"""The Gymnasium adapter, with one game and with many."""

import copy
import itertools
import multiprocessing
import pickle
import warnings

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import agents
import powergrid_jax as pg
from benchmarks import gymnasium_steps
from powergrid_jax.interop import program
from tests.powergrid_jax.interop.adapters import (
    GAME,
    ID,
    SEAT,
    choose,
    in_mid_game,
    make,
    make_two,
    next_steps,
    play,
)


def test_gymnasiums_own_checks_pass():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # many of its checks only warn
        warnings.filterwarnings("ignore", ".*(infinity|is not legal now)")
        check_env(make().unwrapped)


def test_each_step_waits_for_the_learner_and_shows_what_it_may_see():
    env = make()
    money = [env.unwrapped.game.observation_names.index(f"seat_{i}.money") for i in range(3)]
    for observation, reward, terminated, truncated, info in play(env, seed=0):
        state = env.unwrapped.game_state
        assert terminated or truncated or state.current_player == SEAT
        assert observation[money] * 100 == pytest.approx([int(state.money[SEAT]), 0, 0])
        assert reward == pytest.approx(float(state.rewards[SEAT]))
        assert info["action_mask"].tolist() == state.legal_action_mask.tolist()
        assert env.unwrapped.action_masks().tolist() == state.legal_action_mask.tolist()
        assert not info["illegal"]


def test_the_learner_gets_its_result_whoever_ends_the_game_and_none_if_it_is_truncated():
    env, endings = make(), set()
    for seed in range(24):
        *_, (_, reward, terminated, truncated, info) = play(env, seed)
        state = env.unwrapped.game_state
        assert (terminated, truncated) == (state.terminated, state.truncated)
        assert info["win"] == state.winners[SEAT]
        endings.add((terminated, truncated, reward, info["win"]))
    assert endings == {(True, False, 4, 1), (True, False, -2, 0), (False, True, 0, 0)}
    with pytest.raises(ResetNeeded, match="over"):
        env.step(0)


def test_a_seed_decides_all_later_games_and_they_differ():
    def games(seed):
        env = make()
        return [[step[0].tobytes() for step in play(env, s)] for s in (seed, None)]

    first = games(3)
    assert first == games(3)
    assert first[0] != first[1] != games(4)[1]


def test_an_illegal_action_changes_nothing_and_warns_once():
    env, expected = make(), [step[0] for step in play(make(), seed=0)]
    generator, (observation, info) = np.random.default_rng(0), env.reset(seed=0)
    with pytest.warns(UserWarning, match="is not legal now") as caught:  # noqa: PT031
        for following in expected:
            same, reward, *_, info = env.step(info["action_mask"].argmin())
            assert (same.tolist(), reward, info["illegal"]) == (observation.tolist(), 0, True)
            observation, *_, info = env.step(choose(generator, info["action_mask"]))
            assert observation.tolist() == following.tolist()
    assert len(caught) == 1


@pytest.mark.parametrize("action", [-1, 178, 2**32, 0.0, True, None, "pass_round", [0]])
def test_an_action_outside_the_space_is_refused_and_the_game_goes_on(action):
    env = make()
    _, info = env.reset(seed=0)
    with pytest.raises(ValueError, match="action: expected a whole number"):
        env.unwrapped.step(action)
    assert not env.step(info["action_mask"].argmax())[-1]["illegal"]


def test_it_draws_the_table_as_the_learner_sees_it(capsys):
    for mode, form in (("ansi", "text"), ("svg", "svg"), ("human", "text")):
        env = make(render_mode=mode)
        env.reset(seed=0)
        game, state = env.unwrapped.game, env.unwrapped.game_state
        picture = capsys.readouterr().out[:-1] if mode == "human" else env.render()
        assert picture == game.render(state, form, seat=SEAT) != game.render(state, form)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": "expert"}, "agents.load"),
        ({"opponents": [min] * 3}, "one for each of the 2, not 3"),
        ({"seat": 3}, "seat: expected a whole number from 0 to 2"),
        ({"seat": None}, "seat: expected"),
        ({"render_mode": "png"}, "valid choices: ansi, human, rgb_array, svg"),
        ({"rules": "deluxe"}, "deluxe"),
        ({"num_envs": 0}, "num_envs"),
        ({"autoreset_mode": "later"}, "valid choices: NextStep, SameStep, Disabled"),
        ({"max_episode_steps": 9}, "needs vectorization_mode"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make_vec(ID, **GAME | options)


def test_frames_show_the_game_and_keep_the_size_that_a_video_needs():
    env = make(render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    list(itertools.islice(play(env, seed=0), 30))
    later = env.render()
    assert (first.dtype, first.shape[2], first.shape) == (np.uint8, 3, later.shape)
    assert first.shape[0] % 2 == first.shape[1] % 2 == 0
    assert (first != later).any()
    assert (first[:40, :200] < 80).all(axis=-1).sum() > 200, "the heading is written"


@pytest.mark.exhaustive
def test_a_spawned_worker_plays_on_against_built_in_agents():
    game = pg.make(**GAME)
    env = in_mid_game(make(opponents=[agents.load(name, game) for name in ("expert", "osla")]))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(next_steps, [env]) == next_steps(env)


def test_a_line_up_that_is_loaded_again_or_copied_shares_its_compiled_program():
    def compiled(env):
        return env.unwrapped._games._program

    def against(*names):
        game = pg.make(**GAME)
        return make(opponents=[agents.load(name, game) for name in names])

    env = against("expert", "osla")
    for same in (against("expert", "osla"), copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert compiled(same) is compiled(env)
    assert compiled(against("osla", "expert")) is not compiled(env)


@pytest.mark.filterwarnings("ignore:.*(fork|Worker|worker|main process|raceback|pending call)")
def test_forked_workers_fail_at_once_and_name_the_cure():
    jax.devices()
    envs = gymnasium.make_vec(ID, 1, "async", {"context": "fork"}, **GAME)
    try:
        envs.reset_async(seed=0)
        with pytest.raises(RuntimeError, match='context="spawn"'):
            envs.reset_wait(timeout=20)
    finally:
        envs.close(terminate=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("maker", [make, make_two])
def test_a_host_agent_is_asked_once_for_each_choice_and_its_exception_reaches_the_caller(maker):
    asked, errors = [], []

    @agents.host_agent
    def last(position, seat, legal):
        if errors:
            raise errors[0]
        asked.append((seat, legal))
        return legal[-1]

    env, generator, expected = maker(opponents=last), np.random.default_rng(0), []
    env.reset(seed=0)
    game, games = env.unwrapped.game, env.unwrapped._games
    states = [games.state(index) for index in range(getattr(env, "num_envs", 1))]
    asked.clear()
    for _ in range(20):
        actions = choose(generator, env.unwrapped.action_masks())
        env.step(actions)
        for index, action in enumerate(np.atleast_1d(actions)):
            state = game.step(states[index], action)
            while state.current_player != SEAT:
                legal = np.flatnonzero(state.legal_action_mask)
                if len(legal) > 1:
                    names = [game.action_names[number] for number in legal]
                    expected.append((int(state.current_player), names))
                state = game.step(state, legal[-1])
            states[index] = state
    assert len(expected) > 10
    assert sorted(asked) == sorted(expected)

    errors.append(LookupError("no idea"))
    with pytest.raises(LookupError, match="no idea"):
        next_steps(env)


def test_a_vector_environment_refuses_calls_that_cannot_work():
    envs = gymnasium.make_vec(ID, 2, **GAME, seat=SEAT)
    for call in (
        envs.action_masks,
        lambda: envs.step([0, 0]),
        lambda: envs.reset(options={"reset_mask": np.array([True, False])}),
    ):
        with pytest.raises(ResetNeeded, match=r"call reset\(\) first"):
            call()
    with pytest.raises(ValueError, match="a list of 2"):
        envs.reset(seed=[1, 2, 3])
    with pytest.raises(ValueError, match="reset_mask: expected 2 bools"):
        envs.reset(options={"reset_mask": [0, 1]})
    with pytest.raises(ValueError, match="unknown option 'mask'"):
        envs.reset(options={"mask": None})


def test_the_benchmark_counts_only_the_steps_in_which_the_learner_moves():
    learner = gymnasium_steps.Learner(GAME, 1)
    while not learner._over.all():
        learner.step()
    steps, seconds = learner.steps, learner.seconds
    learner.step()
    assert (learner.steps, learner.seconds > seconds) == (steps, True)
    learner.step()
    assert learner.steps == steps + 1


def marked(info):
    """Without the entries that Gymnasium's `_key` masks leave out."""
    return {
        key: marked(value) if isinstance(value, dict) else list(value[info[f"_{key}"]])
        for key, value in info.items()
        if key[0] != "_"
    }


@pytest.mark.parametrize(
    "mode",
    [
        pytest.param(AutoresetMode.NEXT_STEP, marks=pytest.mark.slow),
        pytest.param(AutoresetMode.SAME_STEP, marks=pytest.mark.exhaustive),
        pytest.param(AutoresetMode.DISABLED, marks=pytest.mark.exhaustive),
    ],
)
def test_the_vector_environment_equals_gymnasiums_own_loop_over_single_ones(monkeypatch, mode):
    # So few at once that both deals and moves take several parts, the last of them short.
    monkeypatch.setattr(program, "DEALS_AT_ONCE", 2)
    monkeypatch.setattr(program, "GAMES_AT_ONCE", 3)
    options, generator = GAME | {"seat": SEAT}, np.random.default_rng(0)
    ours = gymnasium.make_vec(ID, 7, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(ID, 7, "sync", {"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] == mode

    def both(call):
        (*results, info), (*expected, expected_info) = call(ours), call(theirs)
        assert data_equivalence(results, expected, exact=True)
        assert data_equivalence(marked(info), marked(expected_info), exact=True)
        return results

    both(lambda envs: envs.reset(seed=5))
    endings = np.zeros(2)
    for _ in range(700):
        actions = choose(generator, ours.action_masks())
        actions[0] = generator.choice([actions[0], 177])  # hardly ever legal
        with warnings.catch_warnings(action="ignore"):
            *_, terminated, truncated = both(lambda envs, a=actions: envs.step(a))
        endings += terminated.sum(), truncated.sum()
        if mode == AutoresetMode.DISABLED and (over := terminated | truncated).any():
            with pytest.raises(ResetNeeded, match="reset_mask"):
                ours.step(actions)
            both(lambda envs, over=over: envs.reset(options={"reset_mask": over}))
    assert endings.all()
    both(lambda envs: envs.reset(seed=[None, 1, 2, None, 3, 4, 5]))


@pytest.mark.slow
def test_opponents_sit_clockwise_and_the_learner_is_paid_for_all_moves_of_a_step():
    game = pg.make(**GAME | {"reward": "paper"})  # which pays before the opponents move

    def eager(key, state):
        return game.nth_legal_action(state, 999)

    def searcher(key, state, to_move):
        cheats = (state.round == 6) & (state.task == pg.TASKS.index("choose"))
        return jnp.where(to_move & ~cheats, game.nth_legal_action(state, 1), 999)

    envs = gymnasium.make_vec(ID, 2, opponents=[eager, searcher], seat=2, **game.settings)
    generator, rewards = np.random.default_rng(0), []
    envs.reset(seed=0)
    state = envs._games.state(0)
    while state.round < 5:
        actions = choose(generator, envs.action_masks())
        observations, reward, *_ = envs.step(actions)
        state = game.step(state, actions[0])
        expected = state.rewards[2]
        while (seat := state.current_player) != 2:
            state = game.step(state, game.nth_legal_action(state, 999 if seat == 0 else 1))
            expected += state.rewards[2]
        np.testing.assert_allclose(observations[0], game.observe(state, 2), rtol=1e-6)
        assert reward[0] == pytest.approx(expected)
        rewards.append(reward[0])
    assert np.count_nonzero(rewards) == 4

    with pytest.raises(ValueError, match="searcher in seat 1 played an illegal move, 999"):  # noqa: PT012
        for _ in range(100):
            envs.step(choose(generator, envs.action_masks()))
    with pytest.raises(ResetNeeded):
        envs.step(actions)


def test_an_opponent_that_returns_no_action_is_refused():
    with pytest.raises(ValueError, match="must be one whole number, not a tuple"):
        make(opponents=lambda key, state: (0, "extra")).reset()


@pytest.mark.exhaustive
@pytest.mark.parametrize("names", [("mcts:budget=20", "random"), ("expert", "osla")])
@pytest.mark.parametrize(
    "options", [{}, {"rules": "recharged", "board": "china", "bids": "any", "regions": "draft"}]
)
def test_the_built_in_agents_play_inside(names, options):
    game = pg.make(num_players=3, max_rounds=3, **options)

    def endings(opponents):
        envs = gymnasium.make_vec(ID, 4, opponents=opponents, **game.settings)
        generator, last = np.random.default_rng(0), {}
        envs.reset(seed=0)
        while len(last) < 4:
            observations, _, _, ended, info = envs.step(choose(generator, envs.action_masks()))
            assert not info["illegal"].any()
            last = {index: observations[index] for index in np.flatnonzero(ended)} | last
        return np.array([last[index] for index in range(4)])

    seen = endings([agents.load(name, game) for name in names])
    rivals = [game.observation_names.index(f"seat_{place}.capacity") for place in (1, 2)]
    assert seen[:, rivals].any(axis=1).all(), "the opponents have bought plants"
    assert (seen != endings(None)).any(axis=1).all(), "and have not played at random"
