"""A test of whether the data thins out between two centres.

Rows in a prism around the line through the centres are counted along that line. If the data is
log-concave, as any Gaussian or uniform convex body is, so are the counts: they have no valley.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Indices, Matrix, Vector

STEPS, MARGIN, WINDOW = 12, 6, 4  # bins: between the centres, beyond each, and counted together
N_BINS = STEPS + 2 * MARGIN
MIDDLE = (N_BINS - WINDOW) // 2
VALLEY_WINDOWS = (MIDDLE - 2, MIDDLE, MIDDLE + 2)  # off centre too, for unequal diameters


class Valleys:
    """`sizes` counts each cluster's rows in the whole data, of which `rows` is a sample."""

    def __init__(self, rows: _core.Rows, centers: Matrix, sizes: Indices) -> None:
        self.X, self.centers = (np.asarray(each, np.float64) for each in (rows.array, centers))
        self.sizes = sizes
        self.labels = np.empty(rows.n, np.int32)
        _core.assign(rows, centers, self.labels)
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

        def resolve(points: Vector) -> tuple[Vector, Vector]:
            """Places on the line, from 0 at the first centre to 1, and offsets from it."""
            offsets = points - origin
            along = np.einsum("ij,j->i", offsets, axis) / square
            offsets -= np.einsum("i,j->ij", along, axis)
            return along, offsets

        along, offsets = resolve(self.X)
        # A row pulls its centre, and so the line, towards itself. With many features that alone
        # would dig a valley, so the pull is taken back.
        pulls = np.zeros(len(self.centers))
        for cluster, sign in (first, 1), (second, -1):
            if self.sizes[cluster] > 1:
                pulls[cluster] = sign / (self.sizes[cluster] - 1)
        along += pulls[self.labels] * np.einsum("ij,ij->i", offsets, offsets) / square
        bins = along * STEPS + MARGIN
        inside = np.flatnonzero((bins >= 0) & (bins < N_BINS))

        # The prism: seen along the line, rows that are nearer to it than to any centre beside it.
        places, others = resolve(self.centers)
        beside = np.abs(places - 0.5) < N_BINS / STEPS / 2
        beside[[first, second]] = False
        if beside.any() and len(inside):
            nearest = np.empty(len(inside), np.int32)
            rivals = np.vstack([others[first], others[beside]])
            _core.assign(_core.Rows(offsets.take(inside, axis=0), 1), rivals, nearest)
            inside = inside[nearest == 0]
        weights = None if self.weights is None else self.weights[inside]
        return np.bincount(bins[inside].astype(np.intp), weights, N_BINS)


def significance(left: float, middle: float, right: float) -> float:
    """The square root of a Poisson count has a variance of 1/4, whatever its mean."""
    left, right = max(left, 1), max(right, 1)  # the sample may have missed a small cluster
    expected = min(left, right)
    # A few far rows cannot prove a valley by their own count. Log-concavity puts the middle above
    # the geometric mean, which is trusted only for a deep valley, as heavy tails break that rule.
    if middle < expected / 2:
        expected = math.sqrt(left * right)
    return math.sqrt(2 * expected) - math.sqrt(2 * middle)
