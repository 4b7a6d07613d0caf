"""Runs on a task, their result files, and the report."""

import csv
import dataclasses
import io
import json
import re

import pytest

from agents.rl.config import Config
from agents.suite import command, report, results, rules, tasks
from powergrid_jax import agents
from powergrid_jax.agents import suite
from tests.paths import FIXTURES, ROOT

RAW, PAPER = "paper-4p-raw-v1", "paper-4p-v1"
SMALL = {"budget": 6000, "num_envs": 16, "rollout_length": 32, "hidden": [8], "progress": False}
MAGNET = """
from powergrid_jax.agents import rl

class Magnet(rl.PPO):
    def loss(self, params, extra, batch):
        loss, metrics = super().loss(params, extra, batch)
        return loss, metrics | {"own": loss}
"""


@pytest.fixture
def quick(monkeypatch):
    """The raw task, with short games against a rival that needs no compiling."""
    raw = suite.task(RAW)
    options = raw.options | {"figures": {"end_cities": 2, "step2_cities": 1}}
    task = dataclasses.replace(raw, rivals=("random",), options=options)
    monkeypatch.setattr(tasks, "_TASKS", [task if own is raw else own for own in tasks._TASKS])


@pytest.mark.slow
def test_a_run_that_is_stopped_goes_on_to_the_same_result(quick, tmp_path):
    whole, rows = suite.run(RAW, 2, **SMALL), []

    def stop(row):
        rows.append(row)
        if (row["seed"], row["update"]) == (1, 5):
            raise KeyboardInterrupt

    with pytest.raises(agents.Interrupted) as stopped:
        suite.run(RAW, 2, tmp_path, on_update=stop, **SMALL)
    assert "1 unfinished seed left out" in str(stopped.value.result)
    for keywords, message in [
        ({}, "holds a result"),
        ({"resume": True, "hidden": [9]}, r"cannot change `hidden` from \[8\] to \[9\]"),
        ({"resume": True, "budget": "small"}, "cannot change `budget`"),
    ]:
        with pytest.raises(ValueError, match=message):
            suite.run(RAW, out=tmp_path, **keywords)

    resumed = suite.run(RAW, out=tmp_path, resume=True, progress=False)
    assert [seed.curve for seed in resumed.seeds] == [seed.curve for seed in whole.seeds]
    assert suite.load(tmp_path) == resumed
    assert resumed.curve["moves"] == [600, 1500, 3000, 4500, 6000]
    assert resumed.command.startswith(
        f"powergrid suite run {RAW} --seeds 2 --budget 6000 --num-envs"
    )
    assert "not one of the task's budgets" in resumed.notes

    elsewhere = suite.score(RAW, [tmp_path / "seed-0", tmp_path / "seed-1"], progress=False)
    assert (elsewhere.scores, elsewhere.notes) == (resumed.scores, ["not trained by the suite"])


def test_a_host_agent_is_scored_alike_every_time(quick):
    last = agents.host_agent(lambda position, seat, legal: legal[-1])
    task = suite.task(RAW)
    assert task.score(last, progress=False) == task.score(last, progress=False)
    mirror = task.score("random", progress=False)
    assert mirror.interval[0] < 0.25 < mirror.interval[1]


@pytest.mark.parametrize(
    ("task", "keywords", "message"),
    [
        (PAPER, {"num_players": 3}, "fixes the game, and takes no `num_players`"),
        (PAPER, {"total_steps": 5}, "takes `budget` in the place of `total_steps`"),
        (PAPER, {"budget": "huge"}, "valid choices: small, large"),
        (PAPER, {"seeds": 0}, "`seeds` must be from 1"),
        (PAPER, {"resume": True}, "needs `out`, a folder with a result.json"),
        (PAPER, {"keep": 2}, "`keep` must be from 0 to 1"),
        ("paper", {}, "unknown task 'paper'"),
        *((RAW, {key: value}, f"`{key}` goes beyond") for key, value in [
            ("network", "general"), ("shaping", 1), ("observe", print), ("init_from", "champion"),
        ]),
    ],
)  # fmt: skip
def test_a_run_that_breaks_a_tasks_rules_is_refused_and_leaves_nothing(
    task, keywords, message, tmp_path
):
    with pytest.raises(ValueError, match=message):
        suite.run(task, out=tmp_path / "run", **keywords)
    assert not list(tmp_path.iterdir())


def test_any_help_in_training_is_marked():
    config = Config(opponents=["expert", "planner"], scheme="league", init_from="champion-v3")
    assert rules.marks(suite.task(PAPER), config) == [
        "started from champion-v3 (a rival)",
        "trained with expert (a rival) and planner",
    ]
    assert rules.marks(suite.task(PAPER), Config()) == []


@pytest.mark.parametrize(
    ("task", "teacher", "is_rival"),
    [
        (PAPER, "champion", False),
        (PAPER, "search:budget=8", False),
        (PAPER, "search:policy=champion-v3,budget=8", True),
        (PAPER, "search:budget=8, policy = champion-v3", True),
        ("trains-2p-v1", "champion", True),
        ("trains-2p-v1", "search", True),
    ],
)
def test_a_rival_is_known_under_another_name(task, teacher, is_rival):
    (mark,) = rules.marks(suite.task(task), Config(imitate=teacher))
    assert mark.endswith("(a rival)") == is_rival


def test_a_resume_imports_no_code_from_the_file(tmp_path):
    stored = suite.load(FIXTURES / "suite-result-v1.json")
    stored.model_copy(update={"given": {"algorithm": "mine:Magnet"}}).save(tmp_path / "result.json")
    with pytest.raises(ValueError, match="give `algorithm` again: mine:Magnet"):
        suite.run(stored.task, out=tmp_path, resume=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file | {"version": 2}, "needs a newer powergrid-jax"),
        (lambda file: file | {"task": "wbc-5p-v1"}, "its games are not those of wbc-5p-v1"),
        (lambda file: file | {"budget": "lots"}, "not a result of the suite: budget"),
        (lambda file: [file], "not a result of the suite"),
    ],
)
def test_a_damaged_file_is_named(change, message, tmp_path):
    content = json.loads((FIXTURES / "suite-result-v1.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(change(content)))
    with pytest.raises(ValueError, match=message):
        suite.load(tmp_path)


def test_the_baselines_are_whole_and_the_scoreboard_is_made_of_them():
    published = {task: results.baselines(task) for task in suite.TASKS}
    assert all("ppo" in own for own in published.values())
    assert published[PAPER].keys() >= {"mmd", "pqn"}
    assert "recurrent-ppo" in published["wbc-5p-v1"]
    champions = [own.pop("champion-v4") for own in published.values() if "champion-v4" in own]
    assert champions[0].task == PAPER
    assert all(own.marks and own.budget and own.seeds[0].core_seconds for own in champions)
    for result in (own for named in published.values() for own in named.values()):
        assert (len(result.finished), result.notes) == (5, [])
        assert result.command.startswith(f"powergrid suite run {result.task} --seeds 5")
        assert 0 < result.interval[0] < result.mean < result.interval[1] < 1
    page = (ROOT / "docs" / "suite.md").read_text(encoding="utf-8")
    assert suite.table(report.beside_baselines([]), "markdown") in page


def test_an_agent_that_trained_far_longer_is_a_level_in_the_plot():
    ppo, champion = (suite.baseline(PAPER, name) for name in ("ppo", "champion-v4"))
    curve, level = suite.plot([ppo, champion]).axes[0].lines
    assert list(curve.get_xdata()) == ppo.scored_at
    assert level.get_xydata().tolist() == [[0, champion.mean], [ppo.budget, champion.mean]]


def test_the_report_sets_a_result_beside_ppo_and_keeps_names_as_text(tmp_path, capsys):
    name, file = r"=<b>$x_1$|\&", tmp_path / "mine.json"
    suite.load(FIXTURES / "suite-result-v1.json").model_copy(update={"name": name}).save(file)
    outs = {ending: tmp_path / f"a.{ending}" for ending in ("svg", "csv", "md", "tex")}
    assert command.main(["report", str(file), *(f"--out={out}" for out in outs.values())]) == 0
    assert re.search(r"\nppo +\d\d\.\d% \(", capsys.readouterr().out)
    assert "=&lt;b&gt;$x_1$" in outs["svg"].read_text()
    assert next(csv.DictReader(io.StringIO(outs["csv"].read_text())))["method"] == f"'{name}"
    assert r"| =\<b\>$x\_1$\|\\\& |" in outs["md"].read_text()
    assert r"\$x\_1\$|\textbackslash{}\& &" in outs["tex"].read_text()

    assert command.main(["report", str(file)]) == 0
    assert file.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    assert command.main(["report", str(file)]) == 2
    assert "exists already" in capsys.readouterr().err


@pytest.mark.exhaustive
def test_a_users_algorithm_is_run_and_drawn_from_the_wheel(installed):
    (installed.folder / "mine.py").write_text(MAGNET)
    start = "-c", "from powergrid_jax.console import main; main()", "suite"
    installed.run(
        *start,
        "run",
        RAW,
        *["--algorithm", "mine:Magnet", "--seeds", "1", "--budget", "2e4", "--out", "a"],
    )
    assert re.search(r"\nMagnet .*\nppo ", installed.run(*start, "report", "a/result.json"))
    assert (installed.folder / "a" / "result.pdf").exists()


@pytest.mark.slow
def test_a_best_response_starts_from_the_agent_or_the_strongest_rival(monkeypatch):
    asked = []

    def train(env, **keywords):
        asked.append(keywords)
        return agents.Run([agents.load("random", env)], [], None)

    module = suite.exploitability.__globals__
    monkeypatch.setitem(module, "train", train)
    monkeypatch.setitem(module, "GAMES", 8)
    found = suite.exploitability(PAPER, "random", progress=False)
    assert (found.start, found.budget, found.fair_share) == ("champion-v3", 50_000_000, 0.25)
    assert (asked[0]["opponents"], asked[0]["count_all_moves"]) == ("random", True)
    assert (
        Config(**{k: v for k, v in asked[0].items() if k in Config.model_fields}).scheme == "fixed"
    )
