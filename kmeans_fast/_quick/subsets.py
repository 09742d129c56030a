"""Random subsets of the rows, on which the quick fits do their work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._random import locate
from kmeans_fast._steps import nearest_centers, weigh
from kmeans_fast._sweep.growth import OUTLYING
from kmeans_fast._types import Indices, Matrix, Random, Vector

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


def row_work(rows: _core.Rows, k: int) -> float:
    """Multiply-adds to label a row, with eight to each centre for the search."""
    return k * (rows.work + 8)


class Sampler:
    """Draws rows in proportion to their weight, so that the rows drawn need no weights.

    Only samples that favour far rows have them.
    """

    def __init__(self, rows: _core.Rows, stream: Random) -> None:
        self.rows, self.stream = rows, stream
        self.farness: Vector | None = None  # each row's squared distance, over a typical one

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
        if self.farness is None:
            return next(self.disjoint(size, 1))
        weights = self.rows.weights
        # Capped near certainty, or a single row could use up the sample.
        chances = weigh(1 + np.minimum(self.farness, 4 * self.rows.n / size), weights)
        chances *= size / chances.sum()
        picks = _core.locate_sorted(chances, np.arange(size) + self.stream.random(size))
        picks, counts = np.unique(picks, return_counts=True)
        shares = np.where(chances[picks] < 1, counts / chances[picks], 1)
        return gather(self.rows, picks, shares if weights is None else shares * weights[picks])

    def disjoint(self, size: int, count: int) -> Iterator[_core.Rows]:
        """Stratified samples, which repeat no row of usual weight before all have been drawn."""
        strata, phases = np.arange(size), self.stream.random(size)
        for _ in range(count):
            yield self.at((strata + phases) / size)
            phases += max(size / self.rows.n, 1 / count)
            phases -= phases >= 1

    def meets_far_rows(self, sample: _core.Rows, k: int) -> bool:
        """Whether a row of the sample could claim a centre. If so, `even` favours far rows.

        Its samples then hold the farthest, and with no more than their own weight.
        """
        if sample is self.rows or sample.metric == "cosine" or sample.is_sparse:
            return False
        origin = sample.take(range(0, sample.n, sample.n // 16 + 1)).mean(axis=0, keepdims=True)
        squares = nearest_centers(sample, origin)[1]
        if squares.max() <= max(OUTLYING / sample.n, 1 / (4 * k)) * squares.sum():
            return False
        self.farness = nearest_centers(self.rows, origin)[1]
        self.farness /= np.median(squares) or squares.mean()
        return True


def wcss_about(rows: _core.Rows, centers: Matrix) -> float:
    return float(weigh(nearest_centers(rows, centers)[1], rows.weights).sum())
