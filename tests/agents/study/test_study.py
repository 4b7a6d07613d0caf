"""The strategy analysis, and the paper's study."""

import itertools
import json
import signal

import jax
import numpy as np
import pytest

import powergrid_jax as pg
from agents import analyze, loading, reproduce
from agents.arena import charts, match
from agents.arena.schedule import Results, Schedule
from agents.arena.series import Series, write_batch
from agents.games.power_grid.spec import PowerGrid
from agents.games.power_grid.strategy import Seats, Strategy, chi_square
from agents.run_setup import RunSetup
from agents.study import runner
from agents.study.power_grid import game_data
from agents.study.power_grid.paper import PRINTED
from agents.study.power_grid.plan import Match, Study, Training
from agents.study.power_grid.write_up import Findings
from tests.agents.arena.test_tournaments import table
from tests.bots import TIMID
from tests.watching import NO_CHART

ENVS = [pg.make(num_players=players) for players in (3, 4, 5, 6)]
SETTINGS = {"steps": 99, "mcts_steps": 9, "games": 40, "mcts_games": 40, "mcts_budget": 7}
SETTINGS |= {"quick": True, "players": [3], "seed": 0}


def at_random(env, games=40, keep=()):
    spec, schedule = PowerGrid(env), Schedule.rotating([0, 1, 2], games)
    lineup = loading.seat(spec, ["random"] * 3)
    return match.play(spec, lineup, schedule, jax.random.key(0), keep=keep, with_ledger=True)


@pytest.mark.parametrize(
    ("kind", "coal", "renewable"), [("random", -126.9, 247.0), ("mcts", -121.3, 185.9)]
)
def test_the_chi_squares_of_tables_v_and_vi_come_out_of_their_counts(kind, coal, renewable):
    test = chi_square(np.array(PRINTED["runs"][kind]), np.array(PRINTED["deck"]))
    assert test.statistic == pytest.approx(PRINTED["chi_square"][kind], abs=0.1)
    assert test.residuals[[0, -1]] == pytest.approx([coal, renewable], abs=0.06)
    assert test.p < 1e-6


def test_the_games_data_gives_the_papers_tables():
    assert [(r["sets"], r["the same sets"]) for r in game_data.table_xi(ENVS)] == [
        (15, True),
        (17, True),
        (13, True),
    ]
    rows = [list(row.values())[2:] for row in game_data.table_xii(ENVS)]
    np.testing.assert_allclose(rows[::2], rows[1::2], atol=0.007)  # the paper rounds some loosely
    for row in game_data.table_xiii(ENVS):
        assert all(row[f"Step {step}"] == row[f"paper, Step {step}"] for step in (1, 2, 3))
    cities, *others, product = (
        row["ours"] / row["paper"] for row in game_data.state_space(ENVS[0])
    )
    assert cities == pytest.approx(15 / 17, rel=0.01)
    np.testing.assert_allclose(others, 1, rtol=0.05)
    assert 1 < product < 100


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param(
            {"rules": "recharged", "board": "northern-europe", "bids": "any", "regions": "draft"},
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_the_ledger_agrees_with_a_replay(options):
    env = pg.make(num_players=3, **options)
    results, ledger, (game,) = at_random(env, keep=[7])
    state, paid, played = game.first_state, [{}, {}, {}], [[], [], []]
    for action in game.actions:
        played[state.current_player].append(env.action_names[action])
        before, state = env.position(state), env.step(state, action)
        after = env.position(state)
        for seat in range(3):
            for plant in set(after["plants"][seat]) - set(before["plants"][seat]):
                paid[seat][plant] = before["money"][seat] - after["money"][seat]
    for row in env.standings(state):
        seat = row["seat"]
        assert [
            field[7, seat]
            for field in (results.places, *map(results.details.get, ("scores", "money")))
        ] == [
            row["place"] - 1,
            row["powered"],
            row["money"],
        ]
        assert {n: price for n, price in enumerate(ledger.prices[7, seat]) if price} == paid[seat]
        assert sorted(np.repeat(env.action_names, ledger.counts[7, seat])) == sorted(played[seat])
        first = next(name for name in played[seat] if name.startswith("build"))
        assert first == f"build_city_{ledger.first_city[7, seat]}"
        assert game.first_state.turn_order[ledger.first_order[7, seat]] == seat
    regions = {
        city["region"] for city, used in zip(env.cities, ledger.in_play[7], strict=True) if used
    }
    assert regions == set(after.get("regions") or env.setup(game.first_state)["regions"])


def test_a_game_does_not_depend_on_the_others_in_its_batch():
    many, few = (at_random(ENVS[0], games).ledger.counts for games in (40, 9))
    np.testing.assert_array_equal(many[:9], few)


def test_runs_are_counted_by_the_kind_of_plant():
    results, ledger, _ = at_random(env := ENVS[0])
    strategy = Strategy(env, Seats.of(results, ledger, 1))
    counts = dict(zip(env.action_names, strategy.seats.ledger.counts.sum(axis=0), strict=True))

    def runs(*plants):
        return sum(
            n
            for name, n in counts.items()
            if name.split("_")[:2] in [["run", str(p)] for p in plants]
        )

    by_kind = dict(zip(strategy.kinds, strategy.kind_runs, strict=True))
    assert by_kind["hybrid"] == runs(8, 22, 35) > 0
    assert by_kind["renewable"] == runs(11, 17, 24, 28, 31, 36, 44) > 0
    assert strategy.deck.tolist() == PRINTED["deck"]


@pytest.mark.exhaustive
def test_a_jump_counts_as_a_house_and_a_mine_as_no_plant_that_runs():
    env = pg.make("classic", "japan", 3)
    results, ledger, _ = at_random(env)
    jumps = [meaning.kind == "jump" for meaning in env.action_meanings]
    builds = [meaning.kind == "build" for meaning in env.action_meanings]
    strategy = Strategy(env, Seats.of(results, ledger, 0))
    by_jump, by_route = (strategy.seats.ledger.counts[:, kind].sum() for kind in (jumps, builds))
    assert strategy.builds.sum() == by_jump + by_route > by_route

    results, ledger, _ = at_random(env := pg.make("classic", "australia", 3))
    strategy = Strategy(env, Seats.of(results, ledger, 0))
    mines = strategy.plants[np.array(strategy.plant_kinds) == "mine"]
    assert mines.tolist() == [11, 23, 28, 34, 39]
    assert strategy.deck.sum() == len(strategy.plants) - 5


@pytest.mark.slow
def test_analyze_reports_on_each_agent(tmp_path, capsys):
    flags = [TIMID, "random", "--num-players", "3", "--games", "30", "--out", str(tmp_path)]
    assert analyze.main(flags) == 0
    timid, random = table(tmp_path, "agents")
    assert (timid["seats"], random["seats"]) == ("1", "2")
    assert float(timid["win rate"]) + 2 * float(random["win rate"]) == pytest.approx(1)
    assert [row["games"] for row in table(tmp_path, "wins-by-seat")] == ["10"] * 3 + ["20"] * 3
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 9
    assert analyze.main(["--out", str(tmp_path / "other")]) == 2
    assert "name an agent" in capsys.readouterr().err


def test_charts_agree_with_their_tables_and_an_agent_in_every_seat_has_no_win_rate(
    tmp_path, capsys, monkeypatch
):
    drawn = {}
    monkeypatch.setattr(
        charts, "bars", lambda t, _, bars, *__, **___: drawn.update({t: bars}) or NO_CHART
    )
    for kind in ("intervals", "scatter"):
        monkeypatch.setattr(charts, kind, lambda *_, **__: NO_CHART)
    flags = ["random", "--num-players", "3", "--games", "40", "--out", str(tmp_path)]
    assert analyze.main(flags) == 0
    assert "%" not in capsys.readouterr().out
    assert "win rate" not in table(tmp_path, "agents")[0]

    def bars(start):
        (title,) = (title for title in drawn if title.startswith(start))
        assert "seat" in title
        return pytest.approx(drawn[title]["random"])

    plants, cities = table(tmp_path, "plants"), table(tmp_path, "builds-by-city")
    assert [int(row["runs"]) / 120 for row in plants] == bars("Runs of each plant")
    assert [float(row["runs per seat and game"]) for row in plants] == bars("Runs of each plant")
    assert [100 * float(row["share of seats"]) for row in cities] == bars("Seats with a house")


def test_the_runs_use_the_papers_preset(tmp_path):
    def config(run):
        return RunSetup(None, Study(tmp_path, SETTINGS).training(run), None).config

    preset = {"preset": "paper", "num_players": 5, "total_steps": 99, "evaluations": 0}
    assert config(Training("random", 5)) == RunSetup(None, preset, None).config
    assert (
        config(Training("full", 5)) == RunSetup(None, preset | {"observation": "full"}, None).config
    )
    assert config(Training("mcts", 4)).opponents == ("mcts:budget=7,peek=true", "random", "random")


def test_the_sweep_tries_the_papers_twelve_settings_for_a_million_steps(tmp_path):
    plan = Study(tmp_path, SETTINGS | {"steps": 5_000_000, "sweep": True})
    added = set(plan.runs) - set(Study(tmp_path, SETTINGS).runs)
    tried = [RunSetup(None, plan.training(run), None).config for run in added]
    assert sorted((o.total_steps, o.hidden, o.gamma, o.gae_lambda) for o in tried) == list(
        itertools.product([10**6], [(64, 64), (256, 256)], [0.99, 0.995], [0.9, 0.95, 0.97])
    )


def test_a_study_without_the_sweep_resumes_and_remembers_one_that_is_added(tmp_path, monkeypatch):
    saved = {"format_version": 1, "command": "reproduce", "settings": SETTINGS}
    (tmp_path / "settings.json").write_text(json.dumps(saved))
    runs = []

    def stop(plan, _):
        runs.append(len(plan.runs))
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "train_all", stop)
    for flags in ([], ["--sweep"], []):
        assert reproduce.main(["--out", str(tmp_path), "--resume", *flags]) == 130
    assert runs == [3, 15, 15]


def pretend(plan, played, results, ledger):
    series = plan.series(played)
    write_batch(series.files()[0], results._replace(seating=series.schedule.seating), ledger)


def test_table_vii_is_played_by_the_best_policies_whatever_table_they_learned_at(
    tmp_path, monkeypatch
):
    plan, none = Study(tmp_path, SETTINGS | {"players": [3, 5]}), np.zeros(40, int)
    best, played = (Training("mcts", 5), Training("random", 3)), []

    def play(series, sources, _):
        played.append(sources[:-1])
        winner = 0 if sources[0] in map(plan.source, best) else 1
        seating = series.schedule.seating
        won = Results(seating, (seating != winner).astype(int), none, none > 0, {})
        write_batch(series.files()[0], won, None)

    monkeypatch.setattr("agents.study.power_grid.plan.seat", lambda _, sources: sources)
    monkeypatch.setattr(Series, "play", play)
    plan.play(3)
    assert played[-1] == list(map(plan.source, best))

    due = []
    monkeypatch.setattr(runner, "work", lambda _, jobs, *__: due.append([j.name for j in jobs]))
    runner.play_all(plan, 1)
    plan.series(Match(3, best)).files()[0].unlink()
    runner.play_all(plan, 1)
    assert due == [["matches-5"], ["matches-3", "matches-5"]]


def test_the_report_has_our_figures_beside_the_papers(tmp_path, monkeypatch):
    monkeypatch.setattr(charts.Figure, "savefig", lambda *_, **__: None)
    plan, (results, ledger, _) = Study(tmp_path, SETTINGS | {"sweep": True}), at_random(ENVS[0])
    for played in plan.matches(3):
        pretend(plan, played, results, ledger)
    pretend(plan, plan.match_of_the_best(3), results, ledger)
    page = Findings(plan).write_up().write(tmp_path).read_text(encoding="utf-8")
    assert "smoke run" in page
    mcts, _, random = table(tmp_path, "table-iv")
    assert (mcts["paper"], random["paper"]) == ("0.823", "0.17")
    assert float(mcts["win rate"]) == pytest.approx(results.wins_of(0).mean())
    (cell,) = table(tmp_path, "table-ix")
    steps = ledger.counts.sum(axis=-1)[results.seating == 0]
    assert (float(cell["steps"]), cell["paper"]) == (pytest.approx(steps.mean()), "222.4")
    assert "112,223.5" in page
    assert [row["trained with"] for row in table(tmp_path, "table-vii")] == ["3", "3", ""]
    assert [row["lambda"] for row in table(tmp_path, "sweep")] == ["0.9", "0.95", "0.97"] * 4


def test_a_budget_can_be_lowered_as_far_as_the_policies_have_trained(tmp_path, monkeypatch):
    monkeypatch.setattr(Study, "progress", lambda *_: {"steps": [120]})
    mistyped = SETTINGS | {"steps": 99_000}
    Study(tmp_path, SETTINGS | {"steps": 120}).check(mistyped)
    Study(tmp_path, SETTINGS).check(SETTINGS)  # the last update may pass a budget
    with pytest.raises(ValueError, match="lower --steps to 99: random-3p has had 120"):
        Study(tmp_path, SETTINGS).check(mistyped)


@pytest.mark.exhaustive
def test_a_job_stops_when_its_study_is_gone(tmp_path):
    study = Study(tmp_path, SETTINGS | {"steps": 10**9})
    process = runner.start(study, runner.Job("train", 1, ""), tmp_path / "log", 0, 1)
    process.stdin.close()
    assert process.wait(120) == -signal.SIGTERM


@pytest.mark.exhaustive
def test_a_quick_study_runs_and_its_budget_can_grow(tmp_path):
    out = ["--out", str(tmp_path)]
    assert reproduce.main([*out, "--quick", "--players", "3", "--mcts-steps", "1000"]) == 0
    before = {row["run"]: int(row["steps"]) for row in table(tmp_path, "training")}
    assert reproduce.main([*out, "--resume", "--steps", "1000"]) == 2
    assert reproduce.main([*out, "--resume", "--steps", "30000"]) == 0
    after = {row["run"]: int(row["steps"]) for row in table(tmp_path, "training")}
    assert after["mcts-3p"] == before["mcts-3p"] >= 1000
    assert after["random-3p"] >= 30_000 > before["random-3p"]
