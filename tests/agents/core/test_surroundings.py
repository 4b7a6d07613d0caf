"""Containers, GPUs, file systems without locks, and a damaged compilation cache."""

import errno
import fcntl
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from jax._src.compilation_cache import compress_executable
from jax._src.lru_cache import LRUCache

from agents.core import compiling, folders, machine
from agents.ppo import hardware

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
