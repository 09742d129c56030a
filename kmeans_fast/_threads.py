"""How many threads a call may use."""

import math
import os
from functools import cache

from kmeans_fast._validation import check_count


def thread_count(n_threads: object = None) -> int:
    """`n_threads`, else the environment's limit, else the cores that the process may use."""
    if n_threads is not None:
        return min(check_count(n_threads, "n_threads", ", or None for every core"), 1024)
    if own := os.environ.get("KMEANS_FAST_NUM_THREADS"):
        return thread_count(check_count(int(own) if own.isdecimal() else own, "KMEANS_FAST_NUM_THREADS"))
    # Other libraries' variable, so a value that means nothing here is passed over.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return thread_count(int(outermost))
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(n_cores or 1, cpu_quota() or 1024)


@cache
def cpu_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> int | None:
    """The tightest CPU limit on this process's control groups, in whole cores."""
    limits = [read_words(f"{root}/cpu/cpu.cfs_quota_us") + read_words(f"{root}/cpu/cpu.cfs_period_us")]
    group = next((line[3:] for line in read_words(membership) if line.startswith("0::")), "")
    folders = group.split("/")
    for depth in range(len(folders)):
        limits.append(read_words("/".join([root, *folders[1 : depth + 1], "cpu.max"])))
    quotas = [int(words[0]) / int(words[1]) for words in limits if words and words[0].isdecimal()]
    return math.ceil(min(quotas)) if quotas else None


def read_words(path: str) -> list[str]:
    try:
        with open(path) as file:
            return file.read().split()
    except OSError:
        return []
