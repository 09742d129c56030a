"""A test of whether the data thins out between two centres.

Rows in a prism around the line through the centres are counted along that line. If the data is
log-concave, as any Gaussian or uniform convex body is, so are the counts: they have no valley.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._types import Indices, Matrix, Stored, Vector
from kmeans_fast._validation import is_sparse

STEPS, MARGIN, WINDOW = 12, 6, 4  # bins: between the centres, beyond each, and counted together
N_BINS = STEPS + 2 * MARGIN
REACH = N_BINS / STEPS / 2
MIDDLE = (N_BINS - WINDOW) // 2
VALLEY_WINDOWS = (MIDDLE - 2, MIDDLE, MIDDLE + 2)  # off centre too, for unequal diameters


class Valleys:
    """`sizes` counts each cluster's rows in the whole data, of which `rows` is a sample."""

    def __init__(self, rows: _core.Rows, centers: Matrix, sizes: Indices) -> None:
        self.rows = _core.Rows(plain_values(rows), rows.n_threads)
        self.centers, self.sizes = np.asarray(centers, np.float64), sizes
        self.weights = rows.weights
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

    def count_along(self, first: int, second: int) -> Indices:
        origin = self.centers[first]
        axis = self.centers[second] - origin
        square = axis @ axis

        def place(points: Stored) -> Vector:
            """On the line, from 0 at the first centre to 1 at the second."""
            dots = points @ axis if is_sparse(points) else np.einsum("ij,j->i", points, axis)
            return np.asarray((dots - origin @ axis) / square)

        # The prism: seen along the line, rows that are nearer to it than to any centre beside it.
        places = place(self.centers)
        beside = np.abs(places - 0.5) < REACH
        beside[first] = beside[second] = False
        level = np.concatenate([origin[None], (self.centers - places[:, None] * axis)[beside]])
        nearest = np.empty(self.rows.n, np.int32)
        _core.assign(self.rows, level, nearest)
        prism = (nearest == 0).nonzero()[0]
        if not len(prism):
            return np.zeros(N_BINS, np.int64)
        rows = select(self.rows, prism)
        labels, squares = nearest[: rows.n], np.empty(rows.n)
        _core.assign(rows, self.centers, labels, squares)

        # A row pulls its centre, and so the line, towards itself. With many features that alone
        # would dig a valley, so the pull is taken back.
        along, pulls = place(rows.array), np.zeros(len(self.centers))
        for cluster, sign in (first, 1), (second, -1):
            pulls[cluster] = sign / (self.sizes[cluster] - 1 or math.inf)
        along += (squares / square - (along - (labels == second)) ** 2) * pulls.take(labels)
        inside = np.abs(along - 0.5) < REACH
        bins = (along[inside] * STEPS + MARGIN).astype(np.intp)
        return np.bincount(
            bins, None if self.weights is None else self.weights[prism[inside]], N_BINS
        )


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
