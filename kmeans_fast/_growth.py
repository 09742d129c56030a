"""Solutions for increasing k, each grown from the last by its best splits."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kmeans_fast import _core
from kmeans_fast._fit import Solution, fit, read_solution, solve
from kmeans_fast._options import Options
from kmeans_fast._types import Matrix


def grow(
    rows: _core.Rows, ks: list[int], options: Options
) -> Iterator[tuple[Solution, _core.Engine]]:
    """Each k's solution, with an engine that holds it. Ends at the number of distinct rows."""
    solution, engine = hold(rows, fit(rows, ks[0], options))
    yield solution, engine
    for k in ks[1:]:
        size = engine.k
        while engine.k < k and solution.wcss > 0:
            solution, engine = enlarge(engine, k, options)
        if options.n_init > 1 and solution.wcss > 0:
            fresh = fit(rows, k, options)
            if fresh.wcss < solution.wcss:
                solution, engine = hold(rows, fresh)
        if engine.k == size:
            return
        yield solution, engine


def hold(rows: _core.Rows, solution: Solution) -> tuple[Solution, _core.Engine]:
    """Load a solution into an engine, less any clusters that stayed empty."""
    centers = solution.centers
    if solution.n_empty and solution.wcss == 0:
        centers = centers[np.bincount(solution.labels, rows.weights, len(centers)) > 0]
    engine = _core.Engine(rows, len(centers))
    engine.start(centers)
    engine.lloyd(0, 0)  # the assignment alone
    held = read_solution(engine, solution.n_iter, copy=False)
    return held._replace(converged=solution.converged), engine


def enlarge(last: _core.Engine, k: int, options: Options) -> tuple[Solution, _core.Engine]:
    """A solution with more clusters than `last`, at most k, and a lower WCSS."""
    centers = split_best(last, k)
    engine = _core.Engine(last.rows, len(centers))
    solution = solve(engine, centers, options, is_last=True)
    if solution.wcss >= last.wcss():
        # The splits come from a sample, and can be worse than none. Keeping every centre cannot
        # be: the copies start empty, and take the farthest rows.
        centers = np.resize(last.copy_centers(), centers.shape)
        solution = solve(engine, centers, options, is_last=True)
    return hold(last.rows, solution) if solution.n_empty else (solution, engine)


def split_best(engine: _core.Engine, k: int) -> Matrix:
    """Split the clusters that gain most: at most half of them, as some may deserve many splits."""
    gains, _, halves, _ = engine.survey()
    chosen = np.argsort(-gains, kind="stable")[: min(k - engine.k, (engine.k + 1) // 2)]
    centers = engine.copy_centers()
    centers[chosen] = halves[chosen, 0]
    return np.concatenate([centers, halves[chosen, 1]])
