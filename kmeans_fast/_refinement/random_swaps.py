"""The long search: random swaps (Fränti and Kivijärvi 2000), aimed where they are likely to pay."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from kmeans_fast import _core
from kmeans_fast._random import locate
from kmeans_fast._refinement.incumbent import Incumbent
from kmeans_fast._types import Indices, Matrix, Vector

# The budget is in passes over the rows, never in seconds, so that a seed repeats.
WORK = 1e10  # multiply-adds that those passes would take by brute force
LEAST_PASSES = 1000
PASSES_PER_K_TO_THE_1_5 = 120  # with few clusters, a longer search finds nothing new

SWAPS_PER_SURVEY = 32
# Single-row moves matter only where one row shifts a mean.
POLISH_BELOW_ROWS_PER_CLUSTER = 100


def swap_at_random(best: Incumbent, rng: np.random.Generator) -> None:
    engine, k, n, d = best.engine, best.engine.k, best.engine.rows.n, best.engine.rows.work
    pass_work = n * (k * (d + 4) + 100) + 100_000
    passes_left = min(max(WORK / pass_work, LEAST_PASSES), PASSES_PER_K_TO_THE_1_5 * k**1.5)
    polish = n < POLISH_BELOW_ROWS_PER_CLUSTER * k
    best.challenge(best.centers, polish=polish)
    proposals = propose_swaps(best, rng)
    while passes_left > 0 and best.wcss > 0:
        best.challenge(next(proposals), polish=polish)
        passes_left -= engine.n_iter + 1
    best.challenge(best.centers, polish=True)


def propose_swaps(best: Incumbent, rng: np.random.Generator) -> Iterator[Matrix]:
    """Move one to three centres, most often cheap ones, to rows, most often badly served ones."""
    engine, rows = best.engine, best.engine.rows
    labels, squares = np.empty(rows.n, np.int32), np.empty(rows.n)
    while True:
        best.challenge(best.centers)  # the engine may be holding a failed trial
        costs = np.maximum(engine.survey()[1] / best.wcss, 1e-12)
        _core.assign(rows, best.centers, labels, squares)
        if rows.trim:
            squares *= _core.trim_labels(rows, squares, labels) >= 0
        dropped = draw(1 / costs, rng)
        added = draw(squares if rows.weights is None else squares * rows.weights, rng)
        counts = 1 + rng.binomial(2, 0.2, SWAPS_PER_SURVEY)
        for count, old, new in zip(counts, dropped, added, strict=True):
            centers = best.centers.copy()
            centers[old[:count]] = rows.take(new[:count])
            yield centers


def draw(odds: Vector, rng: np.random.Generator) -> Indices:
    running = np.cumsum(odds)
    return locate(running, rng.random((SWAPS_PER_SURVEY, 3)) * running[-1])
