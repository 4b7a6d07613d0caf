"""Ratings, the round robin, and the folder and report that all the arena's commands share."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from agents import tournament
from agents.arena import charts, match, round_robin, schedule
from agents.arena.names import labels
from agents.arena.ratings import rate
from agents.arena.report import Report, win_rate
from agents.arena.schedule import Results
from agents.core import folders
from tests.bots import TIMID
from tests.paths import FIXTURES

ROUND_ROBIN_V1 = FIXTURES / "round-robin-v1"


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def drawn(ratings, deals, seed=0, players=4):
    """A round robin whose winners are drawn by Luce's model."""
    games = round_robin.schedule(len(ratings), players, deals)
    noise = np.random.default_rng(seed).gumbel(size=games.seating.shape)
    form = np.array(ratings)[games.seating] * np.log(10) / 400 + noise
    places, none = np.argsort(np.argsort(-form)), np.zeros(len(form), int)
    return Results(games.seating, places, none, none > 0, {}), games


@pytest.mark.parametrize(("agents", "players"), [(2, 6), (5, 3)])
def test_every_line_up_gets_the_same_deals_and_every_seat(agents, players):
    games = round_robin.schedule(agents, players, deals=3)
    assert len({(*row, deal) for row, deal in zip(games.seating, games.deals, strict=True)}) == (
        agents * (agents - 1) * players * 3
    )
    for deal in range(3):
        for seat in games.seating[games.deals == deal].T:
            assert np.bincount(seat).tolist() == [(agents - 1) * players] * agents


def test_ratings_recover_known_strengths_and_level_identical_agents():
    true = np.array([300, -100, 100, -400, 100])
    results, games = drawn(true, deals=100)
    ratings = rate(results, games.deals)
    np.testing.assert_allclose(ratings.values, true, atol=25)
    assert (ratings.high - ratings.low < 70).all()
    assert ratings.low[2] < ratings.values[4] < ratings.high[2]
    assert 0.025 < ratings.ahead[2, 4] < 0.975
    assert ratings.ahead[0, 2] == ratings.ahead[4, 1] == ratings.ahead[1, 3] == 1


def test_an_agent_that_never_loses_has_a_finite_rating_and_a_wide_interval():
    results, games = drawn([9000, 0, 0], deals=10)
    ratings = rate(results, games.deals)
    assert ratings.values[1:].max() < ratings.low[0] < ratings.high[0] - 300 < 3000


def test_games_at_the_round_limit_stay_in_the_report(tmp_path):
    results, games = drawn([0, 0], deals=5)
    report, results = Report(""), results._replace(truncated=games.deals > 0)
    ratings = rate(results, games.deals)
    round_robin.add_results(report, ["a", "b"], games, results, ratings)
    board = round_robin.leaderboard(["a", "b"], results, ratings)
    report.write(tmp_path)
    assert [(row["games"], row["truncated"]) for row in board] == [(40, 32)] * 2
    assert sum(row["wins per seat"] for row in board) == pytest.approx(8 / 80)
    assert [row["truncated"] for row in table(tmp_path, "line-ups")] == ["16", "16"]
    assert len(table(tmp_path, "games")) == 40


def test_an_agent_in_three_seats_is_known_as_well_as_the_one_in_the_fourth():
    alone = (np.arange(100) < 40).astype(float)
    mean, low, high = win_rate(alone).values()
    others = win_rate(1 - alone, seats=3).values()
    assert [1 - 3 * share for share in others] == pytest.approx([mean, high, low])


def test_names_stay_text_and_the_page_needs_no_other_file(tmp_path):
    names = ["=1+1", "<script>$\\nope$"]
    report = Report(names[1])
    report.table("t", [{"agent": name, name: -1.5} for name in names])
    report.figure("f", charts.heat_map("", np.eye(2), names, names, ("", "")))
    page = report.write(tmp_path).read_text(encoding="utf-8")
    assert "<script" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]
    assert table(tmp_path, "t")[0] == {"agent": "'=1+1", "'=1+1": "-1.5", names[1]: ""}


def test_no_name_in_a_scatter_plot_covers_another(monkeypatch):
    drawings = []

    def measure(figure, *_, **__):
        figure.draw_without_rendering()
        drawings.append([Text.get_window_extent(name) for name in figure.axes[0].texts])

    monkeypatch.setattr(charts.Figure, "savefig", measure)
    points = np.repeat([0.0, 1.0, 1.01], 14)
    charts.scatter("", {"": (points, points)}, range(80, 122), ["a"] * 42, ["a"], ("x", "y"))
    assert drawings
    for boxes in drawings:
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * 42


def test_short_names_keep_the_kind_of_agent_and_no_home_folder():
    best = "/home/ada/runs/first/best.safetensors"
    agents = [best, f"search:policy={best},simulations=8", "mcts:budget=9", "a/b/\udcff", "b/?"]
    assert labels(agents) == [
        "first/best.safetensors",
        "search:policy=first/best.safetensors,simulations=8",
        "mcts:budget=9",
        "b/? #1",
        "b/? #2",
    ]


@pytest.mark.slow
def test_a_round_robin_that_is_stopped_and_resumed_ends_the_same(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(schedule, "GAMES_AT_ONCE", 40)
    monkeypatch.setattr(schedule, "_SIZES", (64,))
    flags = ["round-robin", "random", TIMID, "--num-players", "3", "random", "--games", "20"]
    whole, broken, play, batches = tmp_path / "whole", tmp_path / "broken", match.play, []

    def stopping(env, agents, batch, *rest):
        batches.append(int(batch.numbers[0]))
        if batches == [0, 40]:
            raise KeyboardInterrupt
        return play(env, agents, batch, *rest)

    assert tournament.main([*flags, "--out", str(whole)]) == 0
    monkeypatch.setattr(match, "play", stopping)
    assert tournament.main([*flags, "--out", str(broken)]) == 130
    assert "--resume" in capsys.readouterr().err
    assert tournament.main(["round-robin", "--out", str(broken), "--resume"]) == 2
    assert "opening a file imports none; name the agents again" in capsys.readouterr().err
    assert tournament.main([*flags, "--out", str(broken), "--resume"]) == 0
    assert batches == [0, 40, 40, 80, 120]
    assert (whole / "report.html").read_bytes() == (broken / "report.html").read_bytes()

    first, second, last = table(whole, "ratings")
    assert ({first["agent"], second["agent"]}, last["agent"]) == (
        {"random #1", "random #2"},
        TIMID,
    )
    assert float(first["ahead of next"]) < 0.975 < float(second["ahead of next"])
    assert int(last["high"]) < int(second["rating"]) <= int(first["rating"]) < int(second["high"])


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(ROUND_ROBIN_V1, tmp_path / "old"))


def test_a_folder_of_format_1_gives_the_ratings_that_it_gave(old):
    assert tournament.main(["round-robin", "--out", str(old), "--resume"]) == 0
    assert table(old, "line-ups") == table(ROUND_ROBIN_V1, "line-ups")
    assert json.loads((old / "settings.json").read_text())["names_version"] == 1


@pytest.mark.parametrize(("version", "game"), [(2, "the figures end_cities=6"), (6, "the Trust")])
def test_a_kept_folder_keeps_its_game(version, game, tmp_path, capsys):
    saved = FIXTURES / f"round-robin-v{version}"
    kept = shutil.copytree(saved, tmp_path / "kept")
    assert tournament.main(["round-robin", "--out", str(kept), "--resume"]) == 0
    assert game in capsys.readouterr().out
    assert table(kept, "line-ups") == table(saved, "line-ups")


def test_results_are_never_overwritten_changed_or_shared(old, capsys):
    def refusal(flags, folder=old):
        assert tournament.main([*flags.split(), "--out", str(folder)]) == 2
        return capsys.readouterr().err

    assert "already holds results" in refusal("round-robin random osla")
    assert "not empty" in refusal("round-robin random osla", old.parent)
    assert "cannot change --games" in refusal("round-robin --resume --games 99")
    assert "--max-rounds from its default" in refusal("round-robin --resume --max-rounds 9")
    assert "cannot change the agents" in refusal("round-robin --resume expert osla")
    assert "of round-robin, not wbc" in refusal("wbc --resume")
    with folders.locked(old):
        assert "another process" in refusal("round-robin --resume")
    (batch,) = (old / "batches").iterdir()
    batch.write_bytes(batch.read_bytes()[:-3])
    assert "damaged" in refusal("round-robin --resume")
    saved = json.loads((old / "settings.json").read_text())
    for text, message in [("[", "damaged"), (json.dumps(saved | {"format_version": 9}), "newer")]:
        (old / "settings.json").write_text(text)
        assert message in refusal("round-robin --resume")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("round-robin random", "2 to 64 agents"),
        ("round-robin random expret", "unknown agent 'expret'"),
        ("round-robin random osla --games 1", "--games must be from 5"),
        ("round-robin random osla --num-players 2", "2 cannot play"),
        ("round-robin --resume", "nothing to resume"),
        ("wbc expert random --copies 9", "20 to 10,000 entrants"),
        (f"wbc random {FIXTURES / 'run-v1'} --copies 10", "cannot play usa with hidden money"),
        ("wbc random --copies 20 --rules paper", "classic or recharged"),
        ("wbc random --copies 20 --choices nowhere.csv", "nowhere.csv: cannot be read"),
    ],
)
def test_a_tournament_that_cannot_work_is_refused_and_leaves_nothing(
    tmp_path, capsys, flags, message
):
    assert tournament.main([*flags.split(), "--out", str(tmp_path / "new")]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
