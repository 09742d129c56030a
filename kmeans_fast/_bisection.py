"""A tree of clusters, grown by splitting one leaf at a time."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._growth import OUTLYING
from kmeans_fast._options import Options
from kmeans_fast._seeding import draw_start
from kmeans_fast._steps import cluster_means
from kmeans_fast._subsets import (
    MOST_VALUES,
    assigned,
    gather,
    nearest,
    row_length,
    stratified,
    take,
)
from kmeans_fast._types import Indices, Labels, Matrix, Random, Vector

# A split is fitted on a coreset of this many rows if the cluster has twice as many. More features
# need more rows, or noise passes for a direction to split along.
CORESET_ROWS, CORESET_ROWS_PER_FEATURE = 4096, 4


class Leaf(NamedTuple):
    rank: float  # the lowest is split next
    path: tuple[int, ...]  # the sides taken from the root
    members: Indices
    center: Matrix  # of shape (1, n_features)


class Tree:
    def __init__(self, rows: _core.Rows, options: Options, by_size: bool, stream: Random) -> None:
        self.rows, self.options, self.by_size, self.stream = rows, options, by_size, stream
        self.n_iter, self.converged = 1, True
        self.most_gathered = int(MOST_VALUES / row_length(rows)) + 1
        wanted = CORESET_ROWS + CORESET_ROWS_PER_FEATURE * rows.d
        self.coreset_size = max(min(wanted, self.most_gathered), 256)

    def grow(self, k: int) -> Matrix:
        """The means of k leaves, from left to right. Spare ones repeat others."""
        rows, labels = self.rows, np.zeros(self.rows.n, np.int32)
        mean = cluster_means(rows, labels, 1)[0]
        if k == 1:
            return mean
        if rows.n > 2 * self.coreset_size:
            self.squares = nearest(rows, mean)[1]  # to each row's leaf, while that leaf is large
        members = np.arange(rows.n) if rows.weights is None else np.flatnonzero(rows.weights)
        leaves, whole = [Leaf(0, (), members, mean)], list[Leaf]()
        del members
        while leaves and len(leaves) + len(whole) < k:
            leaf = heapq.heappop(leaves)
            if not (halves := self.bisect(leaf)):
                whole.append(leaf)
            for half in halves:
                heapq.heappush(leaves, half)
            if self.options.verbose:
                self.options.show(f"{len(leaves) + len(whole)} of {k} clusters")
        leaves = sorted(leaves + whole, key=lambda leaf: leaf.path)
        for label, leaf in enumerate(leaves):
            labels[leaf.members] = label
        return np.resize(cluster_means(rows, labels, len(leaves))[0], (k, rows.d))

    def bisect(self, leaf: Leaf) -> list[Leaf]:
        """The two halves, or none if the rows are all alike."""
        members = leaf.members
        if len(members) < 2:
            return []
        weights = None if self.rows.weights is None else self.rows.weights[members]
        is_large = len(members) > 2 * self.coreset_size
        part = self.coreset(members, weights) if is_large else gather(self.rows, members, weights)
        if part is None or (engine := self.two_means(part, leaf.center)) is None:
            return []
        centers = engine.copy_centers()
        if is_large:
            sides, squares = self.partition(members, centers)
            self.squares[members] = squares
            wcss = np.bincount(sides, squares if weights is None else squares * weights, 2)
        else:
            sides, wcss = engine.view_labels(), engine.describe_clusters()[1]
        is_right = sides != 0
        return [
            Leaf(
                -(len(own) if self.by_size else wcss[side]),
                (*leaf.path, side),
                own,
                centers[[side]],
            )
            for side, own in enumerate((members.compress(~is_right), members.compress(is_right)))
        ]

    def coreset(self, members: Indices, weights: Vector | None) -> _core.Rows | None:
        """Half drawn by weight and half by squared distance (Bachem, Lucic and Krause 2018)."""
        rates = self.squares[members]
        if (mean_square := np.average(rates, weights=weights)) == 0:
            return None
        rates += mean_square
        rates /= mean_square
        totals = np.cumsum(rates if weights is None else rates * weights)
        picks = stratified(totals, self.coreset_size, self.stream)
        return gather(self.rows, members[picks], 1 / rates[picks])

    def partition(self, members: Indices, centers: Matrix) -> tuple[Labels, Vector]:
        """Each member's side and squared distance, without a copy of more than a block."""
        if 3 * len(members) > self.rows.n:  # reading every row in place is quicker than gathering
            sides, squares = nearest(self.rows, centers)
            return sides[members], squares[members]
        blocks = np.array_split(members, math.ceil(16 * len(members) / max(self.most_gathered, 16)))
        results = [nearest(gather(self.rows, block), centers) for block in blocks]
        return np.concatenate([r[0] for r in results]), np.concatenate([r[1] for r in results])

    def two_means(self, part: _core.Rows, center: Matrix) -> _core.Engine | None:
        best = None
        for start in self.starts(part, center):
            engine = _core.Engine(part, 2)
            engine.start(start)
            engine.lloyd(self.options.max_iter, self.options.tol)
            if not engine.n_empty and (best is None or engine.wcss() < best.wcss()):
                best = engine
        if best is not None:
            self.n_iter = max(self.n_iter, best.n_iter)
            self.converged &= best.converged
        return best

    def starts(self, part: _core.Rows, center: Matrix) -> Iterator[Matrix]:
        init, n_drawn = self.options.init, self.options.n_init
        if init == "auto":
            init, n_drawn = "k-means++", n_drawn - 1
            whole = assigned(part, center)
            yield whole.survey()[2][0]
            review = _core.Review(whole, 0, 0)  # a survey may not sample the farthest row
            if review.farthest_square * whole.cluster_weights()[0] > OUTLYING * whole.wcss():
                yield np.concatenate([center, take(part, np.array([review.farthest_row]))])
        for _ in range(n_drawn):
            yield draw_start(init, part, 2, self.stream)(part)
