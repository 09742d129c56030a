"""A tree of clusters, grown by splitting one leaf at a time."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, vary
from kmeans_fast._engines import assigned
from kmeans_fast._options import Options
from kmeans_fast._quick.options import rough_size
from kmeans_fast._quick.subsets import MOST_VALUES, gather, point_at, row_length
from kmeans_fast._seeding import draw_start
from kmeans_fast._sweep.growth import OUTLYING
from kmeans_fast._types import Indices, Matrix, Random, Vector

# By default a split ends when an iteration gains less than both of these shares: of the cluster's
# WCSS, and of what the split is expected to gain, which in text is under 1% of that.
TOL_OF_WCSS, TOL_OF_GAIN = 1e-3, 2e-2
MOST_COPIED = 0.5  # of the rows, beyond `MOST_VALUES`; a larger cluster is split in place
REHEARSAL_ROWS, LEAST_SAVING, LEAST_WORK_REHEARSED = 2048, 8, 500_000
SURELY_SURVEYED = 64  # rows


class Leaf(NamedTuple):
    rank: float  # the lowest is split next
    path: tuple[int, ...]  # the sides taken from the root
    members: Indices
    center: Matrix
    proposals: list[Matrix]  # pairs of centres to start its split from
    tol: float


class Tree:
    def __init__(
        self, rows: _core.Rows, options: Options, stream: Random, by_size: bool, auto_tol: bool
    ) -> None:
        self.rows, self.options, self.stream = rows, options, stream
        self.by_size, self.auto_tol = by_size, auto_tol
        self.n_iter, self.converged = 1, True
        share = MOST_COPIED if rows.cacheable else 0  # a file may be larger than memory
        self.most_copied = MOST_VALUES / row_length(rows) + share * rows.n

    def grow(self, k: int) -> Matrix:
        """The centres of k leaves, from left to right. Spare ones repeat others."""
        leaves, whole = self.root(), list[Leaf]()
        while leaves and len(leaves) + len(whole) < k:
            leaf = leaves.pop(0)
            n_splits_left = k - len(leaves) - len(whole) - 2
            # A half that ranks behind as many leaves as there are splits left needs no proposal.
            ranks_ahead = [other.rank for other in leaves[n_splits_left - 1 : n_splits_left]]
            bar = min(ranks_ahead, default=math.inf) if n_splits_left else -math.inf
            if not (halves := self.bisect(leaf, bar)):
                whole.append(leaf)
            for half in halves:
                bisect.insort(leaves, half)
            if self.options.verbose:
                self.options.show(f"{len(leaves) + len(whole)} of {k} clusters")
        leaves = sorted(leaves + whole, key=lambda leaf: leaf.path)
        return np.stack([leaves[label % len(leaves)].center for label in range(k)])

    def root(self) -> list[Leaf]:
        rows = self.rows
        engine = assigned(rows, heaviest_row(rows))
        engine.update_once()
        members = np.arange(rows.n) if rows.weights is None else np.flatnonzero(rows.weights)
        return self.leaves_of(engine, (), [members], math.inf)

    def bisect(self, leaf: Leaf, bar: float) -> list[Leaf]:
        """The two halves, or none if the rows are all alike."""
        members = leaf.members
        if len(members) < 2:
            return []
        part = self.isolate(members)
        if (engine := self.two_means(part, leaf)) is None:
            return []
        is_right = engine.view_labels() != 0
        is_right = is_right if part.n == len(members) else is_right[members]
        sides = [members.compress(~is_right), members.compress(is_right)]
        engine.update_once()  # a run that tol ends has not yet followed its last labels
        return self.leaves_of(engine, leaf.path, sides, bar)

    def isolate(self, members: Indices) -> _core.Rows:
        """The members alone: a copy, or all the rows with no weight on the others."""
        rows = self.rows
        if len(members) == rows.n:
            return rows
        own = None if rows.weights is None else rows.weights[members]
        if rows.is_sparse and self.options.init == "auto":
            return point_at(rows, members, own)
        if len(members) <= self.most_copied or callable(self.options.init):
            return gather(rows, members, own, cacheable=False)
        weights = np.zeros(rows.n)
        weights[members] = 1 if own is None else own
        return vary(rows, weights=weights, cacheable=False)

    def leaves_of(
        self, engine: _core.Engine, path: tuple[int, ...], sides: list[Indices], bar: float
    ) -> list[Leaf]:
        centers, wcss = engine.copy_centers(), engine.describe_clusters()[1]
        ranks = [-len(members) for members in sides] if self.by_size else (-wcss).tolist()
        proposals: list[list[Matrix]] = [[] for _ in sides]
        tols = np.full(len(sides), TOL_OF_WCSS)
        if min(ranks) <= bar:
            gains, _, halves, _ = engine.survey()
            tols = np.minimum(TOL_OF_GAIN * gains / (wcss + (wcss == 0)), tols)
            if self.options.init == "auto":
                proposals = [[pair] for pair in halves]
                if far := far_row(engine, wcss):
                    proposals[far[0]].append(np.vstack([centers[far[0]], far[1]]))
        return [
            Leaf(ranks[side], (*path, side), members, centers[side], proposals[side], tols[side])
            for side, members in enumerate(sides)
        ]

    def two_means(self, part: _core.Rows, leaf: Leaf) -> _core.Engine | None:
        best = None
        for start in self.starts(part, leaf):
            engine = _core.Engine(part, 2)
            engine.start(start)
            if self.auto_tol:
                engine.descend(self.options.max_iter, leaf.tol, math.inf, False)
            else:
                engine.lloyd(self.options.max_iter, self.options.tol)
            if not engine.n_empty and (best is None or engine.wcss() < best.wcss()):
                best = engine
        if best is not None:
            self.n_iter = max(self.n_iter, best.n_iter)
            self.converged &= best.converged
        return best

    def rehearse(self, leaf: Leaf) -> Matrix:
        """The proposed split, improved on every so many rows, where iterations cost little."""
        rows, size = self.rows, max(REHEARSAL_ROWS, rough_size(self.rows, 4))
        if len(leaf.members) < max(LEAST_SAVING * size, LEAST_WORK_REHEARSED / rows.work):
            return leaf.proposals[0]
        chosen = leaf.members[:: len(leaf.members) // size]
        sample = gather(rows, chosen, None if rows.weights is None else rows.weights[chosen])
        engine = _core.Engine(sample, 2)
        engine.start(leaf.proposals[0])
        engine.descend(self.options.max_iter, leaf.tol / LEAST_SAVING, math.inf, False)
        return engine.copy_centers()

    def starts(self, part: _core.Rows, leaf: Leaf) -> Iterator[Matrix]:
        init = "k-means++" if self.options.init == "auto" else self.options.init
        if leaf.proposals:
            yield self.rehearse(leaf)
            yield from leaf.proposals[1:]
        for _ in range(self.options.n_init - bool(leaf.proposals)):
            yield draw_start(init, part, 2, self.stream)(part)


def far_row(engine: _core.Engine, wcss: Vector) -> tuple[int, Matrix] | None:
    """The farthest row after its cluster's number, if it is an outlier that a survey may miss."""
    weights = engine.cluster_weights()
    limits = [OUTLYING * a / b if b else math.inf for a, b in zip(wcss, weights, strict=True)]
    if engine.rows.n <= SURELY_SURVEYED or not _core.may_cost(engine, min(limits)):
        return None
    review = _core.Review(engine, 0, 0)
    side = engine.view_labels()[review.farthest_row]
    is_far = review.farthest_square > limits[side]
    return (side, engine.rows.take([review.farthest_row])) if is_far else None
