import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import agents
import powergrid_jax as pg
from agents.arena import match, schedule
from agents.arena.intervals import wilson
from agents.evaluate import main
from agents.games.power_grid.spec import PowerGrid
from agents.loading import built_in, seat
from tests.agents.runs.test_training_runs import RUN_V1


@pytest.mark.parametrize(("wins", "games"), [(0, 10), (3, 10), (980, 1000), (1000, 1000)])
def test_intervals_are_wilsons(wins, games):
    expected = stats.binomtest(wins, games).proportion_ci(method="wilson")
    assert wilson(wins, games) == pytest.approx(tuple(expected), abs=1e-9)


def test_every_game_is_finished_and_each_agent_sits_in_every_seat(monkeypatch):
    monkeypatch.setattr(schedule, "GAMES_AT_ONCE", 16)
    env = pg.make(num_players=3)

    def tries_only_in_seat_1(key, state):
        first = env.nth_legal_action(state, 0)
        return jnp.where(state.current_player == 1, env.random_action(key, state), first)

    lineup = [tries_only_in_seat_1, *[lambda _, state: env.nth_legal_action(state, 0)] * 2]
    spec = PowerGrid(env)
    results, _ = match.play_lineup(spec, seat(spec, lineup), 31, jax.random.key(0))
    assert len(results.wins) == 31
    np.testing.assert_array_equal(results.truncated, np.arange(31) % 3 != 1)
    assert (results.rounds[results.truncated] == 200).all()
    np.testing.assert_allclose(results.wins.sum(axis=1), ~results.truncated, atol=1e-6)


@pytest.mark.parametrize(("action", "move"), [(5, "'discard_2'"), (-1, "-1")])
def test_an_illegal_move_names_the_agent_the_move_and_the_position(action, move):
    def cheat(key, state):
        return action

    message = (
        rf"cheat in seat \d played an illegal move, {move}\n.*auction_plant.*\n.*'money': \[50"
    )
    with pytest.raises(ValueError, match=message):
        agents.match(pg.make(num_players=3), [cheat] * 3, 16)


def test_the_command_reports_win_rates_as_json(capsys):
    assert main([str(RUN_V1), "random", "random", "--games", "16", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["games"], report["game"]["num_players"]) == (16, 3)
    assert sum(row["wins"] for row in report["agents"]) == pytest.approx(16 - report["truncated"])
    assert all(
        row["interval"][0] <= row["win_rate"] <= row["interval"][1] for row in report["agents"]
    )


def test_ctrl_c_still_reports_the_finished_batches(monkeypatch, capsys):
    play = match.play

    def stopping(env, agents, batch, *rest):
        if batch.numbers[0]:
            raise KeyboardInterrupt
        return play(env, agents, batch, *rest)

    monkeypatch.setattr(schedule, "GAMES_AT_ONCE", 40)
    monkeypatch.setattr(match, "play", stopping)
    assert main(["random", "random", "random", "--games", "99", "--json"]) == 130
    assert json.loads(capsys.readouterr().out)["games"] == 40


def test_the_list_describes_every_agent(capsys):
    assert main(["--list"]) == 0
    listed = capsys.readouterr().out
    assert all(
        f"{name} " in listed and agent.about in listed
        for name, agent in built_in(PowerGrid).items()
    )
    assert "mcts:budget=4000,peek=false,rollouts=true" in listed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("random random", "2 cannot play the paper rules"),
        ("random random random --num-players 4", "3 agents are named"),
        ("random random expret", "unknown agent 'expret'; valid choices: random, osla, mcts"),
        (
            "random random mcts:depth=3",
            "unknown option 'depth' for mcts; valid choices: budget, peek",
        ),
        ("random random mcts:peek=maybe", "true or false, not 'maybe'"),
        ("random random mcts:budget=0", "budget of mcts is from 1"),
        ("random random random --games 0", "--games must be"),
        (f"{RUN_V1} random --rules classic --board usa", "does not fit"),
        ("random random nowhere:bot", "no module 'nowhere'"),
        ("random random json:bot", "'json' has no 'bot'"),
        ("random random operator:add", "take the game and return act(key, state)"),
    ],
)
def test_bad_input_gets_a_message(capsys, arguments, message):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err
