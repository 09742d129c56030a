"""Random subsets of the rows, on which the quick fits do their work."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, select
from kmeans_fast._random import locate
from kmeans_fast._steps import cluster_means, nearest_centers, weigh
from kmeans_fast._types import Indices, Labels, Matrix, Random, Vector

MOST_VALUES = 1 << 22  # in a sample that could do with fewer


def gather(
    rows: _core.Rows, chosen: Indices, weights: Vector | None = None, cacheable: bool = True
) -> _core.Rows:
    """A copy of some rows, with `weights` in place of their own."""
    lengths = None if rows.lengths is None else rows.lengths.take(chosen, axis=1)
    return select(rows, chosen, weights=weights, cacheable=cacheable, lengths=lengths)


def row_length(rows: _core.Rows) -> float:
    """The values stored for an average row."""
    return float(max(1, rows.array.size / rows.n))


class Sampler:
    """Draws rows in proportion to their weight, so that the rows drawn need no weights."""

    def __init__(self, rows: _core.Rows, stream: Random) -> None:
        self.rows, self.stream = rows, stream

    @cached_property
    def totals(self) -> Vector | None:
        return None if self.rows.weights is None else np.cumsum(self.rows.weights)

    @property
    def total_weight(self) -> float:
        return self.rows.n if self.totals is None else float(self.totals[-1])

    def n_distinct(self, size: int) -> float:
        """About how many different rows an even sample holds."""
        if self.rows.weights is None:
            return size
        return float(np.minimum(self.rows.weights * (size / self.total_weight), 1).sum())

    def at(self, shares: Vector) -> _core.Rows:
        if self.totals is not None:
            return gather(self.rows, locate(self.totals, shares * self.totals[-1]))
        n = self.rows.n
        return gather(self.rows, np.minimum((shares * n).astype(np.int64), n - 1))

    def independent(self, size: int) -> _core.Rows:
        """A batch drawn with replacement."""
        return self.at(np.sort(self.stream.random(size)))

    def even(self, size: int) -> _core.Rows:
        """A stratified sample, or the rows themselves if there are no more than `size`."""
        if size >= self.rows.n:
            return self.rows
        return self.at((np.arange(size) + self.stream.random(size)) / size)


def centers_by_labels(rows: _core.Rows, labels: Labels, k: int) -> Matrix:
    """A cluster that has no centre, being empty or of directions that cancel, gets a row."""
    centers = cluster_means(rows, labels, k)[0]
    centers[np.isnan(centers[:, 0])] = heaviest_row(rows)
    return centers


def wcss_about(rows: _core.Rows, centers: Matrix) -> float:
    return float(weigh(nearest_centers(rows, centers)[1], rows.weights).sum())
