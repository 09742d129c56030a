"""Where a table's fit differs from an array's: its restarts, and its ties when trimming."""

from __future__ import annotations

from functools import partial, reduce

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import keep_only
from kmeans_fast._engines import AnyRows, assigned
from kmeans_fast._fit import (
    Job,
    Run,
    Solution,
    keep_better,
    read_solution,
    run_jobs,
    solve,
    suits_a_final,
)
from kmeans_fast._options import Options
from kmeans_fast._steps import nearest_centers

NO_LABEL = -1
# Restarts cost a small table little, and its few rows leave it many local minima.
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


def keep_ties(rows: _core.Rows, solution: Solution) -> tuple[Solution, float]:
    """The solution with every row that costs no more than one it kept, and that cost.

    One rule then serves old rows and new, even where they tie at the limit.
    """
    labels, costs = nearest_centers(rows, solution.centers)
    most_cost = float(costs[solution.labels >= 0].max())
    labels[costs > most_cost] = NO_LABEL
    if not np.array_equal(labels, solution.labels):
        kept = read_solution(assigned(keep_only(rows, labels >= 0), solution.centers), 0)
        solution = kept._replace(
            labels=labels,
            sizes=np.bincount(labels[labels >= 0], minlength=len(kept.centers)),
            n_iter=solution.n_iter,
            converged=solution.converged,
        )
    return solution, most_cost
