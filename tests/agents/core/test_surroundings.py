"""Containers, GPUs, file systems without locks, and a damaged compilation cache."""

import errno
import fcntl
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from jax._src.compilation_cache import compress_executable
from jax._src.lru_cache import LRUCache

from agents.core import compiling, folders, machine
from agents.run_setup import RunSetup
from agents.runs import cluster, hardware
from powergrid_jax._xla.loops import gpu_forms
from powergrid_jax.console import COMMANDS
from tests.games import Nim

ROOT = Path(__file__).parents[3]
MB = 1 << 20
# The job's limits are on a group above the process's own.
VERSION_2 = {
    "self": "0::/job/step",
    "job/cpu.max": "250000 100000",
    "job/memory.max": 100 * MB,
    "job/memory.current": 70 * MB,
    "job/memory.stat": f"anon {50 * MB}\nactive_file {5 * MB}\ninactive_file {15 * MB}",
    "job/step/cpu.max": "max 100000",
    "job/step/memory.max": "max",
}
# The container sees its own group as the root.
VERSION_1 = {
    "self": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a",
    "cpu/cpu.cfs_quota_us": 300000,
    "cpu/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 100 * MB,
    "memory/memory.usage_in_bytes": 70 * MB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {20 * MB}",
}


def put_on_64_cores(files, folder, monkeypatch):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "_GROUPS", folder)
    monkeypatch.setattr(machine, "_MEMBERSHIP", folder / "self")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_cores_and_memory_are_the_containers(files, tmp_path, monkeypatch):
    put_on_64_cores(files, tmp_path, monkeypatch)
    assert machine.num_cores() == 3
    assert (machine.total_memory(), machine.free_memory()) == (100 * MB, 50 * MB)


@pytest.mark.parametrize("files", [{}, VERSION_1 | {"cpu/cpu.cfs_quota_us": -1}])
def test_without_a_limit_all_cores_count(files, tmp_path, monkeypatch):
    put_on_64_cores(files, tmp_path, monkeypatch)
    assert machine.num_cores() == 64


def install_gpu(folder, monkeypatch, capability, driver):
    answers = f"*name) echo Card;; *cap) echo {capability};; *) echo {driver};;"
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\ncase $1 in {answers} esac")
    (folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    for name in ("CUDA_VISIBLE_DEVICES", "JAX_PLATFORMS", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("capability", "driver", "extra"),
    [
        ("12.0", "580.65.06", "cuda"),
        ("7.0", "580.65.06", "cuda12"),  # a V100
        ("9.0", "550.54", "cuda12"),
        ("3.7", "470.82", None),
        ("[N/A]", "470.82", None),
    ],
)
def test_make_train_installs_the_cuda_that_a_run_on_the_cpu_asks_for(
    capability, driver, extra, tmp_path, monkeypatch
):
    install_gpu(tmp_path, monkeypatch, capability, driver)
    command = ["make", "--dry-run", "--always-make", "train", f"PYTHON={sys.executable}"]
    planned = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    note = hardware.unused_gpu_note("cpu")
    if extra:
        assert f'".[{extra}]"' in planned
        assert f'pip install ".[{extra}]"' in note
    else:
        assert "cuda" not in planned
        assert "needs compute capability 5.2 and driver 525" in note


def test_nothing_is_said_of_a_gpu_that_is_in_use_unwanted_or_absent(tmp_path, monkeypatch):
    install_gpu(tmp_path, monkeypatch, "9.0", "580.1")
    assert hardware.unused_gpu_note("gpu") == ""
    for name, value in {
        "JAX_PLATFORMS": "cpu",
        "CUDA_VISIBLE_DEVICES": "",
        "PATH": "/none",
    }.items():
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert hardware.unused_gpu_note("cpu") == ""


def test_windows_is_sent_to_wsl2(tmp_path, monkeypatch):
    install_gpu(tmp_path, monkeypatch, "9.0", "580.1")
    monkeypatch.setattr(hardware.sys, "platform", "win32")
    assert (hardware.cuda_extra(), hardware.unused_gpu_note("cpu")[-12:]) == ("", "inside WSL2.")


def test_the_tests_run_on_the_cpu_unless_they_are_told_otherwise():
    assert jax.config.values["jax_platforms"] == os.environ["JAX_PLATFORMS"]


@pytest.mark.slow
def test_no_command_takes_most_of_a_gpus_memory(tmp_path):
    code = """if True:
        import contextlib, os, runpy, sys
        for module in sys.argv[1:]:
            os.environ.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)
            sys.modules.pop("benchmarks", None)
            sys.argv = [module, "--help"]
            with contextlib.suppress(SystemExit):
                runpy.run_module(module, run_name="__main__")
            assert os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE") == "false", module
    """
    modules = {module for module, *_ in COMMANDS.values()}
    subprocess.run([sys.executable, "-c", code, *modules], cwd=ROOT, check=True)


@pytest.mark.parametrize(("games", "gpus"), [(8, 1), (512, 2)])
def test_few_games_stay_on_one_gpu(games, gpus):
    with gpu_forms(True):
        trainer = RunSetup(Nim(), {"num_envs": games, "minibatch_size": 1024}, None).trainer()
    assert len(trainer.devices) == gpus


@pytest.mark.parametrize(
    ("hosts", "gpus"), [("aa", "0,2"), ("aba", "0,2"), ("aaaaa", "0"), ("ab", None)]
)
def test_processes_on_one_machine_share_out_its_gpus_and_all_compile(hosts, gpus, monkeypatch):
    class Store(dict):
        key_value_set = dict.__setitem__

        def blocking_key_value_get(self, key, _):
            return self.get(key, repr((hosts[int(key[-1])], "4,5,6,7")))

    settings = {}
    values = {"jax_cuda_visible_devices": "all"}
    values["jax_compilation_cache_dir"] = str(compiling._cache_folder())
    with monkeypatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
        patch.setattr(cluster.socket, "gethostname", lambda: "a")
        patch.setattr(cluster.distributed.global_state, "client", Store())
        patch.setattr(jax.distributed, "initialize", lambda *_, **__: None)
        patch.setattr(type(jax.config), "values", values)
        patch.setattr(jax.config, "update", settings.__setitem__)
        options = {"coordinator": "127.0.0.1:1", "num_processes": len(hosts), "process_id": 0}
        cluster.join(options, "out")
    assert settings.get("jax_cuda_visible_devices") == gpus
    assert settings["jax_compilation_cache_dir"] is None


@pytest.mark.parametrize(("status", "requeued"), [(0, False), (130, True), (1, False)])
def test_the_script_for_slurm_fails_only_if_the_run_does(status, requeued, tmp_path):
    page = (ROOT / "docs" / "trainer.md").read_text(encoding="utf-8")
    script = re.search(r"```sh\n(#!/bin/bash.*?)```", page, re.DOTALL)[1]
    stand_ins = f"srun() {{ return {status}; }}; scontrol() {{ echo requeued; }}\n"
    done = subprocess.run(["bash", "-c", stand_ins + script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, bool(done.stdout)) == (0 if requeued else status, requeued)


def test_runs_that_start_in_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders.time, "strftime", lambda _: "ppo-now")
    names = [folders.new_folder("ppo").name for _ in range(3)]
    assert names == ["ppo-now", "ppo-now-2", "ppo-now-3"]


def refuse_locks(monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_is_locked_on_a_file_system_without_locks(code, tmp_path, monkeypatch):
    refuse_locks(monkeypatch, code)
    for _ in range(2):
        with folders.locked(tmp_path):  # noqa: SIM117
            with pytest.raises(ValueError, match=r"no locks.*delete .*\.lock"):
                folders.locked(tmp_path).__enter__()
    assert not list(tmp_path.iterdir())


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts as a command does, with the default cache in `tmp_path`. Gives JAX's new settings."""

    def start():
        settings = {}
        with monkeypatch.context() as patch:
            patch.setattr(compiling.platformdirs, "user_cache_path", lambda _: tmp_path)
            patch.setattr(type(jax.config), "values", {"jax_compilation_cache_dir": None})
            patch.setattr(jax.config, "update", settings.__setitem__)
            compiling.start_quickly()
        return settings

    return start


@pytest.mark.parametrize(("kept", "has_time"), [(0, False), (20, False), (20, True), (None, False)])
def test_a_cut_off_entry_of_the_cache_is_dropped_and_the_rest_stay(kept, has_time, tmp_path, start):
    cache, program = LRUCache(str(tmp_path), max_size=MB), compress_executable(bytes(range(256)))
    cache.put("whole", program)
    cache.put("cut", program)
    assert start()["jax_compilation_cache_dir"] == str(tmp_path)
    (tmp_path / "cut-cache").write_bytes(program[:kept])
    if not has_time:
        (tmp_path / "cut-atime").unlink()
    start()
    cache.put("cut", program)
    cache.put("new", program)
    assert [cache.get(key) for key in ("whole", "cut", "new")] == [program] * 3


def test_a_command_goes_without_the_cache_where_jax_could_not_lock_it(start, monkeypatch):
    refuse_locks(monkeypatch, errno.ENOLCK)
    assert start() == {}
