"""The benchmark's bookkeeping. No test judges speed."""

import json
import os
import subprocess
from collections import Counter

import pytest

import powergrid_jax as pg
from benchmarks import (
    algorithms,
    breakdown,
    cases,
    compare,
    device,
    measure,
    search,
    steps_per_second,
)


def timed_once(case, rate):
    timed = {"games": 4096, "compile_seconds": 1, "peak_memory_mb": 1, "device": "cpu", "cores": 1}
    return {"case": case, "moves_per_second": rate, "each_run": [rate]} | timed


@pytest.mark.slow
def test_only_moves_in_unfinished_games_count():
    first, play, count, _ = cases.plain({"num_players": 3, "max_rounds": 1}, 4)
    last, moves = play(first)
    assert last.truncated.all()
    assert 4 * 12 <= count(moves) < 4 * 100


def test_the_report_compares_each_case_with_its_peer():
    rates = {"pgx:connect_four": 2_000_000, "plain": 3_000_000, "observe": 360_000}
    rows = [timed_once(case, rate) for case, rate in rates.items()]
    report = steps_per_second._report(
        pg.make(), [*rows, {"case": "training", "games": 9, "skipped": "too big"}]
    )
    assert [row.get("times_paper_engine") for row in report["results"]] == [None, 10, 5, None]
    assert "300,000 bare" in steps_per_second.table(report)
    assert "skipped: too big" in steps_per_second.table(report)


def test_repeats_take_turns_and_the_fastest_baseline_counts(monkeypatch, capsys):
    order, rates = [], {"plain": [3e6, 9e6, 6e6], "pgx:connect_four": [1e6, 2e6, 1.1e6]}

    def measured(case, env, size):
        order.append(case)
        timed = {"compile_seconds": 1, "peak_memory_mb": 1, "device": "cpu", "cores": 1}
        return {"moves_per_second": rates[case][order.count(case) - 1]} | timed

    monkeypatch.setattr(steps_per_second, "_measure", measured)
    monkeypatch.setattr(steps_per_second, "PGX_CASES", ["pgx:connect_four"])
    flags = ["--cases", "plain", "--batch-sizes", "4096", "--repeats", "3", "--json"]
    assert steps_per_second.main(flags) == 0
    _, plain = json.loads(capsys.readouterr().out)["results"]
    assert order == ["pgx:connect_four", "plain"] * 3
    assert (plain["times_paper_engine"], plain["each_run"]) == (20, rates["plain"])


def test_two_result_files_are_compared_with_and_without_the_machines_change(tmp_path, capsys):
    def file(name, rates):
        rows = [timed_once(case, rate) for case, rate in rates.items()]
        (tmp_path / name).write_text(json.dumps(steps_per_second._report(pg.make(), rows)))
        return str(tmp_path / name)

    old = file("old", {"pgx:connect_four": 1e6, "plain": 2e6, "resets": 1e6})
    new = file("new", {"pgx:connect_four": 2e6, "plain": 6e6})
    assert compare.main([old, new]) == 0
    *_, plain, resets = capsys.readouterr().out.splitlines()
    assert plain.split()[-4:] == ["2,000,000", "6,000,000", "3.000", "1.500"]
    assert resets.endswith("1,000,000")
    assert compare.main([old, __file__]) == 2
    assert "not a result file" in capsys.readouterr().err


def test_it_overwrites_no_file(tmp_path, capsys):
    (tmp_path / "old.json").write_text("precious")
    assert steps_per_second.main(["--out", str(tmp_path / "old.json")]) == 2
    assert "new file" in capsys.readouterr().err


def test_the_profile_adds_up_kernels_by_part_and_counts_no_loop_twice():
    program = """
      %a = s32[8]{0} fusion(%x), metadata={op_name="jit(f)/step/add"}
      %b = s32[8]{0} fusion(%x), metadata={op_name="jit(f)/step/restart/select_n"}
      %c = s32[8]{0} fusion(%x), metadata={op_name="jit(f)/step/and"}
      ROOT %loop = (s32[], s32[8]{0}) while(%y), metadata={op_name="jit(f)/step/while"}
    """
    parts, kernels = breakdown.tables(program, Counter(a=10, b=30, c=40, loop=80), moves=10)
    assert [tuple(row.values()) for row in parts] == [("step", 2, 5), ("restart", 1, 3)]
    assert kernels[0] == {"kernel": "c", "part": "step", "result": "s32[8]", "ns": 4}


@pytest.mark.parametrize(
    ("platform", "case", "cores"),
    [
        ("cpu", "plain", 1),
        ("cpu", "training", 4),
        ("gpu", "plain", 4),
        ("gpu", "pgx:connect_four", 1),
    ],
)
def test_only_work_on_a_cpu_is_held_to_one_core(platform, case, cores, monkeypatch):
    allowed = [{0, 1, 2, 3}]
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: allowed[-1], raising=False)
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, new: allowed.append(new), raising=False)
    monkeypatch.setattr(device, "describe", lambda: {"platform": platform})

    def child(command, **_):
        return subprocess.CompletedProcess(command, 0, json.dumps({"cores": len(allowed[-1])}))

    monkeypatch.setattr(subprocess, "run", child)
    assert steps_per_second._measure(case, pg.make(), 8) == {"cores": cores}
    measure.use_one_core()
    assert len(allowed[-1]) == (1 if platform == "cpu" else 4)


@pytest.mark.exhaustive  # in CI, the report's test runs the command
@pytest.mark.parametrize("case", ["plain", "sharded", "observe", "ticket-small", "ticket-usa"])
def test_the_command_measures_and_writes_json(case, tmp_path):
    flags = ["--cases", case, "--batch-sizes", "2", "--no-pgx", "--out", str(tmp_path / "speed")]
    assert steps_per_second.main(flags) == 0
    report = json.loads((tmp_path / "speed").read_text())
    (row,) = report["results"]
    assert row["moves_per_second"] > 0 < row["peak_memory_mb"]
    assert 2 * report["bytes_per_game"]["state"] < report["bytes_per_game"]["with_resets"]


@pytest.mark.exhaustive
def test_the_search_is_timed_by_decision_and_by_game(capsys):
    agents = ["--search", "search:budget=2,horizon=4", "--rival", "random"]
    assert search.main([*agents, "--games", "8", "--num-players", "3"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["one_at_a_time"]["decisions"] > 100
    assert report["match"]["interval"][0] > 1 / 3


@pytest.mark.exhaustive
def test_each_way_to_bring_an_algorithm_is_timed(capsys):
    assert algorithms.main(["--games", "64", "--updates", "3"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line[:32].strip() for line in lines] == list(algorithms.CASES)
