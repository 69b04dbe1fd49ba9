"""The cores and the memory that this process may use, which in a container are fewer than the machine's."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

TASK_BYTES = 256 << 20
SMALLEST_TASK_BYTES = 8 << 20
# A task peaks at three times its data, and all tasks together may take a third of the free memory.
MEMORY_FOR_A_TASK_BYTE = 9
_CGROUPS = Path("/sys/fs/cgroup")


class Memory(NamedTuple):
    total: int
    free: int  # with the file cache, which the system gives up when it must


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, _first_of(group, ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]).split())
            count = min(count, math.ceil(quota / period)) if quota > 0 else count
    return count


def memory() -> Memory:
    totals, frees = zip(*_memory_limits(), strict=True)
    return Memory(min(totals), min(frees))


def task_bytes(slots: int) -> int:
    return max(SMALLEST_TASK_BYTES, min(TASK_BYTES, memory().free // slots // MEMORY_FOR_A_TASK_BYTE))


def _memory_limits() -> Iterator[Memory]:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    try:
        yield Memory(total, _figure("MemAvailable", Path("/proc/meminfo").read_text()) << 10)
    except OSError:  # macOS says nothing of what is free, but this process's own peak is known, in bytes
        import resource

        yield Memory(total, total - resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    for group in _groups("memory"):
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            limit = int(_first_of(group, ["memory.max"], ["memory.limit_in_bytes"]))
            if limit < total:
                listing = (group / "memory.stat").read_text()
                # Version 1 lists a group's own `shmem` beside `total_shmem`, which includes it.
                is_version_2 = (group / "memory.max").exists()
                used = _figure("anon|shmem" if is_version_2 else "total_rss|total_shmem", listing)
                yield Memory(limit, max(0, limit - used))


@cache
def _groups(controller: str) -> list[Path]:
    """This process's control groups and those above them, in version 1 and version 2. Each may set a limit."""
    try:
        lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return []
    own = [(names, Path(path.lstrip("/"))) for _, names, path in lines if not names or controller in names.split(",")]
    folders = (_CGROUPS / names / each for names, path in own for each in (path, *path.parents))
    return [folder for folder in folders if folder.is_dir()]


def _first_of(group: Path, version_2: list[str], version_1: list[str]) -> str:
    names = version_2 if (group / version_2[0]).exists() else version_1
    return " ".join((group / name).read_text() for name in names)


def _figure(names: str, listing: str) -> int:
    return sum(map(int, re.findall(rf"(?m)^(?:{names}):? +(\d+)", listing)))
