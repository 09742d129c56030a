"""Centres that take in one batch after another (Sculley 2010)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import vary
from kmeans_fast._steps import cluster_means, nearest_centers, weigh
from kmeans_fast._types import Labels, Matrix, Vector

REASSIGNMENT_RATIO, REASSIGNMENT_PERIOD = 0.01, 10  # scikit-learn's; the period in rows per cluster
WORTH_A_CENTER = 0.1  # of an average cluster's WCSS, if the centre's removal would cost that
MOST_ROWS_BLENDED = 2048  # to a cluster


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
        costs = weigh(squares, batch.weights)
        wcss = float(costs.sum())
        self.n_steps, self.n_rows_unchecked = self.n_steps + 1, self.n_rows_unchecked + batch.n
        is_due = self.n_rows_unchecked >= REASSIGNMENT_PERIOD * k or not self.weights.all()
        won = np.bincount(labels, batch.weights, k)
        self.weights = self.weights + won
        shares = won / (self.weights + (won == 0))
        self.centers = _core.blended(*condensed(batch, labels, k), self.centers, shares)
        if is_due and won.any():
            self.n_rows_unchecked = 0
            self.reassign(batch, costs, ratio, wcss / won.sum())
        return wcss

    def reassign(
        self, batch: _core.Rows, costs: Vector, ratio: float | None, mean_square: float
    ) -> None:
        """Move light centres to random rows of the batch, but not to one that was on a centre."""
        weights = self.weights
        is_light = weights < (REASSIGNMENT_RATIO if ratio is None else ratio) * weights.max()
        if not is_light.any():
            return
        light = np.flatnonzero(is_light)
        if ratio is None:
            own = vary(batch, self.centers[light], weights=None)
            worths = weights[light] * nearest_centers(own, self.centers[~is_light])[1]
            light = light[worths <= WORTH_A_CENTER * mean_square * weights.mean()]
        usable = np.flatnonzero(costs)
        light = light[np.argsort(weights[light], kind="stable")[: min(len(usable), batch.n // 2)]]
        if len(light):
            rng = np.random.default_rng([self.seed, self.n_steps])
            self.centers[light] = batch.take(rng.choice(usable, len(light), replace=False))
            weights[light] = weights[~is_light].min()  # or they would be moved again at once


def condensed(batch: _core.Rows, labels: Labels, k: int) -> tuple[_core.Rows, Labels]:
    """Large clusters as their means, which every thread can help to sum, without a sort."""
    if batch.n <= MOST_ROWS_BLENDED * k or batch.is_sparse:
        return batch, labels
    means = np.nan_to_num(cluster_means(batch, labels, k)[0], copy=False)
    return vary(batch, means, weights=None), np.arange(k, dtype=np.int32)


class Outcome(NamedTuple):
    """Of a mini-batch fit."""

    means: RunningMeans
    wcss: float  # of all the rows, estimated from the last batches
    n_rows_seen: int
    converged: bool
    engine: _core.Engine | None  # if one has labelled all the rows
