"""The default mini-batch fit: a few steps of Lloyd's algorithm on each of a few growing samples.

A mean of m rows adds about 1/m to WCSS, so early steps need few rows and none needs all of many.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from kmeans_fast import _core
from kmeans_fast._batch_options import BatchOptions, choose_start
from kmeans_fast._divisive import rescue_far_groups, swapped
from kmeans_fast._random import draw_seed
from kmeans_fast._subsets import MOST_VALUES, Sampler, assigned, gather, row_length
from kmeans_fast._types import Vector

GROWTH = 4
ENOUGH_ROWS_PER_CLUSTER, MOST_ROWS_PER_CLUSTER = 128, 4096
# A batch may take as long as the final labelling, or this many multiply-adds if that is more.
FREE_WORK = 2e8
LEAST_STEPS, MOST_STEPS = 2, 30
STEPS_PER_SWAP_ROUND, MOST_SWAP_ROUNDS = 4, 4
FEW_STEPS = 3  # too few to repay bounds, so each starts afresh
TOL, SWAP_TOL = 5e-4, 3e-3  # of WCSS, gained by a step and by a round of swaps
SURPRISE = 0.005  # of WCSS, beyond what the last sample foretold


class GrowingBatches:
    def __init__(self, sampler: Sampler, options: BatchOptions) -> None:
        self.rows, self.sampler, self.options = sampler.rows, sampler, options
        self.n_steps = self.n_rows_seen = 0
        self.converged = True
        self.row_work = options.k * (self.rows.work + 8)

    def run(self) -> _core.Engine:
        """An engine on all the rows, or on the last batch if no labels are wanted."""
        rows, options = self.rows, self.options
        centers, sample = choose_start(self.sampler, options)
        engine = None
        for batch in self.batches(sample):
            engine = self.improve(assigned(batch, centers))
            centers = engine.copy_centers()
        if engine is None:
            return self.improve(assigned(rows, centers), least_steps=STEPS_PER_SWAP_ROUND)
        is_rough = engine.rows.n < ENOUGH_ROWS_PER_CLUSTER * options.k or engine.n_empty
        if not (is_rough or options.compute_labels):
            return engine
        limits, size = plausible_scatter(engine), engine.rows.n
        del engine, sample, batch
        engine = assigned(rows, centers)
        excess = engine.describe_clusters()[1] - limits * engine.cluster_weights()
        if np.maximum(excess, 0).sum() > SURPRISE * engine.wcss():
            self.rescue(engine, size)
        if is_rough or engine.n_empty:
            self.improve(engine, least_steps=1)
        return engine

    def batches(self, first: _core.Rows) -> Iterator[_core.Rows]:
        """Samples of at most a third of the rows, beyond which a copy saves too little."""
        n, k = self.rows.n, self.options.k
        enough = min(ENOUGH_ROWS_PER_CLUSTER * k, n // 3)
        spare = min(MOST_ROWS_PER_CLUSTER * k, n // 8, int(MOST_VALUES / row_length(self.rows)))
        sizes = [max(enough, spare)] if first is not self.rows else []
        while sizes and sizes[-1] >= 2 * GROWTH * first.n:
            sizes.append(sizes[-1] // GROWTH)
        has_more = bool(sizes) and sizes[0] >= 2 * first.n
        if first is not self.rows and not self.options.has_given_start:  # which may be better
            yield first
        if has_more:
            yield from map(self.sampler.even, reversed(sizes))

    def improve(self, engine: _core.Engine, least_steps: int = LEAST_STEPS) -> _core.Engine:
        """Lloyd's steps and sure swaps, for as long as the batch's share of the time lasts."""
        affordable = max(self.rows.n, FREE_WORK / self.row_work) / engine.rows.n
        n_steps = int(min(max(affordable, least_steps), MOST_STEPS))
        n_rounds = min(n_steps // STEPS_PER_SWAP_ROUND, MOST_SWAP_ROUNDS)
        self.descend(engine, n_steps - n_rounds)
        for _ in range(n_rounds):
            if not self.converged or (centers := swapped(engine)) is None:
                break
            before = engine.wcss()
            engine.move(centers)
            engine.lloyd(0, 0)
            self.descend(engine, n_steps // STEPS_PER_SWAP_ROUND)
            if engine.wcss() > (1 - SWAP_TOL) * before:
                break
        if self.options.show:
            self.options.show(
                f"Step {self.n_steps}: batch of {engine.rows.n} rows, "
                f"mean inertia {engine.wcss() / sum(engine.cluster_weights()):.10g}"
            )
        return engine

    def descend(self, engine: _core.Engine, n_steps: int) -> None:
        """Take at most `n_steps`, and what `max_iter` allows, from labels that are up to date."""
        allowed = (self.options.max_iter * self.rows.n - self.n_rows_seen) // engine.rows.n
        n_left, n_taken, is_settled = min(n_steps, allowed), 0, False
        while n_taken < n_left and not is_settled:
            n_taken += 1
            if not engine.update_once():
                is_settled = True
            elif n_left <= FEW_STEPS:
                engine.start(engine.copy_centers())
                engine.lloyd(0, 0)
            else:
                engine.descend(n_left - 1, TOL, math.inf, False)
                n_taken, is_settled = 1 + engine.n_iter, engine.converged
        self.n_steps += n_taken
        self.n_rows_seen += n_taken * engine.rows.n
        self.converged = is_settled or allowed >= n_steps

    def rescue(self, engine: _core.Engine, size: int) -> None:
        """The samples missed some far rows, so look at a coreset, which holds them."""
        review = _core.Review(engine, size, draw_seed(self.sampler.stream))
        coreset = gather(self.rows, review.picks, review.weights)
        if (centers := rescue_far_groups(coreset, engine.copy_centers())) is not None:
            engine.move(centers)
            engine.lloyd(0, 0)
            self.descend(engine, 1)


def plausible_scatter(engine: _core.Engine) -> Vector:
    """Each cluster's mean squared distance in a sample, plus a few standard errors."""
    sizes, wcss = engine.describe_clusters()
    counts = np.maximum(sizes, 1)
    limits: Vector = wcss / counts * (1 + 4 / np.sqrt(counts))
    return limits
