"""A test of whether the data thins out between two centres.

Rows in a cylinder around the line through the centres are counted along that line. If the data is
log-concave, as any Gaussian and any uniform convex body is, so are the counts: they have no valley.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._sample import distances
from kmeans_fast._types import Indices, Matrix

CYLINDER_SHARE = 0.8  # of the wider cluster's rows
STEPS, MARGIN, WINDOW = 12, 6, 4  # bins: between the centres, beyond each, and counted together
N_BINS = STEPS + 2 * MARGIN
MIDDLE = (N_BINS - WINDOW) // 2
VALLEY_WINDOWS = (MIDDLE - 2, MIDDLE, MIDDLE + 2)  # off centre too, for unequal diameters


class Valleys:
    """`sizes` counts each cluster's rows in the whole data, of which `rows` is a sample."""

    def __init__(self, rows: _core.Rows, centers: Matrix, sizes: Indices) -> None:
        self.rows, self.centers, self.sizes = rows, centers, sizes
        self.labels = np.empty(rows.n, np.int32)
        _core.assign(rows, centers, self.labels)
        self.weights = rows.weights
        if rows.weights is not None:  # scaled so that counts vary as counts of rows would (Kish)
            shares = rows.weights / rows.weights.sum()
            self.weights = shares / (shares @ shares)
        self.residuals = np.zeros(rows.n)
        if rows.d >= len(centers):
            self.project()

    def project(self) -> None:
        """Keep only the span of the centres: noise in the rest would widen every cylinder."""
        origin = self.centers[0].astype(np.float64)
        offsets, centers = self.rows.array - origin, self.centers - origin
        axes = np.linalg.qr(centers[1:].T)[0]
        kept = offsets @ axes
        self.residuals = np.einsum("ij,ij->i", offsets, offsets) - np.einsum("ij,ij->i", kept, kept)
        self.rows, self.centers = _core.Rows(kept, self.rows.n_threads), centers @ axes

    def depth(self, first: int, second: int) -> float:
        """How far the counts between two centres fall below those on both sides, in standard errors."""
        with np.errstate(all="ignore"):  # rows that overflow are far outside the cylinder
            counts = self.count_along(first, second)
        windows = np.convolve(counts, np.ones(WINDOW), "valid").tolist()
        return max(
            significance(max(windows[: at - WINDOW + 1]), windows[at], max(windows[at + WINDOW :]))
            for at in VALLEY_WINDOWS
        )

    def count_along(self, first: int, second: int) -> Indices:
        pair = self.centers[[first, second]]
        length = np.float64(math.dist(*pair.tolist()))
        to_first, to_second = np.square(distances(self.rows, pair) / length).T
        along = (to_first - to_second + 1) / 2  # 0 at the first centre and 1 at the second
        across = to_first - along**2
        radius = 0.0
        for cluster, sign in (first, 1), (second, -1):
            members = np.flatnonzero(self.labels == cluster)
            if len(members) and self.sizes[cluster] > 1:
                own, rank = across[members], int(CYLINDER_SHARE * len(members))
                radius = max(radius, np.partition(own, rank)[rank])
                # A row pulls its centre, and so the line, towards itself. With many features that
                # alone would dig a valley, so the pull is taken back.
                pull = (own + self.residuals[members] / length**2) / (self.sizes[cluster] - 1)
                along[members] += sign * pull
        bins = along * STEPS + MARGIN
        inside = (across <= radius + 1e-5) & (bins >= 0) & (bins < N_BINS)  # 1e-5: for rounding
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
