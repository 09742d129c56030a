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
MOST_ROWS_BY_ENTRIES = 4096  # as those are summed in the centres' type, where rounding builds up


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
        rates = 1 / (self.weights + (won == 0))  # the share of its centre that a unit of weight has
        if batch.is_sparse and batch.metric != "cosine" and batch.n <= MOST_ROWS_BY_ENTRIES:
            self.centers = blend_entries(self.centers, batch, labels, 1 - won * rates, rates)
        else:
            self.centers = blend_means(self.centers, batch, labels, won * rates)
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


def blend_means(centers: Matrix, batch: _core.Rows, labels: Labels, shares: Vector) -> Matrix:
    """Each centre moved a share of the way to the mean of its rows."""
    moved = cluster_means(batch, labels, len(centers))[0]
    idle = np.isnan(moved[:, 0])
    moved[idle] = centers[idle]
    moved -= centers
    moved *= shares.astype(moved.dtype)[:, None]
    moved += centers
    if batch.metric != "cosine":
        return moved
    lengths = np.sqrt(np.einsum("ij,ij->i", moved, moved))
    moved /= (lengths + (lengths == 0))[:, None]
    moved[lengths == 0] = centers[lengths == 0]
    return moved


def blend_entries(
    centers: Matrix, batch: _core.Rows, labels: Labels, kept: Vector, rates: Vector
) -> Matrix:
    """The same for a few sparse rows, whose dense means would take longer than all else."""
    X, counts = batch.array, np.diff(batch.array.indptr)
    moved = centers * kept.astype(centers.dtype)[:, None]
    places = np.repeat(labels.astype(np.int64) * batch.d, counts) + X.indices
    parts = X.data * np.repeat(weigh(rates[labels], batch.weights), counts)
    np.add.at(moved.reshape(-1), places, parts.astype(moved.dtype, copy=False))
    return moved


class Outcome(NamedTuple):
    """Of a mini-batch fit."""

    means: RunningMeans
    wcss: float  # of all the rows, estimated from the last batches
    n_rows_seen: int
    converged: bool
    engine: _core.Engine | None  # if one has labelled all the rows
