"""Mini-batch k-means as Sculley (2010) gave it, with scikit-learn's stopping and reassignment."""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, vary
from kmeans_fast._engines import assigned
from kmeans_fast._quick.growing_batches import settled_start
from kmeans_fast._quick.options import BatchOptions
from kmeans_fast._quick.running_means import Outcome, RunningMeans
from kmeans_fast._quick.subsets import Sampler
from kmeans_fast._random import draw_seed


def run_fixed_batches(sampler: Sampler, options: BatchOptions) -> Outcome:
    rows, show = sampler.rows, options.show
    size = min(options.batch_size, rows.n)
    means = RunningMeans(
        settled_start(sampler, options), np.zeros(options.k), draw_seed(sampler.stream)
    )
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
    means.weights *= sampler.total_weight / rows.n  # from rows drawn to the units of sample_weight
    return Outcome(means, smoothed * sampler.total_weight, means.n_steps * size, bool(reason), None)


def mean_variance(rows: _core.Rows) -> float:
    """Of the features, without weights."""
    unweighted = vary(rows, weights=None)
    return assigned(unweighted, heaviest_row(rows)).total_ss() / (rows.n * rows.d)
