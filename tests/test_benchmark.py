"""The benchmark's bookkeeping. No test judges speed."""

import json

import pytest

import powergrid_jax as pg
from benchmarks import cases, compare, steps_per_second


def test_only_moves_in_unfinished_games_count():
    first, play, count, _ = cases.plain({"num_players": 3, "max_rounds": 1}, 4)
    last, moves = play(first)
    assert last.truncated.all()
    assert 4 * 12 <= count(moves) < 4 * 100


def test_the_report_compares_each_case_with_its_peer():
    timed = {"games": 4096, "compile_seconds": 1, "peak_memory_mb": 1, "device": "cpu", "cores": 1}
    rates = {"pgx:connect_four": 2_000_000, "plain": 3_000_000, "observe": 360_000}
    rows = [{"case": case, "moves_per_second": rate} | timed for case, rate in rates.items()]
    report = steps_per_second._report(
        pg.make(), [*rows, {"case": "training", "games": 9, "skipped": "too big"}]
    )
    assert [row.get("times_paper_engine") for row in report["results"]] == [None, 10, 5, None]
    assert "300,000 bare" in steps_per_second.table(report)
    assert "skipped: too big" in steps_per_second.table(report)


def test_two_result_files_are_compared_with_and_without_the_machines_change(tmp_path, capsys):
    def file(name, rates):
        timed = {"games": 4096, "device": "cpu", "cores": 1}
        rows = [{"case": case, "moves_per_second": rate} | timed for case, rate in rates.items()]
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


@pytest.mark.slow
def test_the_command_measures_and_writes_json(tmp_path, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # with those of the tests, Pgx would take minutes
    monkeypatch.setattr(steps_per_second, "PGX_CASES", [steps_per_second.STAND_IN])
    flags = ["--cases", "observe", "--batch-sizes", "2", "--out", str(tmp_path / "speed.json")]
    assert steps_per_second.main(flags) == 0
    report = json.loads((tmp_path / "speed.json").read_text())
    assert [row["case"] for row in report["results"]] == [*steps_per_second.PGX_CASES, "observe"]
    assert all(row["moves_per_second"] > 0 < row["peak_memory_mb"] for row in report["results"])
    assert report["paper_engine"]["bare"] == round(0.15 * report["results"][0]["moves_per_second"])
