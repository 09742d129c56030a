"""The default mini-batch fit: a few steps of Lloyd's algorithm on each of a few growing samples.

A mean of m rows adds about 1/m to WCSS, so early steps need few rows and none needs all of many.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import vary
from kmeans_fast._engines import assigned
from kmeans_fast._quick.divisive import rescue_far_groups, swapped
from kmeans_fast._quick.options import BatchOptions, choose_start, is_auto, rough_size
from kmeans_fast._quick.running_means import Outcome, RunningMeans
from kmeans_fast._quick.subsets import MOST_VALUES, Sampler, gather, row_length
from kmeans_fast._random import draw_seed
from kmeans_fast._types import Matrix, Vector

GROWTH = 4
MOST_ROWS_PER_CLUSTER = 4096
# A batch's steps may take as long as the final labelling, or so many multiply-adds if that is more.
FREE_WORK_ON_SAMPLE, FREE_WORK_ON_ALL = 2e8, 9e8
LEAST_STEPS, MOST_STEPS = 2, 30
STEPS_PER_SWAP_ROUND, MOST_SWAP_ROUNDS = 4, 20
FEW_STEPS = 3  # too few to repay bounds, so each scans every pair
OVERSHOOT = 0.7  # of such a step, as the next would mostly go the same way
# Shares of WCSS: the least worth another step, another round of swaps, and one past the time.
TOL, SWAP_TOL, OVERTIME_SWAP_TOL = 5e-4, 3e-3, 1e-2
SURPRISE = 0.005  # of WCSS, beyond what the last sample foretold


def run_growing_batches(sampler: Sampler, options: BatchOptions) -> Outcome:
    batches = GrowingBatches(sampler, options)
    engine = batches.run()
    weights, wcss = np.array(engine.cluster_weights()), engine.wcss() - engine.rows.blank_weight
    if not (is_whole := engine.rows.n == sampler.rows.n):
        scale = sampler.total_weight / engine.rows.n
        weights, wcss = weights * scale, wcss * scale
    means = RunningMeans(engine.copy_centers(), weights, draw_seed(sampler.stream), batches.n_steps)
    return Outcome(
        means, wcss, batches.n_rows_seen, batches.converged, engine if is_whole else None
    )


class GrowingBatches:
    def __init__(self, sampler: Sampler, options: BatchOptions) -> None:
        self.rows, self.sampler, self.options = sampler.rows, sampler, options
        self.n_steps = self.n_rows_seen = 0
        self.converged = True
        self.enough = GROWTH * rough_size(self.rows, options.k)  # rows, for the last batch
        self.row_work = options.k * (self.rows.work + 8)

    def run(self) -> _core.Engine:
        """An engine on all the rows, or on the last batch if no labels are wanted."""
        rows, options = self.rows, self.options
        centers, sample = choose_start(self.sampler, options)
        limits, size, foretold = None, 0, math.inf
        for batch in () if sample is rows else self.batches(sample):
            engine = assigned(batch, centers)
            self.improve(engine, LEAST_STEPS, limits is None or is_surprised(engine, limits))
            centers, limits, size = engine.copy_centers(), plausible_scatter(engine), batch.n
            # Far rows that a batch leaves without a centre raise its limits, and so hide there.
            foretold = min(foretold, float(limits @ engine.cluster_weights()) / size)
        if limits is None:
            return self.improve(assigned(rows, centers), 2 * LEAST_STEPS, must_swap=True)
        is_rough = size < self.enough or engine.n_empty
        if not (is_rough or options.compute_labels):
            return engine
        del engine, sample, batch
        if not is_rough:
            rows = vary(rows, cacheable=False)  # one pass cannot repay codes for the rows
        engine = assigned(rows, centers)
        wcss = engine.wcss() - rows.blank_weight
        if is_surprised(engine, limits) or wcss > foretold * self.sampler.total_weight:
            self.rescue(engine, size)
        return self.improve(engine, 1, must_swap=False) if is_rough or engine.n_empty else engine

    def batches(self, first: _core.Rows) -> Iterator[_core.Rows]:
        """Samples of at most a third of the rows, beyond which a copy saves too little."""
        n, k = self.rows.n, self.options.k
        enough = min(self.enough, n // 3)
        spare = min(MOST_ROWS_PER_CLUSTER * k, n // 8, int(MOST_VALUES / row_length(self.rows)))
        sizes = [max(enough, spare)]
        while sizes[-1] >= 2 * GROWTH * first.n:
            sizes.append(sizes[-1] // GROWTH)
        if not self.options.has_given_start:  # so few rows could only spoil it
            yield first
        if sizes[0] >= 2 * first.n:
            yield from map(self.sampler.even, reversed(sizes))

    def improve(self, engine: _core.Engine, least_steps: int, must_swap: bool) -> _core.Engine:
        """Lloyd's steps, then swaps, for as long as the batch's share of the time lasts."""
        free_work = FREE_WORK_ON_ALL if engine.rows.n == self.rows.n else FREE_WORK_ON_SAMPLE
        affordable = max(self.rows.n, free_work / self.row_work) / engine.rows.n
        n_steps = int(min(max(affordable, least_steps), MOST_STEPS))
        n_rounds = max(n_steps // STEPS_PER_SWAP_ROUND, must_swap)
        self.descend(engine, n_steps - (n_rounds > 0))
        if n_rounds:
            self.swap(engine, n_rounds)
        if self.options.show:
            self.options.show(
                f"Step {self.n_steps}: batch of {engine.rows.n} rows, "
                f"mean inertia {engine.wcss() / sum(engine.cluster_weights()):.10g}"
            )
        return engine

    def swap(self, engine: _core.Engine, n_rounds: int) -> None:
        """Rounds of swaps with as many steps after each. They run over if they gain much."""
        for number in range(1, MOST_SWAP_ROUNDS + 1):
            if not self.converged or (centers := swapped(engine)) is None:
                return
            before = engine.wcss()
            engine.move(centers, n_rounds > FEW_STEPS)
            engine.lloyd(0, 0)
            self.descend(engine, n_rounds)
            if 1 - engine.wcss() / before < (SWAP_TOL if number < n_rounds else OVERTIME_SWAP_TOL):
                return

    def descend(self, engine: _core.Engine, n_steps: int) -> None:
        """Take at most `n_steps`, and what `max_iter` allows, from labels that are up to date."""
        allowed = (self.options.max_iter * self.rows.n - self.n_rows_seen) // engine.rows.n
        n_taken, is_settled = 0, False
        if (most := min(n_steps, allowed)) > FEW_STEPS:
            n_taken, is_settled = 1, not engine.update_once()
            if not is_settled:
                engine.descend(most - 1, TOL * explained_share(engine), math.inf, False)
                n_taken, is_settled = 1 + engine.n_iter, engine.converged
        # A plain step first tells whether more are needed, unless samples were too small to settle.
        n_plain = 0 if engine.rows.n == self.rows.n and self.n_steps else 1
        while n_taken < most and not is_settled:
            n_taken += 1
            before, overshoot = engine.wcss(), OVERSHOOT if n_plain < n_taken < most else 0
            is_settled = not stride(engine, overshoot)
            if n_taken < most and not overshoot and not is_settled:
                is_settled = before - engine.wcss() < TOL * explained_share(engine) * before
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


def stride(engine: _core.Engine, overshoot: float) -> bool:
    """A step of Lloyd's, lengthened by a share of itself. Returns whether a centre moved."""
    is_lengthened = overshoot and engine.rows.metric == "euclidean" and not engine.n_empty
    before = engine.copy_centers() if is_lengthened else None
    if not engine.update_once():
        return False
    centers = engine.copy_centers()
    engine.move(centers if before is None else centers + overshoot * (centers - before), False)
    engine.lloyd(0, 0)
    return True


def settled_start(sampler: Sampler, options: BatchOptions) -> Matrix:
    """A start for running means, which cannot mend it later. One that the user chose is left be."""
    centers, sample = choose_start(sampler, options)
    if not is_auto(options.init):
        return centers
    quiet = options._replace(show=None, max_iter=2 * MOST_STEPS)
    engine = assigned(sample, centers)
    return GrowingBatches(sampler, quiet).improve(engine, LEAST_STEPS, True).copy_centers()


def explained_share(engine: _core.Engine) -> float:
    """What the clusters explain as a share of WCSS, up to 1. In text it is a few percent."""
    wcss = engine.wcss()
    return min(1, abs(engine.total_ss() - wcss) / wcss) if wcss else 1


def plausible_scatter(engine: _core.Engine) -> Vector:
    """Each cluster's mean squared distance in a sample, plus a few standard errors."""
    sizes, wcss = engine.describe_clusters()
    counts = np.maximum(sizes, 1)
    limits: Vector = wcss / counts * (1 + 4 / np.sqrt(counts))
    return limits


def is_surprised(engine: _core.Engine, limits: Vector) -> bool:
    """Whether the rows scatter so far beyond a sample's `limits` that it must have missed some."""
    excess = engine.describe_clusters()[1] - limits * engine.cluster_weights()
    return bool(np.maximum(excess, 0).sum() > SURPRISE * engine.wcss())
