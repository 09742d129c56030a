"""A test of whether the data thins out between two centres.

Rows in a prism around the line through the centres are counted along that line. If the data is
log-concave, as any Gaussian or uniform convex body is, so are the counts: they have no valley.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Indices, Labels, Matrix, Stored, Vector

STEPS, MARGIN, WINDOW = 12, 6, 4  # bins: between the centres, beyond each, and counted together
N_BINS = STEPS + 2 * MARGIN
REACH = N_BINS / STEPS / 2
MIDDLE = (N_BINS - WINDOW) // 2
VALLEY_WINDOWS = (MIDDLE - 2, MIDDLE, MIDDLE + 2)  # off centre too, for unequal diameters


class Valleys:
    """`sizes` counts each cluster's rows in the whole data, of which `rows` is a sample."""

    def __init__(self, rows: _core.Rows, centers: Matrix, sizes: Indices) -> None:
        self.rows = _core.Rows(plain_values(rows), rows.n_threads)
        self.centers, self.sizes = np.ascontiguousarray(centers, np.float64), sizes
        self.labels, self.weights = self.label(self.centers), rows.weights
        if rows.weights is not None:  # scaled so that counts vary as counts of rows would (Kish)
            shares = rows.weights / rows.weights.sum()
            self.weights = shares / (shares @ shares)

    def depth(self, first: int, second: int) -> float:
        """How far counts between two centres fall below those beside them, in standard errors."""
        windows = np.convolve(self.count_along(first, second), np.ones(WINDOW), "valid").tolist()
        return max(
            significance(max(windows[: at - WINDOW + 1]), windows[at], max(windows[at + WINDOW :]))
            for at in VALLEY_WINDOWS
        )

    def count_along(self, first: int, second: int) -> Vector:
        # The prism: seen along the line, rows that are nearer to it than to any centre beside it.
        nearest = self.label(_core.level_centers(self.centers, first, second, REACH))
        sample = self.rows, nearest, self.labels, self.weights
        return _core.count_along(*sample, self.centers, self.sizes, first, second, STEPS, MARGIN)

    def label(self, points: Matrix) -> Labels:
        labels = np.zeros(self.rows.n, np.int32)
        if len(points) > 1:
            _core.assign(self.rows, points, labels)
        return labels


def plain_values(rows: _core.Rows) -> Stored:
    """A sample in float64, and for cosine with rows of length 1."""
    if not rows.is_sparse:
        values = rows.take(np.arange(rows.n)) if rows.metric == "cosine" else rows.array
        return np.asarray(values, np.float64)
    X = rows.array.astype(np.float64)
    if rows.metric == "cosine":
        owners = np.repeat(np.arange(rows.n), np.diff(X.indptr))
        X.data /= np.sqrt(np.bincount(owners, X.data**2))[owners]
    return X


def significance(left: float, middle: float, right: float) -> float:
    """The square root of a Poisson count has a variance of 1/4, whatever its mean."""
    left, right = max(left, 1), max(right, 1)  # the sample may have missed a small cluster
    expected = min(left, right)
    # A few far rows cannot prove a valley by their own count. Log-concavity puts the middle above
    # the geometric mean, which is trusted only for a deep valley, as heavy tails break that rule.
    if middle < expected / 2:
        expected = math.sqrt(left * right)
    return math.sqrt(2 * expected) - math.sqrt(2 * middle)
