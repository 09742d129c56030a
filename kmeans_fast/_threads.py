"""How many threads a call may use."""

import math
import os
from collections.abc import Iterator
from functools import cache

from kmeans_fast import _core
from kmeans_fast._validation import check_count

MOST_THREADS = 1024

limit: int | None = None  # threadpoolctl's, for the whole process


def thread_count(n_threads: object = None) -> int:
    """`n_threads`, else threadpoolctl's limit, else the default."""
    if n_threads is not None:
        return min(check_count(n_threads, "n_threads", ", or None for every core"), MOST_THREADS)
    return limit or default_count()


def set_limit(count: int) -> None:
    """threadpoolctl ends a limit by setting the count that it read before, which must not stick."""
    global limit
    limit = None if count < 1 or count == default_count() else thread_count(count)


def default_count() -> int:
    """The environment's limit, else the cores that the process may use."""
    if own := _core.read_variable(b"KMEANS_FAST_NUM_THREADS"):
        value = int(own) if own.isdecimal() else own
        return thread_count(check_count(value, "KMEANS_FAST_NUM_THREADS", ", or unset it"))
    # Other libraries' variable, so a value that means nothing here is passed over.
    outermost = _core.read_variable(b"OMP_NUM_THREADS").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return thread_count(int(outermost))
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(n_cores or 1, cpu_quota() or MOST_THREADS)


@cache
def cpu_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> int | None:
    """The tightest CPU limit on this process's control groups, in whole cores."""
    groups: dict[str, str] = {}
    for line in read_text(membership).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        groups |= dict.fromkeys(controllers.split(","), path)
    # Version 2 names no controller and has one file; version 1 has a tree for each controller.
    limits = [read_text(f"{folder}/cpu.max") for folder in lineage(root, groups.get("", ""))]
    limits += [
        read_text(f"{folder}/cpu.cfs_quota_us") + " " + read_text(f"{folder}/cpu.cfs_period_us")
        for folder in lineage(f"{root}/cpu", groups.get("cpu", ""))
    ]
    pairs = [words for words in map(str.split, limits) if len(words) == 2 and words[0].isdecimal()]
    return min((math.ceil(int(quota) / int(period)) for quota, period in pairs), default=None)


def lineage(folder: str, group: str) -> Iterator[str]:
    """From the top down, since a parent's limit binds too and a container sees only the top."""
    for name in group.split("/"):
        folder = os.path.join(folder, name)
        yield folder


def read_text(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""
