"""What a run reports of itself, and that it always comes to an end."""

import json

import numpy as np
import pytest

import agents
from agents.arena import match
from agents.core import tensorfiles
from agents.core.formats import POLICY
from agents.ppo.__main__ import main
from agents.run_setup import RunSetup
from agents.runs import loop, metrics
from tests.agents.runs.test_training_runs import rows
from tests.games import Points, Waiting, always

QUICK = {"num_envs": 32, "total_steps": 3000, "stagger": False, "progress": False, "hidden": 8}


def best(folder):
    return tensorfiles.read(folder / "best.safetensors", POLICY).about["training"]


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({}, ["random", "follower", "expert"]),
        ({"game": "ticket-to-ride"}, ["random", "base"]),
        ({"opponents": "noisy"}, ["noisy"]),
        ({"eval_opponents": "osla"}, ["osla"]),
    ],
)
def test_the_rivals_are_a_ladder_unless_the_run_names_any(given, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "expert").mkdir()
    (tmp_path / "expert" / "policy.safetensors").touch()  # a run of that name is not meant
    assert list(RunSetup(None, given, None).eval_opponents()) == names


@pytest.mark.slow
def test_the_default_network_learns_and_its_curve_and_best_policy_show_it(tmp_path):
    flags = "--num-players 3 --num-envs 256 --minibatch-size 512 --total-steps 8e5 --evaluations 3"
    assert main([*flags.split(), "--eval-games", "64", "--out", str(tmp_path)]) == 0
    evaluated = [row for row in rows(tmp_path) if "win_rate" in row]
    first, *_, last = (row["win_rates"] for row in evaluated)
    assert len(evaluated) == 3
    assert evaluated[0]["steps"] < 0.1 * evaluated[-1]["steps"]
    assert first["follower"] < 0.05 < 0.15 < last["follower"] < 0.9 < last["random"]
    assert best(tmp_path)["win_rate"] == max(row["win_rate"] for row in evaluated)


@pytest.mark.slow
def test_the_logged_entropy_is_that_of_all_decisions():
    """The first policy is even, so it has ln 2 at each decision. One tick in eight has none."""
    settings = QUICK | {"num_envs": 512, "total_steps": 1, "evaluations": 0, "epochs": 1}
    (row,) = agents.train(Points(), **settings, keep=0.25, learning_rate=1e-9).metrics
    assert row["entropy"] == pytest.approx(np.log(2), rel=0.02)


@pytest.mark.slow
def test_a_run_counts_wins_by_all_points_and_keeps_the_policy_with_the_best_return(tmp_path):
    run = agents.train(Points(), opponents=always(0), out=tmp_path, eval_games=8, **QUICK)
    (results,) = run.metrics[-1]["results"].values()
    assert results["wins"] > 0.9 * results["games"]
    assert (best(tmp_path)["win_rate"], best(tmp_path)["eval_return"]) == (1, 9)


@pytest.mark.slow
def test_a_run_is_saved_before_an_evaluation_and_that_ends_though_waiting_pays(
    tmp_path, monkeypatch
):
    settings = QUICK | {"max_episode_steps": 10, "evaluations": 1, "eval_games": 2, "out": tmp_path}
    with monkeypatch.context() as patch:
        patch.setattr(metrics, "play_lineup", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            agents.train(Waiting(1), **settings)
    saved = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])["update"] + 1
    monkeypatch.setattr(match, "MAX_MOVES", 50)
    run = agents.train(Waiting(1), out=tmp_path, resume=True, total_steps=4000)
    assert [row["update"] for row in run.metrics] == list(range(1, len(run.metrics) + 1))
    assert run.metrics[saved - 1]["steps"] >= 3000
    assert (run.metrics[-1]["win_rate"], run.metrics[-1]["eval_return"]) == (0, 50)


@pytest.mark.slow
def test_a_run_whose_learner_never_gets_a_turn_stops(monkeypatch):
    monkeypatch.setattr(loop, "MAX_MOVES", 100)
    settings = QUICK | {"total_steps": 10**9, "evaluations": 0, "max_wait": 0, "num_envs": 1}

    class Stalling(Waiting):
        def init(self, key):
            return super().init(key)._replace(current_player=1)

    with pytest.raises(ValueError, match="has had no turn in any game"):
        agents.train(Stalling(), opponents=always(1), **settings)
