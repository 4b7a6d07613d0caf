"""The cores and the memory that this process may use, within a container's or a job's limits."""

import contextlib
import ctypes
import functools
import math
import os
import platform
from pathlib import Path, PurePosixPath

import psutil

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def num_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _control_groups("cpu"):
        match _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


def total_memory() -> int:
    """In bytes."""
    return min([psutil.virtual_memory().total, *_memory_limits().values()])


def free_memory() -> int:
    """In bytes. Cached files count as free, since the system drops them when it must."""
    free: int = psutil.virtual_memory().available
    for group, limit in _memory_limits().items():
        used = sum(map(int, _words(group, "memory.current", "memory.usage_in_bytes")))
        words = _words(group, "memory.stat")
        stat = dict(zip(words[::2], map(int, words[1::2]), strict=True))
        cached = sum(
            stat.get(f"total_{n}", stat.get(n, 0)) for n in ("active_file", "inactive_file")
        )
        free = min(free, max(0, limit - used + cached))
    return free


def release_memory() -> None:
    """Has glibc give freed memory back to the system. After compiling, that is hundreds of MB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _memory_limits() -> dict[Path, int]:
    return {
        group: int(limit)
        for group in _control_groups("memory")
        for limit in _words(group, "memory.max", "memory.limit_in_bytes")
        if limit.isdigit()
    }


def _control_groups(controller: str) -> list[Path]:
    """Linux's, of versions 1 and 2: the process's own and those above, whose limits hold too."""
    groups = []
    with contextlib.suppress(OSError):  # another system
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = _GROUPS / controller if controllers else _GROUPS
                own = PurePosixPath(name.lstrip("/"))
                groups += [root / path for path in (own, *own.parents)]
    return groups


def _words(group: Path, *files: str) -> list[str]:
    """Of those files that exist: each version has its own names."""
    words = []
    for file in files:
        with contextlib.suppress(OSError):
            words += (group / file).read_text().split()
    return words


def cpu_name() -> str:
    names = (line.partition(":")[2] for line in _cpu_info() if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine()).strip()


@functools.cache
def has_bfloat16() -> bool:
    """Whether Linux says that the CPU multiplies such numbers itself, as newer x86 ones do."""
    return any("avx512_bf16" in line.split() for line in _cpu_info())


def _cpu_info() -> list[str]:
    info = Path("/proc/cpuinfo")
    return info.read_text().splitlines() if info.exists() else []
