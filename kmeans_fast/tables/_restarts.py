"""Restarts, which cost a small table little, and of whose many local minima they find the best."""

from __future__ import annotations

from functools import partial, reduce

from kmeans_fast._engines import AnyRows
from kmeans_fast._fit import Job, Run, Solution, keep_better, run_jobs, solve, suits_a_final
from kmeans_fast._options import Options

MOST_RESTARTS, RESTART_VALUES = 50, 500_000
MOST_POLISHED = 16  # with moves of single rows, these end lower than 50 without
# So many results within this share of the best make a lower one unlikely.
REPEATS, SAME = 4, 1e-6


def until_repeated(rows: AnyRows, k: int, runs: list[Run], options: Options) -> Solution:
    """The best of the runs, in rounds that stop once it has been found several times."""
    polish = suits_a_final(rows, options)
    runs = runs[:MOST_POLISHED] if polish else runs
    jobs: list[Job] = [partial(solve, k=k, run=run, options=options, polish=polish) for run in runs]
    found: list[Solution] = []
    for first in range(0, len(jobs), REPEATS):
        found += run_jobs(rows, k, jobs[first : first + REPEATS], options, "Start")
        bar = (1 + SAME) * min(solution.wcss for solution in found)
        if sum(solution.wcss <= bar for solution in found) >= REPEATS:
            break
    return reduce(keep_better, found)
