"""The cores and the memory that this process may use, which in a container are fewer than the machine's."""

import contextlib
import math
import os
import re
import sys
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from freqpairs.errors import OutOfMemory, RunError

TASK_BYTES = 256 << 20
# Smaller tasks cut the data into so many pieces that a further thread would add more work than it takes on.
SMALLEST_QUICK_TASK_BYTES = 64 << 20
SMALLEST_TASK_BYTES = 8 << 20
# A task peaks at three times its data, and all tasks together may take a third of the free memory.
MEMORY_FOR_A_TASK_BYTE = 9
_CGROUPS = Path("/sys/fs/cgroup")
_LARGE_ALLOCATION = threading.Lock()


class Memory(NamedTuple):
    """Amounts of memory, in bytes."""

    total: int
    free: int  # includes the file cache, which the system gives up when it must


def cores() -> int:
    """Return how many cores this process may keep busy."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups("cpu"):
        # A group with no limit has no such file, or has "max" or -1 in it.
        with contextlib.suppress(OSError, ValueError):
            quota, period = _cpu_quota(group)
            if quota > 0:
                count = min(count, math.ceil(quota / period))
    return count


def memory() -> Memory:
    """Return the least total and the least free memory among the machine and this process's control groups."""
    machine = _machine_memory()
    total, free = machine
    for group in _control_groups("memory"):
        # A group with no limit has no such file, or has "max" or a huge number in it.
        with contextlib.suppress(OSError, ValueError):
            limit = _memory_limit(group)
            if limit < machine.total:
                free = min(free, max(0, limit - _memory_in_use(group)))
                total = min(total, limit)
    return Memory(total, free)


def threads() -> int:
    """Return how many tasks should run at once: one for each core, if the free memory can serve so many."""
    served = math.ceil(memory().free / (SMALLEST_QUICK_TASK_BYTES * MEMORY_FOR_A_TASK_BYTE))
    return max(1, min(cores(), served))


def task_bytes(slots: int) -> int:
    """Return how much data a task may take, when so many run at once."""
    return max(SMALLEST_TASK_BYTES, min(TASK_BYTES, memory().free // slots // MEMORY_FOR_A_TASK_BYTE))


@contextlib.contextmanager
def room_for(nbytes: int, what: str, remedy: str) -> Iterator[None]:
    """Enclose a step that takes much memory at once, and refuse it if the system would kill the process for it.

    Threads take turns here, so that no two count on the same free memory.
    """
    with _LARGE_ALLOCATION:
        total, free = memory()
        cause = f"{what} takes {nbytes >> 20:,} MB to read, and {free >> 20:,} MB of memory are free"
        if nbytes > total:  # Spark on this machine could do no better.
            raise RunError(cause, remedy)
        if nbytes > free:
            raise OutOfMemory(cause, remedy)
        yield


def _machine_memory() -> Memory:
    if sys.platform == "linux":
        # psutil reads this same file. Importing it would slow every start, and every executor would need it installed.
        meminfo = Path("/proc/meminfo").read_text()
        return Memory(_sum_of_fields(meminfo, "MemTotal") << 10, _sum_of_fields(meminfo, "MemAvailable") << 10)
    import psutil

    figures = psutil.virtual_memory()
    return Memory(figures.total, figures.available)


@cache
def _control_groups(controller: str) -> list[Path]:
    """Return the folders of this process's cgroups and of those above them. Each of them may set a limit."""
    try:
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:  # Only Linux has them.
        return []
    folders = []
    for line in lines:
        _, controllers, path = line.split(":", 2)
        # Version 2 has one tree for all controllers, and names none of them.
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            folders += [_CGROUPS / controllers / level for level in (group, *group.parents)]
    return [folder for folder in folders if folder.is_dir()]


def _cpu_quota(group: Path) -> tuple[int, int]:
    """Return the processor time that a cgroup may use in each period, and the length of that period."""
    if (group / "cpu.max").exists():  # version 2
        quota, period = (group / "cpu.max").read_text().split()
    else:
        quota = (group / "cpu.cfs_quota_us").read_text()
        period = (group / "cpu.cfs_period_us").read_text()
    return int(quota), int(period)


def _memory_limit(group: Path) -> int:
    name = "memory.max" if (group / "memory.max").exists() else "memory.limit_in_bytes"
    return int((group / name).read_text())


def _memory_in_use(group: Path) -> int:
    """Return the memory that a cgroup uses, without the file cache."""
    statistics = (group / "memory.stat").read_text()
    if (group / "memory.max").exists():  # version 2
        return _sum_of_fields(statistics, "anon", "shmem")
    return _sum_of_fields(statistics, "total_rss", "total_shmem")


def _sum_of_fields(listing: str, *names: str) -> int:
    """Add up some fields of a listing in which each line holds a name and a number."""
    return sum(map(int, re.findall(rf"(?m)^(?:{'|'.join(names)}):? +(\d+)", listing)))
