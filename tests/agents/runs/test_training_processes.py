"""The trainer as a process: stopped, killed, and spread over devices, processes and seeds."""

import os
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from agents.core import tensorfiles
from agents.core.formats import CHECKPOINT, POLICY
from agents.core.policy import Policy
from agents.ppo.__main__ import main
from agents.runs.folder import RunFolder
from tests.agents.runs.test_training_runs import RUN_V1, rows
from tests.variants import only

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU repeats a run exactly"),
]
SMALL = "--num-players 3 --network flat --hidden 32 --no-stagger --evaluations 0 --imitate="
LEAGUE = f"{SMALL} --num-envs 128 --minibatch-size 512 --scheme league --opponents random"
LEAGUE += " --past-policies 1 --turn-length 2 --checkpoint-every 3"


def start(out, flags, devices=2, **streams):
    command = [sys.executable, "-m", "agents.ppo", "--out", out, *flags.split()]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
    streams = {"stderr": subprocess.PIPE} | streams
    return subprocess.Popen(command, env=environment, text=True, **streams)


def wait_for_update(number, process, out):
    metrics = out / "metrics.jsonl"
    while not (metrics.exists() and metrics.read_text().count("\n") >= number):
        assert process.poll() is None
        time.sleep(0.02)


def coordinator():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"--coordinator 127.0.0.1:{unused.getsockname()[1]}"


def finish(process):
    errors = process.communicate(timeout=900)[1]
    assert "Traceback" not in errors, errors
    return process.returncode


def arrays(run):
    return tensorfiles.read(run / "checkpoint.safetensors", CHECKPOINT).arrays


@pytest.mark.parametrize("stop", only([("SIGINT", 2)], [("SIGINT", 2), ("SIGTERM", 1)]), ids=str)
def test_a_run_saves_at_ctrl_c_behind_tee_and_ends_the_same_after_that_and_a_kill(tmp_path, stop):
    (sign, devices), flags = stop, f"{LEAGUE} --total-steps 1.2e5"
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    tee = subprocess.Popen(["tee", tmp_path / "log"], stdin=subprocess.PIPE)
    with tee.stdin as pipe:
        run = start(broken, f"{flags} --checkpoint-every 1000", devices, stdout=pipe, stderr=pipe)
    wait_for_update(4, run, broken)
    tee.kill()  # the signal reaches the whole pipeline, and at worst ends tee first
    tee.wait()
    run.send_signal(signal.Signals[sign])
    assert run.wait(900) == 130
    assert RunFolder(broken).read_checkpoint().progress.update == len(rows(broken)) >= 4

    run = start(broken, "--resume --checkpoint-every 3", devices)
    wait_for_update(11, run, broken)
    run.kill()
    assert finish(run) == -signal.SIGKILL
    assert finish(start(broken, "--resume", devices)) == finish(start(whole, flags, devices)) == 0

    np.testing.assert_equal(arrays(broken), arrays(whole))
    assert [row["steps"] for row in rows(broken)] == [row["steps"] for row in rows(whole)]
    assert arrays(whole)["league/generations"] > 2


@pytest.mark.parametrize("count", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_sigterm_ends_the_processes_of_a_cluster_while_they_compile(tmp_path, count):
    flags = f"{LEAGUE} --total-steps 1 {coordinator()} --num-processes {count} --process-id"
    runs = [start(tmp_path, f"{flags} {i}", 1, stdout=subprocess.PIPE) for i in range(count)]
    try:
        assert all(any(line.startswith("Compiling") for line in run.stdout) for run in runs)
        for run in runs:
            run.terminate()
        assert [finish(run) for run in runs] == [-signal.SIGTERM] * count
    finally:
        for run in runs:
            run.kill()


@pytest.mark.exhaustive
def test_a_league_learns_to_beat_random_players(tmp_path):
    assert finish(start(tmp_path, f"{LEAGUE} --total-steps 5e5 --learning-rate 0.004", 1)) == 0
    late = [row["results"] for row in rows(tmp_path)[-60:]]
    results = [result["random"] for result in late if "random" in result]
    assert sum(r["wins"] for r in results) > 0.5 * sum(r["games"] for r in results)


def test_one_device_two_devices_and_two_processes_make_the_same_update(tmp_path):
    # Rounding could switch a ReLU in one sample, and the optimiser would make much of that.
    flags = f"{LEAGUE} --total-steps 1 --precision float32 --activation tanh"
    joined = f"{coordinator()} --num-processes 2"
    pair = [start(tmp_path / "pair", f"{flags} {joined} --process-id {i}", 1) for i in range(2)]
    try:
        assert [finish(process) for process in pair] == [0, 0]
    finally:
        for process in pair:
            process.kill()
    assert finish(start(tmp_path / "one", flags, 1)) == finish(start(tmp_path / "two", flags)) == 0

    one = arrays(tmp_path / "one")
    moved = one["params/params/trunk_0/kernel"] - one["league/past/params/trunk_0/kernel"][:, 0]
    assert np.abs(moved).max() > 5e-3
    for other in ("two", "pair"):
        for name, array in arrays(tmp_path / other).items():
            if "_spares" not in name:  # each device deals ahead when it needs to
                np.testing.assert_allclose(array, one[name], atol=1e-4, rtol=0, err_msg=name)


@pytest.mark.exhaustive
def test_seeds_player_counts_a_teacher_a_search_and_tensorboard_in_one_run(tmp_path):
    flags = f"--init-from {RUN_V1} --num-players 3 --also-players 4 --num-envs 8 --no-stagger"
    flags += " --num-seeds 2 --seed 7 --total-steps 2000 --imitation-steps 500 --imitate random"
    flags += " --opponents mcts:budget=4,rollouts=false --eval-opponents random --evaluations 2"
    assert main([*flags.split(), "--eval-games", "4", "--tensorboard", "--out", str(tmp_path)]) == 0

    first, second = ([row for row in rows(tmp_path) if row["seed"] == seed] for seed in (7, 8))
    for seed, logged in enumerate((first, second), start=7):
        assert logged[-2]["steps"] < 2000 <= logged[-1]["steps"] < logged[-1]["moves"] / 2
        assert logged[0]["imitation_loss"] > 0 == logged[-1]["imitation_loss"]
        assert sum(row["illegal"] for row in logged) == 0
        best = tensorfiles.read(tmp_path / f"seed-{seed}" / "best.safetensors", POLICY)
        assert best.about["training"]["win_rate"] == max(row.get("win_rate", 0) for row in logged)
        (events,) = (tmp_path / "tensorboard" / f"seed-{seed}").iterdir()
        assert scalars(events.read_bytes(), "entropy") == [row["entropy"] for row in logged]

    def kernel(folder):
        return Policy.read(folder / "policy.safetensors").weights["params/trunk_0/kernel"]

    np.testing.assert_array_equal(kernel(tmp_path), kernel(tmp_path / "seed-7"))
    assert 0 < np.abs(kernel(tmp_path / "seed-7") - kernel(tmp_path / "seed-8")).max()
    assert np.corrcoef(kernel(RUN_V1).flat, kernel(tmp_path).flat)[0, 1] > 0.9


def scalars(data, tag):
    """A record is its length in 8 bytes, a checksum in 4, an event, and another checksum."""
    found = []
    while data:
        end = 12 + int.from_bytes(data[:8], "little")
        values = Event.FromString(data[12:end]).summary.value
        found += [value.simple_value for value in values if value.tag == tag]
        data = data[end + 4 :]
    return found
