"""Mini-batch k-means as Sculley (2010) gave it, with scikit-learn's stopping and reassignment."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._batch_options import BatchOptions, choose_start
from kmeans_fast._data import vary
from kmeans_fast._steps import cluster_means, nearest_centers, weigh
from kmeans_fast._subsets import Sampler, assigned, heaviest_row
from kmeans_fast._types import Matrix, Vector

REASSIGNMENT_RATIO, REASSIGNMENT_PERIOD = 0.01, 10  # scikit-learn's; the period in rows per cluster
WORTH_A_CENTER = 0.1  # of an average cluster's WCSS, if the centre's removal would cost that


@dataclass
class RunningMeans:
    """Each centre is the mean of all the rows that it has won so far."""

    centers: Matrix
    weights: Vector
    seed: int
    n_steps: int = 0
    n_rows_unchecked: int = 0  # since light centres were last looked for

    def step(self, batch: _core.Rows, ratio: float | None) -> float:
        """Take in a batch, and return its WCSS beforehand. The old arrays are left as they were."""
        k = len(self.centers)
        labels, squares = nearest_centers(batch, self.centers)
        wcss = float(weigh(squares, batch.weights).sum())
        centers, won = cluster_means(batch, labels, k)
        self.n_steps, self.n_rows_unchecked = self.n_steps + 1, self.n_rows_unchecked + batch.n
        is_due = self.n_rows_unchecked >= REASSIGNMENT_PERIOD * k or not self.weights.all()
        self.weights = self.weights + won
        idle = np.isnan(centers[:, 0])
        centers[idle] = self.centers[idle]
        centers -= self.centers
        centers *= (won / (self.weights + (won == 0))).astype(centers.dtype)[:, None]
        centers += self.centers
        if batch.metric == "cosine":
            lengths = np.linalg.norm(centers, axis=1, keepdims=True)
            centers = np.divide(centers, lengths, out=self.centers.copy(), where=lengths > 0)
        self.centers = centers
        if is_due and won.any():
            self.n_rows_unchecked = 0
            self.reassign(batch, ratio, wcss / won.sum())
        return wcss

    def reassign(self, batch: _core.Rows, ratio: float | None, mean_square: float) -> None:
        """Move light centres to random rows of the batch."""
        weights = self.weights
        is_light = weights < (REASSIGNMENT_RATIO if ratio is None else ratio) * weights.max()
        if not is_light.any():
            return
        light = np.flatnonzero(is_light)
        if ratio is None:
            own = vary(batch, self.centers[light], weights=None)
            costs = weights[light] * nearest_centers(own, self.centers[~is_light])[1]
            light = light[costs <= WORTH_A_CENTER * mean_square * weights.mean()]
        usable = np.arange(batch.n) if batch.weights is None else np.flatnonzero(batch.weights)
        light = light[np.argsort(weights[light], kind="stable")[: len(usable) // 2]]
        if len(light):
            rng = np.random.default_rng([self.seed, self.n_steps])
            self.centers[light] = batch.take(rng.choice(usable, len(light), replace=False))
            weights[light] = weights[~is_light].min()  # or they would be moved again at once


class Outcome(NamedTuple):
    means: RunningMeans
    mean_square: float  # smoothed over the last batches
    n_rows_seen: int
    converged: bool


def run_fixed_batches(sampler: Sampler, options: BatchOptions, seed: int) -> Outcome:
    rows, show = sampler.rows, options.show
    size = min(options.batch_size, rows.n)
    means = RunningMeans(choose_start(sampler, options)[0], np.zeros(options.k), seed)
    least_shift = options.tol * mean_variance(rows) if options.tol else -1
    patience = math.inf if options.max_no_improvement is None else options.max_no_improvement
    smoothing, n_steps = min(1, 2 * size / (rows.n + 1)), options.max_iter * rows.n // size
    least, n_worse, reason = math.inf, 0, ""
    while means.n_steps < n_steps and not reason:
        before = means.centers
        mean_square = means.step(sampler.independent(size), options.reassignment_ratio) / size
        if means.n_steps <= 2:  # the first batch measures only the start
            smoothed = mean_square
        smoothed += smoothing * (mean_square - smoothed)
        if show:
            show(f"Step {means.n_steps} of {n_steps}: mean inertia {smoothed:.10g}")
        if means.n_steps == 1:
            continue
        least, n_worse = (smoothed, 0) if smoothed < least else (least, n_worse + 1)
        if options.tol and np.square(means.centers - before, dtype=float).sum() <= least_shift:
            reason = "small centers change"
        elif n_worse >= patience:
            reason = "lack of improvement in inertia"
    if show and reason:
        show(f"Converged ({reason}) at step {means.n_steps} of {n_steps}")
    return Outcome(means, smoothed, means.n_steps * size, bool(reason))


def mean_variance(rows: _core.Rows) -> float:
    """Of the features, without weights."""
    unweighted = vary(rows, weights=None)
    return assigned(unweighted, heaviest_row(rows)).total_ss() / (rows.n * rows.d)
