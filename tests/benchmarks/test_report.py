"""`make gpu-report`. But for the last test, its parts or their children are stand-ins."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from benchmarks import device
from benchmarks.report import child, parts, seeded
from benchmarks.report.__main__ import main
from benchmarks.report.privacy import without_paths
from tests.agents.core.test_surroundings import install_gpu
from tests.paths import ROOT

DESCRIBE = device.describe.__wrapped__  # without its cache


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    """Runs the command with these parts, on a made-up card. Gives its status and its file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(device, "describe", lambda: {"platform": "gpu", "name": "Card 9/80GB"})

    def report_of(**given):
        monkeypatch.setattr(parts, "PARTS", given)
        status = main([])
        (file,) = Path("runs").iterdir()
        return status, file, json.loads(file.read_text())

    return report_of


def running(code):
    def part(found, sizes, folder):
        ended = child.run("-c", code)
        found["printed"] = ended.last_lines
        parts._check(ended)

    return part


def test_a_crash_is_recorded_and_the_other_parts_still_run(report_of, capsys):
    status, file, report = report_of(
        crash=running("import os; print('lost', os.path.expanduser('~/a/b.py')); os._exit(9)"),
        mistake=lambda *_: json.loads("{"),
        fine=running("print('working')"),
    )
    assert status == 1
    assert file.name.startswith("gpu-report-Card-9-80GB-")
    crash, mistake, fine = report["parts"].values()
    assert (crash["status"], crash["error"]) == ("failed", ["exit status 9", "lost .../b.py"])
    assert mistake["error"][0].startswith("JSONDecodeError")
    assert fine["status"] == "passed"
    shown = capsys.readouterr()
    assert "[3/3] fine" in shown.out
    assert "working" in shown.err


@pytest.mark.parametrize("stubborn", [False, True])
def test_ctrl_c_keeps_what_there_is_and_a_second_one_does_not_wait(stubborn, report_of):
    code = f"""if True:
        import os, signal, time
        print(" " * 200_000)  # more than a pipe holds, so this waits until the parent listens
        try:
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(60)
        except KeyboardInterrupt:
            if {stubborn}:
                os.kill(os.getppid(), signal.SIGINT)
                time.sleep(60)
            print("saved")
    """
    status, _, report = report_of(first=running(""), second=running(code), third=running(""))
    assert status == 130
    statuses = [part["status"] for part in report["parts"].values()]
    assert statuses == ["passed", "interrupted", "not run"]
    assert ("saved" in report["parts"]["second"]["printed"]) != stubborn


def test_a_jax_that_cannot_start_is_reported(report_of, tmp_path, monkeypatch):
    (tmp_path / "jax.py").write_text("raise RuntimeError('the driver is too old')")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(device, "describe", DESCRIBE)
    _, file, report = report_of()
    assert "unknown" in file.name
    assert report["device"]["note"] == "JAX cannot start: RuntimeError: the driver is too old"


def test_it_overwrites_no_file(tmp_path, capsys):
    (tmp_path / "old.json").write_text("precious")
    assert main(["--out", str(tmp_path / "old.json")]) == 2
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "old.json").read_text() == "precious"


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        (f'File "{ROOT}/agents/ppo/loop.py", line 3', 'File "agents/ppo/loop.py", line 3'),
        ("no such file: '/home/some user/work/x.so'", "no such file: '.../x.so'"),
        ("cannot write to /home/some user", "cannot write to /folder"),
        ("--xla_dump_to=/scratch/user/dump ../../user/a.py:3", "--xla_dump_to=.../dump .../a.py:3"),
        ("9 moves/s in tests/agents/test_a.py, 1/2", "9 moves/s in tests/agents/test_a.py, 1/2"),
    ],
)
def test_the_users_folders_are_left_out(printed, kept, monkeypatch):
    monkeypatch.setenv("HOME", "/home/some user")
    assert without_paths({"error": [printed, 3]}) == {"error": [kept, 3]}


def games(**changes):
    arrays = {f"moves.{name}": np.zeros((5, 2), int) for name in ("action", "truncated")}
    arrays |= {"moves.terminated": np.eye(5, 2, dtype=int), "last.observation": np.ones(2)}
    return arrays | {name.replace("_", "."): array for name, array in changes.items()}


@pytest.mark.parametrize(
    ("on_the_card", "different", "first"),
    [
        (games(last_observation=np.full(2, 1 + 1e-7)), [], None),
        (games(last_observation=np.array([1, np.nan])), ["last.observation"], None),
        (games(moves_action=np.eye(5, 2, -3, dtype=int)), ["moves.action"], 3),
    ],
)
def test_games_that_differ_from_the_cpus_fail(
    on_the_card, different, first, report_of, monkeypatch
):
    def run(_, module, file, request, environment):
        assert module == seeded.__name__
        np.savez(file, **(games() if environment == {"JAX_PLATFORMS": "cpu"} else on_the_card))
        return child.Ended(0, "", False)

    monkeypatch.setattr(child, "run", run)
    status, _, report = report_of(games=parts.seeded_games)
    found = report["parts"]["games"]["classic"]
    assert (status, found["different"]) == (bool(different), different)
    assert (found["first_different_move"], found["restarts"]) == (first, 2)


def test_failed_tests_are_named(report_of, tmp_path, monkeypatch):
    tests = tmp_path / "tests" / "powergrid_jax"
    tests.mkdir(parents=True)
    (tests / "test_a.py").write_text("def test_good(): pass\ndef test_bad(): assert 1 == 2")
    monkeypatch.setattr(child, "ROOT", tmp_path)
    monkeypatch.setattr(parts, "FULL", parts.FULL._replace(tests="test_a.py"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    status, _, report = report_of(tests=parts.rules_tests)
    found = report["parts"]["tests"]
    assert (status, found["passed"], found["failed"]) == (1, 1, {"test_bad": "assert 1 == 2"})


def test_the_tests_that_it_names_exist():
    for name in f"{parts.FULL.tests} {parts.QUICK.tests}".split():
        assert (ROOT / "tests" / "powergrid_jax" / name).exists()


def test_make_installs_cuda_first(tmp_path, monkeypatch):
    install_gpu(tmp_path, monkeypatch, "9.0", "580.1")
    command = ["make", "--dry-run", "--always-make", "gpu-report", f"PYTHON={sys.executable}"]
    planned = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert planned.index('".[cuda]"') < planned.index("-m benchmarks.report")


@pytest.mark.slow
def test_the_small_form_passes_with_the_flags_that_users_get_and_two_devices(tmp_path):
    file = tmp_path / "report.json"
    command = [sys.executable, "-m", "benchmarks.report", "--quick", "--out", file]
    environment = os.environ | {"XLA_FLAGS": "", "JAX_NUM_CPU_DEVICES": "2"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report, kind = json.loads(file.read_text()), jax.devices()[0].device_kind
    tests, games, benchmark, training = report["parts"].values()
    assert report["device"]["name"] == tests["device"] == benchmark["results"][0]["device"] == kind
    assert tests["passed"] > 20
    assert games["paper"]["restarts"] > 2 * parts.QUICK.num_games
    assert training["devices"] == f"{min(2, jax.device_count())} x {kind}"
    assert training["last_update"]["steps"] >= 2e4
    assert not [path for path in (ROOT, tmp_path.parent) if str(path) in file.read_text()]
